"""The base of everything that is stored as JSON or read from a user's settings."""

import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from moetrack.runtime.errors import ModelError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def first_fault(error: ValidationError) -> str:
    """One line, where pydantic gives several for each field."""
    fault = error.errors()[0]
    field = ".".join(str(part) for part in fault["loc"])
    return f"{field}: {fault['msg']}" if field else fault["msg"]


def refusal_of(path: Path, error: Exception, remedy: str) -> ModelError:
    """For a file that could not be parsed. A field or a choice that is unknown here comes from a newer release."""
    if not isinstance(error, ValidationError):
        return ModelError(f"{path} is damaged ({error}); {remedy}")
    for fault in error.errors():
        field, value = ".".join(str(part) for part in fault["loc"]), fault["input"]
        is_new_choice = fault["type"] == "literal_error" and re.fullmatch(r"'[a-z][a-z0-9_-]*'", repr(value))
        if is_new_choice or fault["type"] == "extra_forbidden":
            news = f"{value!r} as its {field}" if is_new_choice else f"the field {field}"
            return ModelError(f"{path} is from a newer release, since it has {news}; upgrade moetrack")
    return ModelError(f"{path} is damaged ({first_fault(error)}); {remedy}")


def require_known_format(path: Path, found: object, known: int) -> None:
    if found != known:
        raise ModelError(f"{path} has format version {found!r}, and this release reads {known}; upgrade moetrack")
