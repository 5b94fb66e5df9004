"""What a user can ask of calibration. Apart from the rest, so that `--help` can show the defaults for free."""

from dataclasses import dataclass
from pathlib import Path

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Int8Target

BUDGET = 1.0
CONFIDENCE_BUDGET = 0.5
FRAMES = 3000
FEWEST_FRAMES = 12
MAP_ERROR_PER_POINT = 0.05
"""Where tracking cannot judge a model, each point of the budget allows this much relative error in its maps."""


@dataclass(frozen=True)
class CalibrationSettings:
    data: tuple[Path, ...]
    """Data sets, labelled sequences, or folders of unlabelled video."""
    first_boxes: tuple[Box, ...] = ()
    """One for each folder of unlabelled video."""
    budget: float = BUDGET
    """The points of success that may be lost."""
    frames: int = FRAMES
    """The most to use of the data."""
    alignment: Path | None = None
    black_hot: bool = False
    """As for `Tracker`, as is `alignment`."""

    def __post_init__(self) -> None:
        if not 0 <= self.budget <= 100:
            raise InputError(f"the budget is {self.budget:g}; give the points of success that may be lost, 0 to 100")
        if self.frames < FEWEST_FRAMES:
            raise InputError(f"{self.frames} frames are too few to calibrate on; allow at least {FEWEST_FRAMES}")


@dataclass(frozen=True)
class Int8Settings(CalibrationSettings):
    target: Int8Target = "cpu"

    @property
    def arguments(self) -> list[str]:
        """As `trt-build` takes them, from any folder."""
        options = [
            *(("--calibration-data", path.resolve()) for path in self.data),
            *(("--calibration-box", ",".join(map(str, box))) for box in self.first_boxes),
            *([("--calibration-frames", self.frames)] if self.frames != FRAMES else []),
            *([("--budget", self.budget)] if self.budget != BUDGET else []),
            *([("--alignment", self.alignment.resolve())] if self.alignment else []),
            *([("--black-hot",)] if self.black_hot else []),
        ]
        return [str(word) for option in options for word in option]
