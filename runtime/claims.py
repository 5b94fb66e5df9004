"""Keeps a command from replacing any file but its own earlier results.

Content cannot tell whose a file is, since labels look just like results. So a finished file is stamped with the command
that wrote it, its size and its modification time, and any later edit or replacement leaves the stamp out of date.
The stamp is an extended attribute, or a hidden file beside it on file systems that have none, such as FAT.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import time_ns

from pydantic import BaseModel, ValidationError

from moetrack.runtime.errors import InputError
from moetrack.runtime.locks import companion, exclusive

STANDARD_OUTPUT = Path("-")
CHECKPOINT_SECONDS = 1
_GROWTH_NS = 3 * CHECKPOINT_SECONDS * 10**9
"""How long after its last checkpoint a killed run may have gone on writing. FAT counts time in steps of 2 s."""
_ATTRIBUTE = "user.moetrack.stamp"

_Version = tuple[int, int]
"""A file's size in bytes, and its modification time in nanoseconds."""


class _Stamp(BaseModel):
    command: str
    version: _Version
    growing_until: int | None = None
    """Set while the file is being written, so that a killed run's results are recognised."""

    def describes(self, version: _Version) -> bool:
        if self.growing_until is None:
            return version == self.version
        return version[0] >= self.version[0] and self.version[1] <= version[1] <= self.growing_until


class Claim:
    """The files that one run holds. With no `command` they get no stamp, so no later run replaces them."""

    def __init__(self, files: Iterable[Path], command: str | None) -> None:
        self._command = command
        self._found = {path: _version(path) for path in files}

    def checkpoint(self) -> None:
        """For files that grow in place: call it once they are open, and then every `CHECKPOINT_SECONDS`.

        It also pushes them to the disk, because a power cut would take the half minute that Linux keeps in memory.
        """
        self.stamp(growing_until=time_ns() + _GROWTH_NS)
        for path in self._found:
            with suppress(OSError), path.open("rb") as file:  # A failing disk is reported by the file's writer.
                os.fsync(file.fileno())

    def stamp(self, growing_until: int | None = None) -> None:
        for path, found in self._found.items():
            if self._command and (version := _version(path)) and version != found:
                _write_stamp(path, _Stamp(command=self._command, version=version, growing_until=growing_until))


@contextmanager
def claimed(paths: Iterable[Path], command: str | None, *, overwrite: bool = False) -> Iterator[Claim]:
    """Holds these files for one run of `command`, which may write them in any way within the block.

    Raises InputError, with nothing changed, if one cannot be written, if another run holds it, or if it holds anything
    but what `command` last left there and `overwrite` is not set. Pipes and devices are let through.
    """
    with ExitStack() as stack:
        files = []
        for path in paths:
            _check_writable(path)
            if not is_stream(path):
                stack.enter_context(exclusive(path))
                if holds_data(path) and not overwrite:
                    _check_is_own(path, command)
                files.append(path.resolve())
        claim = Claim(files, command)
        stack.callback(claim.stamp)
        yield claim


def is_stream(path: Path) -> bool:
    """A pipe or a device. /dev/stdout is one wherever the shell has sent it."""
    is_named_so = path == STANDARD_OUTPUT or path.parent in (Path("/dev"), Path("/dev/fd"))
    return is_named_so or (path.exists() and not path.is_file())


def holds_data(path: Path) -> bool:
    return not is_stream(path) and path.exists() and path.stat().st_size > 0


def _check_writable(path: Path) -> None:
    if path == STANDARD_OUTPUT:
        raise InputError("this output cannot go to standard output; give the name of a file instead of -")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        raise InputError(f"cannot write {path}, because {nearest} is not a folder; choose another place")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}, because {nearest} is read-only; choose another place")


def _check_is_own(path: Path, command: str | None) -> None:
    stamp, version = _read_stamp(path.resolve()), _version(path)
    if stamp is None or stamp.command != command:
        cause = "already exists, and is not known as a result of this command"
    elif version and not stamp.describes(version):
        cause = "has been changed since moetrack wrote it"
    else:
        return
    raise InputError(f"{path} {cause}; choose another name, or give --overwrite to replace it")


def _version(path: Path) -> _Version | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _write_stamp(path: Path, stamp: _Stamp) -> None:
    text, beside = stamp.model_dump_json().encode(), companion(path, "stamp")
    try:
        os.setxattr(path, _ATTRIBUTE, text)
    except OSError:
        with suppress(OSError):  # Without a stamp the next run asks for --overwrite, and nothing is lost.
            beside.write_bytes(text)


def _read_stamp(path: Path) -> _Stamp | None:
    with suppress(OSError, ValidationError):
        return _Stamp.model_validate_json(os.getxattr(path, _ATTRIBUTE))
    with suppress(OSError, ValidationError):
        return _Stamp.model_validate_json(companion(path, "stamp").read_bytes())
    return None
