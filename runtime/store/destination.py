"""Writes a model folder whole, by one run at a time, and over nothing but an earlier one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.backends.interface import ALL_PARTS
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.locks import exclusive
from moetrack.runtime.store.folder import PROBE, part_file
from moetrack.runtime.store.identity import sha256_of
from moetrack.runtime.store.manifest import MANIFEST, read_manifest


@contextmanager
def new_model_folder(destination: Path, *, engine: bool, overwrite: bool = False) -> Iterator[Path]:
    """Yields the path at which to make the folder, which replaces `destination` if the block succeeds."""
    _require_replaceable(destination, engine, overwrite)
    with exclusive(destination), staged(destination) as draft:
        yield draft
        _require_replaceable(destination, engine, overwrite)  # A build takes minutes, in which files can arrive.


def _require_replaceable(destination: Path, engine: bool, overwrite: bool) -> None:
    """`overwrite` gives up files that have the names of a model's. It never gives up any other."""
    if not destination.exists():
        return
    if not destination.is_dir():
        raise InputError(f"{destination} is a file; give a new or empty folder")
    if destination.resolve() == Path.cwd():
        raise InputError(f"{destination} is the current folder, which cannot be replaced; give a new folder inside it")
    files = sorted(destination.iterdir())
    ours = {MANIFEST, PROBE, *(part_file(part, engine=engine) for part in ALL_PARTS)}
    if foreign := [file for file in files if file.name not in ours or file.is_dir()]:
        raise InputError(f"{destination} holds {foreign[0].name}, which would be lost; give a new or empty folder")
    if not overwrite and (file := _first_not_ours(destination, files)):
        raise InputError(f"{file} is not as moetrack wrote it; choose another folder, or replace it with --overwrite")


def _first_not_ours(folder: Path, files: list[Path]) -> Path | None:
    try:
        checksums = read_manifest(folder).checksums
    except (ModelError, FileNotFoundError):
        return next(iter(files), None)
    return next((file for file in files if file.name != MANIFEST and checksums.get(file.name) != sha256_of(file)), None)
