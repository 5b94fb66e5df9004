"""Reads a text file that a user has saved."""

import json
from pathlib import Path

from moetrack.runtime.errors import InputError

MAX_TEXT_BYTES = 64 << 20
"""About two million boxes."""


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        raw = file.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB, too large for a table; check its name")
    return raw.decode(json.detect_encoding(raw), errors="replace")  # The standard library's byte-order mark reader.
