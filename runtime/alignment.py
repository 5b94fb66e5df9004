"""Where each point of the visible picture lies in the thermal one, and the file that keeps this."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, model_validator

from moetrack.runtime.atomic import staged
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import box_about, centre_of
from moetrack.runtime.pictures import MAX_SIDE, MIN_SIDE
from moetrack.runtime.record import Record, first_fault
from moetrack.runtime.result import Box

MAX_ZOOM = 64
MAX_FILE_BYTES = 1 << 16

Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]
Row = tuple[float, float, float]


class Alignment(Record):
    """An affine mapping. As in boxes, 0, 0 is a picture's top-left corner, not the centre of its first pixel."""

    format: Literal[1] = 1
    rgb_size: tuple[Side, Side]
    tir_size: tuple[Side, Side]
    matrix: tuple[Row, Row]
    """Thermal x and y from visible x, y and 1."""

    @model_validator(mode="after")
    def _is_plausible(self) -> "Alignment":
        (a, b, _), (c, d, _) = self.matrix
        if max(map(abs, (a, b, c, d))) > MAX_ZOOM or self.zoom < 1 / MAX_ZOOM:
            raise ValueError(f"the matrix must neither enlarge nor shrink by more than {MAX_ZOOM} times")
        width, height = self.rgb_size
        x, y, w, h = self.to_thermal((0, 0, width, height))
        if x >= self.tir_size[0] or y >= self.tir_size[1] or x + w <= 0 or y + h <= 0:
            raise ValueError("the matrix puts the visible picture outside the thermal one")
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Alignment":
        try:
            with Path(path).open("rb") as file:
                raw = file.read(MAX_FILE_BYTES)
            return cls.model_validate_json(raw.decode(json.detect_encoding(raw), "replace"))
        except OSError as error:
            raise InputError(f"{path} cannot be read ({error.strerror}); make it with `moetrack align`") from None
        except ValidationError as error:
            if any(fault["loc"] == ("format",) and isinstance(fault["input"], int) for fault in error.errors()):
                raise InputError(f"{path} has a format that this release does not read; upgrade moetrack") from None
            fault = first_fault(error)
            raise InputError(f"{path} is not an alignment ({fault}); make one with `moetrack align`") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        with staged(Path(path)) as draft:
            draft.write_text(self.model_dump_json(indent=2) + "\n")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    @property
    def zoom(self) -> float:
        """Thermal pixels for each visible one."""
        (a, b, _), (c, d, _) = self.matrix
        return math.sqrt(abs(a * d - b * c))

    def to_thermal(self, box: Box) -> Box:
        """The upright box around a visible box's corners, in thermal pixels. It may lie outside that picture."""
        (x, y), (_, _, w, h) = centre_of(box), box
        (a, b, right), (c, d, down) = self.matrix
        return box_about(a * x + b * y + right, c * x + d * y + down, abs(a) * w + abs(b) * h, abs(c) * w + abs(d) * h)

    def covers(self, point: tuple[float, float], margin: float = 0) -> bool:
        """Whether a visible point is in the thermal picture, once that is widened by `margin` visible pixels."""
        (x, y, _, _), (width, height), margin = self.to_thermal((*point, 0, 0)), self.tir_size, margin * self.zoom
        return -margin <= x <= width + margin and -margin <= y <= height + margin
