"""The files that a run writes, checked together before any of them is touched."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from moetrack.runtime.claims import STANDARD_OUTPUT, holds_data, is_stream
from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES


@dataclass(frozen=True)
class Destinations:
    boxes: Path | None = None
    log: Path | None = None
    video: Path | None = None
    geojson: Path | None = None
    kml: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in vars(self).values() if path]

    @property
    def files(self) -> list[Path]:
        return [path for path in self.paths if path != STANDARD_OUTPUT]

    def check(self, sources: Sequence[Path], model: Path | None) -> None:
        if self.video and self.video.suffix.lower() != ".mp4":
            raise InputError(f"the video is written as MP4, but {self.video} is named otherwise; end its name in .mp4")
        check_outputs(self.paths, sources, model)

    def beside_earlier_runs(self) -> "Destinations":
        """The same names if they are free, or else all with one number added: flight.mp4, flight-2.mp4 and so on."""
        candidate, number = self, 1
        while any(map(holds_data, candidate.paths)):
            number += 1
            candidate = Destinations(*(_numbered(path, number) for path in vars(self).values()))
        return candidate


def check_outputs(paths: Sequence[Path], sources: Sequence[Path], model: Path | None = None) -> None:
    """Raises InputError if writing one of the files would harm an input or another output."""
    for first, second in combinations(paths, 2):
        if _same(first, second):
            raise InputError(f"two outputs would both be written to {first}; give each its own name")
    inputs = [*sources, *([model, *model.glob("*")] if model else [])]
    for path in paths:
        among_frames = path.suffix.lower() in PICTURE_SUFFIXES and any(_same(path.parent, one) for one in sources)
        if among_frames or any(_same(path, used) for used in inputs):
            raise InputError(f"writing {path} would damage an input; choose another name")


def _numbered(path: Path | None, number: int) -> Path | None:
    return path.with_stem(f"{path.stem}-{number}") if path and not is_stream(path) else path


def _same(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
