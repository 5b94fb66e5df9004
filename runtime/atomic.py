"""Files and folders that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moetrack.runtime.errors import writing


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield an unused path beside `destination`; the file or folder made there replaces it if the block succeeds."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with (
        writing(destination),
        tempfile.TemporaryDirectory(prefix=f".{destination.name}.", dir=destination.parent) as scratch,
    ):
        draft = Path(scratch, destination.name)
        yield draft
        if not (draft.is_dir() and destination.is_dir()):
            draft.replace(destination)
            return
        # A rename cannot replace a folder that holds files, so the old one steps aside first.
        previous = Path(scratch, f"{destination.name}.previous")
        try:
            destination.rename(previous)
            draft.rename(destination)
        finally:
            if not destination.exists():
                previous.rename(destination)
