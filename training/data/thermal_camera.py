"""How the user's thermal camera differs from what networks expect: white-hot, and aligned with the visible one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moetrack.calibration.alignment.views import resampled
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.geometry import Size, centre_of
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.stream.gain import ThermalGain
from moetrack.runtime.stream.validation import Validator


@dataclass(frozen=True)
class ThermalCamera:
    alignment: Alignment | None = None
    black_hot: bool = False

    def covers(self, box: Box) -> bool:
        return self.alignment is None or self.alignment.covers(centre_of(box))

    def common_size(self, rgb: Picture | None, tir: Picture | None) -> Size:
        """Refuses the pictures that a tracker would."""
        validator = Validator(CpuDevice(), "bgr", self.alignment, self.black_hot)
        return validator.size_of(validator.view(rgb, tir))

    def as_expected(self, rgb: Picture | None, tir: Picture) -> Picture:
        """The thermal picture in 8 bits, white-hot and laid over the visible one."""
        size = self.common_size(rgb, tir)
        levels = ThermalGain().to_8_bit(tir)
        levels = ~levels if self.black_hot else levels
        if self.alignment is None:
            return levels
        return resampled(levels, np.linalg.inv([*self.alignment.matrix, (0, 0, 1)]), size)

    def settings(self) -> dict[str, Any]:
        """For a run's folder, which holds None for what was not given."""
        return {"alignment": self.alignment and self.alignment.digest, "black-hot": self.black_hot or None}
