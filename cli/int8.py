"""The options and the output that `export` and `trt-build` share for INT8."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.calibration.settings import BUDGET, FRAMES, MAP_ERROR_PER_POINT, Int8Settings
from moetrack.cli.box import parse_box
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Int8Target

if TYPE_CHECKING:
    from moetrack.runtime.store.manifest import Calibration


def int8_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="INT8")


@dataclass(frozen=True, kw_only=True)
class Int8Options:
    calibration_data: Annotated[
        list[Path] | None, int8_option("A data set, a sequence, or a folder of unlabelled video. May be repeated.")
    ] = None
    calibration_box: Annotated[
        list[str] | None, int8_option("The first box of each unlabelled folder, in order.", metavar="x,y,w,h")
    ] = None
    calibration_frames: Annotated[int, int8_option("About how many frames of the data to use.")] = FRAMES
    budget: Annotated[float, int8_option("The points of success that INT8 may cost.")] = BUDGET
    alignment: Annotated[Path | None, int8_option("For recordings whose two pictures do not coincide.")] = None
    black_hot: Annotated[bool, int8_option("The thermal recordings show hot things dark.", "--black-hot")] = False

    def settings(self, target: Int8Target) -> Int8Settings | None:
        if data := tuple(self.calibration_data or ()):
            boxes = tuple(map(parse_box, self.calibration_box or ()))
            return Int8Settings(
                data, boxes, self.budget, self.calibration_frames, target, self.alignment, self.black_hot
            )
        if self != Int8Options():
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
