"""Which sequences share a difficulty, such as occlusion or low light, by the benchmark's own labels."""

import csv
import logging
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from moetrack.evaluation.box_files import read_numbers
from moetrack.evaluation.datasets import Dataset
from moetrack.runtime.errors import InputError
from moetrack.runtime.text import read_text

Attributes = dict[str, set[str]]
"""The names of the sequences that have each attribute."""

_FLAG = re.compile(r"(?P<yes>1(\.0*)?(e[+-]?0+)?|true|yes)|0(\.0*)?(e[+-]?0+)?|false|no", re.IGNORECASE)
_PLAIN_FLAG = re.compile(r"[01](\.0*)?|true|false", re.IGNORECASE)
"""A row of these is no header. "NO" is a benchmark's name for "no occlusion"."""
_NAME_HEADINGS = ("sequence", "name")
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
    header, rows = _read_rows(path)
    for number, row in rows.items():
        if len(row) > len(header):
            raise InputError(f"{path}, line {number}: write a sequence's name, and 0 or 1 under each other heading")
    padded = [row + [""] * (len(header) - len(row)) for row in rows.values()]
    columns = [[row[column] for row in padded] for column in range(len(header))]
    known = {_spelling(name): name for name in sequences}
    named = max(
        range(len(header)),
        key=lambda at: (header[at].lower() in _NAME_HEADINGS, sum(_spelling(cell) in known for cell in columns[at])),
    )
    names = [cell if cell in sequences else known.get(_spelling(cell), cell) for cell in columns[named]]

    attributes: Attributes = {}
    for column, (heading, cells) in enumerate(zip(header, columns, strict=True)):
        if column == named or not heading:
            continue
        flags = [_FLAG.fullmatch(cell) for cell in cells]
        if cells and (not any(flags) or 2 * sum(map(bool, flags)) < sum(map(bool, cells))):
            logging.getLogger("moetrack").warning("%s: leaving out %r, which is not a column of 0 and 1", path, heading)
            continue
        for number, cell, flag in zip(rows, cells, flags, strict=True):
            if not flag:
                raise InputError(f"{path}, line {number}: {cell!r} is under {heading!r}; write 0 or 1")
        attributes[heading] = {name for name, flag in zip(names, flags, strict=True) if flag and flag["yes"]}
    if not attributes:
        raise InputError(f"{path} has no column of flags; write 0 or 1 under each attribute's heading")
    listed = set(names)
    # Either is harmless alone. Together they are a misspelt name, whose sequence would drop out of its attributes.
    if (unlisted := set(sequences) - listed) and (unknown := listed - set(sequences)):
        raise InputError(f"{path} has a row for {min(unknown)!r} and none for {min(unlisted)!r}; correct or add it")
    return attributes


def _read_rows(path: Path) -> tuple[list[str], dict[int, list[str]]]:
    """The headings, and the rows under them by line number. Titles above the headings are passed over."""
    lines = [line.rstrip(",; \t") for line in read_text(path).splitlines()]
    reader = csv.reader(lines, delimiter=max(",;\t", key="".join(lines).count))  # A quoted cell may span lines.
    rows = {}
    for row in filter(None, reader):
        rows[reader.line_num] = [cell.strip() for cell in row]
    start = next((number for number, row in rows.items() if len(row) > 1), 1)
    header = rows.get(start, [])
    headings = [heading for heading in header if heading]  # pandas writes none over its index.
    if not header[1:] or len(set(headings)) < len(headings) or any(map(_PLAIN_FLAG.fullmatch, header[1:])):
        raise InputError(f"{path}, line {start}: write a different heading over each column, as in sequence,night,fog")
    return header, {number: row for number, row in rows.items() if number > start}


def _spelling(name: str) -> str:
    """macOS keeps a folder's accents apart from their letters, and keyboards do not."""
    return unicodedata.normalize("NFKC", name)
