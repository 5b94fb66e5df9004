"""What aligning ends in."""

from dataclasses import dataclass

from pydantic import ValidationError

from moetrack.calibration.alignment.views import Matrix
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size
from moetrack.runtime.record import first_fault


class Unsure(InputError):
    """The input is well formed, but does not settle the mapping."""


@dataclass(frozen=True)
class Fit:
    alignment: Alignment
    evidence: str

    @classmethod
    def of(cls, matrix: Matrix, rgb_size: Size, tir_size: Size, evidence: str) -> "Fit":
        try:
            return cls(Alignment(rgb_size=rgb_size, tir_size=tir_size, matrix=matrix[:2].round(8).tolist()), evidence)
        except ValidationError as error:
            raise Unsure(f"the mapping cannot be right ({first_fault(error)}); check the pictures and points") from None
