"""The options of the commands that calibrate, and what `export` and `trt-build` print about INT8."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.calibration.settings import BUDGET, FRAMES, MAP_ERROR_PER_POINT, CalibrationSettings, Int8Settings
from moetrack.cli.box import parse_box
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Int8Target

if TYPE_CHECKING:
    from moetrack.runtime.store.manifest import Calibration


def calibration_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Calibration")


Budget = Annotated[float, calibration_option("The points of success that may be lost.")]


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    calibration_data: Annotated[
        list[Path] | None,
        calibration_option("A data set, a sequence, or a folder of unlabelled video. May be repeated."),
    ] = None
    calibration_box: Annotated[
        list[str] | None, calibration_option("The first box of each unlabelled folder, in order.", metavar="x,y,w,h")
    ] = None
    calibration_frames: Annotated[int, calibration_option("About how many frames of the data to use.")] = FRAMES
    budget: Budget = BUDGET
    alignment: Annotated[Path | None, calibration_option("For recordings whose two pictures do not coincide.")] = None
    black_hot: Annotated[bool, calibration_option("The thermal recordings show hot things dark.", "--black-hot")] = (
        False
    )

    def settings(self) -> CalibrationSettings:
        data, boxes = tuple(self.calibration_data or ()), tuple(map(parse_box, self.calibration_box or ()))
        return CalibrationSettings(data, boxes, self.budget, self.calibration_frames, self.alignment, self.black_hot)

    def for_int8(self, target: Int8Target) -> Int8Settings | None:
        if self.calibration_data:
            return Int8Settings(**vars(self.settings()), target=target)
        if self != CalibrationOptions():
            raise InputError("the INT8 options need recordings to calibrate on; add --calibration-data PATH")
        return None


def print_cost(calibration: "Calibration") -> None:
    layers = calibration.layers_in_int8 + len(calibration.layers_in_float)
    typer.echo(f"{calibration.layers_in_int8} of {layers} layers are in INT8")
    if tracking := calibration.tracking:
        typer.echo(
            f"Cost: {tracking.points:.2f} points of the {calibration.budget:g} allowed (success {tracking.float32:.1f} "
            f"in float32, {tracking.int8:.1f} in INT8, on {tracking.frames} frames not calibrated on); "
            f"the maps differ by {calibration.map_error:.1%}"
        )
    else:
        typer.echo(
            "Cost: float32 itself cannot track this data, so INT8 was judged by its maps, which differ by "
            f"{calibration.map_error:.1%} of the {calibration.budget * MAP_ERROR_PER_POINT:.0%} allowed"
        )
    if len(calibration.modalities) == 1:
        typer.echo(f"Only {calibration.modalities[0]} pictures were seen; to use both cameras, calibrate on both")
