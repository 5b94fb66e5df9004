"""The default tracker of the moetrack that another Python has, to measure one release against the next."""

import pickle
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Result
from moetrack.runtime.sources.frames import Decoded

WORKER = Path(__file__).with_name("release_worker.py")

ReleaseOption = Annotated[Path | None, typer.Option(help="Measure the moetrack of this Python instead of this one.")]


class ReleasedTracker:
    """It is given no times, which not every release takes."""

    def __init__(self, python: Path, device: str, threads: int | None) -> None:
        self._python = python
        self.seconds = 0.0
        """Of the latest update, without passing it the pictures."""
        command = [str(python.absolute()), "-c", WORKER.read_text(encoding="utf-8")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.version, self.description = self._ask(device, threads)

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, time: float | None = None) -> None:
        self._ask(_plain(rgb), _plain(tir), tuple(map(float, box)))

    def update(self, rgb: Decoded | None, tir: Decoded | None, time: float | None = None) -> Result:
        box, confidence, expert, state, self.seconds = self._ask(_plain(rgb), _plain(tir), None)
        return Result(box, confidence, expert, {}, state)

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, *message: object) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError, EOFError):
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        reason = (process.communicate()[1].decode(errors="replace").splitlines() or ["it said nothing"])[-1]
        raise InputError(f"{self._python} cannot track ({reason}); give the Python of an environment with moetrack")


def _plain(picture: Decoded | None) -> tuple[bytes, str, tuple[int, ...]] | None:
    """The other NumPy may be too old for this one's pickles."""
    if picture is None:
        return None
    array = np.asarray(picture)
    return array.tobytes(), array.dtype.str, array.shape
