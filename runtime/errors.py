"""Failures that the user can mend. Each message is one line: the cause, then the remedy."""

import errno
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class MoETrackError(Exception):
    """Base of every error that moetrack raises on purpose."""


class InputError(MoETrackError, ValueError):
    """A box, picture, file or setting cannot be used."""


class ModelError(MoETrackError):
    """Weights, an exported model or an engine are missing, damaged or made for something else."""


class DeviceError(MoETrackError, RuntimeError):
    """A device, or a library that drives it, is missing or has failed."""


def install_command(extra: str) -> str:
    """This Python's pip knows the installed moetrack, so it adds the extra with no checkout and no rebuild."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"moetrack[{extra}]"])


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Says which of many inputs is at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Names the file that a full disk has stopped, which the system's own error does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"the disk has no room for {name}; free some space, or write elsewhere") from error
