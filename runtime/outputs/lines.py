"""Text files that grow by whole lines."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from moetrack.runtime.claims import STANDARD_OUTPUT, is_stream
from moetrack.runtime.errors import writing


class LineFile:
    """Nothing is buffered, so that a killed process leaves whole lines and `tail -f` keeps up."""

    def __init__(self, path: Path) -> None:
        self.name = "standard output" if path == STANDARD_OUTPUT else str(path)
        self.can_rewind = not is_stream(path)
        self._file = os.fdopen(os.dup(sys.stdout.fileno()), "wb", 0) if path == STANDARD_OUTPUT else path.open("wb", 0)

    def write(self, lines: str) -> None:
        """On a full disk, none of `lines` stays."""
        data, written = lines.encode(), 0
        with writing(self.name):
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            except OSError:
                with suppress(OSError):  # A pipe cannot take back what it was given.
                    self._file.truncate(self._file.tell() - written)
                raise

    def rewind(self) -> None:
        self._file.seek(0)
        self._file.truncate()

    def close(self) -> None:
        with writing(self.name):
            self._file.close()
