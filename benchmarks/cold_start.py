"""Start-up time and peak memory, which only a fresh process can show."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from moetrack.benchmarks.clips import Frame
from moetrack.benchmarks.machine import memory_megabytes
from moetrack.benchmarks.timing import Contestant
from moetrack.runtime.errors import DeviceError


@dataclass(frozen=True)
class ColdStart:
    seconds: float
    """From launching Python to the first box."""
    peak_megabytes: float | None
    """Resident in the host's memory."""
    megabytes: float | None
    """The same after a few frames, without what only loading needed."""


def cold_start(open_contestant: Callable[[], Contestant], clip: Sequence[Frame]) -> ColdStart:
    job = pickle.dumps((open_contestant, clip))
    launched = time.time()
    process = subprocess.run([sys.executable, "-m", __name__], input=job, capture_output=True, check=False)
    if process.returncode:
        reason = (process.stderr.decode(errors="replace").splitlines() or [f"status {process.returncode}"])[-1]
        raise DeviceError(f"a tracker failed in a fresh process ({reason}); if memory ran out, time a smaller model")
    first_box, peak, resident = process.stdout.splitlines()[-1].split()
    return ColdStart(float(first_box) - launched, float(peak) or None, float(resident) or None)


def _report_first_box() -> None:
    open_contestant, clip = pickle.load(sys.stdin.buffer)
    with closing(open_contestant()) as contestant:
        contestant.init(clip[0])
        contestant.update(clip[1])
        first_box = time.time()
        for frame in clip[2:]:
            contestant.update(frame)
        print(first_box, memory_megabytes(peak=True) or 0, memory_megabytes() or 0)


if __name__ == "__main__":
    _report_first_box()
