"""Which sequences share a difficulty, such as occlusion or low light, by the benchmark's own labels."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

from moetrack.evaluation.box_files import read_numbers, read_text
from moetrack.evaluation.datasets import Dataset
from moetrack.runtime.errors import InputError

Attributes = dict[str, set[str]]
"""The names of the sequences that have each attribute."""

_FLAG = re.compile(r"[01](\.0*)?")
_LASHER_ORDER = "NO PO TO HO MB LI HI AIV LR DEF BC SA CM TC FL OV FM SV ARC".split()  # noqa: SIM905


def find_attributes(dataset: Dataset) -> Attributes:
    """From the files that came with the data set, if any did."""
    found: Attributes = {}
    for root in dataset.roots:
        places = [root / "attributes.csv", *(file.parent for file in sorted(root.glob("*/SequencesName.txt")))]
        places += [root] if (root / "SequencesName.txt").exists() else []
        if dataset.layout.name == "LasHeR":
            places += [folder / "AttriSeqsTxt" for folder in (root, *root.parents[:2])]
        own = [sequence.name for sequence in dataset.sequences if sequence.folder.is_relative_to(root)]
        for attribute, names in next((read_attributes(place, own) for place in places if place.exists()), {}).items():
            found.setdefault(attribute, set()).update(names)
    return found


def read_attributes(path: Path, sequences: Collection[str]) -> Attributes:
    """A table of 0 and 1 with a row for each sequence; or a folder in RGBT234's or LasHeR's form."""
    if not path.is_dir():
        return _from_table(path, sequences)
    listing = path / "SequencesName.txt"
    if listing.exists():  # A file for each attribute.
        names = read_text(listing).split()
        files = [file for file in sorted(path.glob("*.txt")) if re.fullmatch("[A-Z]{2,3}", file.stem)]
        return {file.stem: _flagged(file, names) for file in files}
    rows = {file.stem: _flagged(file, _LASHER_ORDER) for file in sorted(path.glob("[!.]*.txt"))}
    return {attribute: {name for name, has in rows.items() if attribute in has} for attribute in _LASHER_ORDER}


def _flagged(file: Path, names: list[str]) -> set[str]:
    flags = read_numbers(file)
    if len(flags) != len(names):
        raise InputError(f"{file} has {len(flags)} flags where {len(names)} are expected; copy it again")
    return {name for name, flag in zip(names, flags, strict=True) if flag}


def _from_table(path: Path, sequences: Collection[str]) -> Attributes:
    lines = read_text(path).strip().splitlines() or [""]
    cells = csv.reader([line.rstrip(",; \t") for line in lines], delimiter=max(",;\t", key=lines[0].count))
    header, *rows = ([cell.strip() for cell in row] for row in cells)
    attributes: Attributes = {attribute: set() for attribute in header[1:]}
    if len(attributes) < len(header) - 1 or any(map(_FLAG.fullmatch, attributes)):
        raise InputError(f"{path}, line 1: write a different heading over each column, as in sequence,night,fog")
    for number, row in enumerate(rows, 2):
        if row and (len(row) != len(header) or len(row) < 2 or not all(map(_FLAG.fullmatch, row[1:]))):
            raise InputError(f"{path}, line {number}: write a sequence's name, then 0 or 1 under each heading")
        for attribute, flag in zip(header[1:], row[1:], strict=False):
            if float(flag):
                attributes[attribute].add(row[0])
    # Either is harmless alone. Together they are a misspelt name, whose sequence would drop out of its attributes.
    listed = {row[0] for row in rows if row}
    if (unlisted := set(sequences) - listed) and (unknown := listed - set(sequences)):
        raise InputError(f"{path} has a row for {min(unknown)!a} and none for {min(unlisted)!a}; correct or add it")
    return attributes
