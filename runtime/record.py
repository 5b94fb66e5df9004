"""The base of everything that is stored as JSON or read from a user's settings."""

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


def require_known_format(path: Path, found: object, known: int) -> None:
    if found != known:
        raise ModelError(f"{path} has format version {found}, and this release reads {known}; upgrade moetrack")
