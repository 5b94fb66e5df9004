"""Locks between processes. The kernel releases them however their holder ends, so none can go stale."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from moetrack.runtime.errors import InputError, writing

_open_descriptors: set[int] = set()


@contextmanager
def try_lock(path: Path, flags: int = os.O_RDONLY) -> Iterator[bool]:
    """Yields whether the file or folder is now ours. It is not if another holds it, or has just removed it."""
    with ExitStack() as stack:
        try:
            descriptor = os.open(path, flags, 0o666)
            _open_descriptors.add(descriptor)
            stack.callback(_close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(descriptor), path.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        yield is_ours


@contextmanager
def exclusive(output: Path) -> Iterator[None]:
    """Raises InputError if another run is writing this file or folder, which need not exist yet."""
    place = output.resolve()
    with ExitStack() as stack, writing(output):
        for folder in reversed([folder for folder in place.parents if not folder.exists()]):
            folder.mkdir(exist_ok=True)
            stack.callback(_remove_if_empty, folder)
        # The lock is a file of its own, because an output that is renamed into place changes its inode.
        is_fixed = place.exists() and not os.access(place.parent, os.W_OK)
        lock = place if is_fixed else companion(place, "lock")
        if not stack.enter_context(try_lock(lock, os.O_RDONLY if is_fixed else os.O_RDWR | os.O_CREAT)):
            raise InputError(f"another run is writing {output}; wait for it to end, or choose another name")
        if not is_fixed:
            stack.callback(lock.unlink, missing_ok=True)
        held = stack.pop_all()
    with held:
        yield


def companion(path: Path, kind: str) -> Path:
    """A hidden file beside `path`, whose name is short however long that one's is."""
    return path.with_name(f".moetrack-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.{kind}")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _close(descriptor: int) -> None:
    if descriptor in _open_descriptors:
        _open_descriptors.remove(descriptor)
        os.close(descriptor)


def _close_inherited() -> None:
    """A forked worker would otherwise keep the locks of a parent that has been killed."""
    for descriptor in list(_open_descriptors):
        _close(descriptor)


os.register_at_fork(after_in_child=_close_inherited)
