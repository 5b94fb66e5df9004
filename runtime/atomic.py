"""Files and folders that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from moetrack.runtime.errors import writing
from moetrack.runtime.locks import try_lock

_PREFIX, _SUFFIX = ".moetrack-", ".draft"


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield an unused path beside `destination`; the file or folder made there replaces it if the block succeeds.

    Drafts that killed runs left in the same folder are removed.
    """
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(destination.parent)
    with writing(destination), _scratch_folder(destination.parent) as scratch:
        draft, previous = scratch / "new" / destination.name, scratch / "old" / destination.name
        draft.parent.mkdir()
        yield draft
        if draft.is_dir() and destination.is_dir():  # A rename cannot replace a folder that holds files.
            previous.parent.mkdir()
            destination.rename(previous)
        draft.replace(destination)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    while True:  # Another process can take a new folder for an abandoned one, in the instant before it is locked.
        scratch = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, parent))
        with try_lock(scratch / "lock", os.O_RDWR | os.O_CREAT) as is_ours:
            if is_ours:
                try:
                    yield scratch
                finally:
                    _discard(scratch)
                return


def _remove_abandoned(parent: Path) -> None:
    for scratch in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        # Another user's draft cannot be opened, and stays.
        with suppress(OSError), try_lock(scratch / "lock", os.O_RDWR | os.O_CREAT) as is_abandoned:
            if is_abandoned:
                _discard(scratch)


def _discard(scratch: Path) -> None:
    """A folder that had stepped aside goes back, if its successor never arrived."""
    for previous in scratch.glob("old/*"):
        if not (destination := scratch.with_name(previous.name)).exists():
            previous.rename(destination)
    shutil.rmtree(scratch, ignore_errors=True)
