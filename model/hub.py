"""Other people's models, from the Hugging Face Hub or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from safetensors import SafetensorError
from transformers.utils import logging

from moetrack.runtime.errors import ModelError


@contextmanager
def model_folder(name: str, files: list[str], role: str, remedy: str) -> Iterator[Path]:
    """The folder `name`, or the `files` of that repository. A failure to load from it becomes a ModelError."""
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        yield Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=files))
    except (HfHubHTTPError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{role} {name} cannot be loaded ({cause}); {remedy}") from None
