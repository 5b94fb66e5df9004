"""The header of a weights file, which can be read without PyTorch."""

import json
import shutil
from pathlib import Path

from safetensors import SafetensorError, safe_open

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import ModelError
from moetrack.runtime.record import refusal_of, require_known_format

SUFFIX = ".safetensors"
FORMAT_VERSION = 1
METADATA_KEY = "moetrack"


def read_config(path: Path) -> ModelConfig:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[METADATA_KEY])
        require_known_format(path, header["format_version"], FORMAT_VERSION)
        return ModelConfig.model_validate(header["config"])
    except KeyError:
        raise ModelError(
            f"{path} was not written by moetrack; make weights with `moetrack import` or `train`"
        ) from None
    except (SafetensorError, TypeError, ValueError) as error:
        raise refusal_of(path, error, "copy or import it again") from None


def read_tensor_table(path: Path) -> tuple[dict[str, object], int]:
    """Each tensor's type, shape and place, and the byte at which the values begin. `read_config` checks the file."""
    with path.open("rb") as file:
        table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        del table["__metadata__"]
        return table, file.tell()


def metadata_for(config: ModelConfig) -> dict[str, str]:
    return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, "config": config.model_dump(mode="json")})}


def copy_with_config(path: Path, out: Path, config: ModelConfig) -> None:
    """The tensors are copied as bytes, so that their order, and with it the model's identity, stays the same."""
    table, first_byte = read_tensor_table(path)
    header = json.dumps({"__metadata__": metadata_for(config), **table}).encode()
    header += b" " * (-len(header) % 8)
    with path.open("rb") as source, out.open("wb") as copy:
        source.seek(first_byte)
        copy.write(len(header).to_bytes(8, "little") + header)
        shutil.copyfileobj(source, copy)
