"""The options and the output that `export` and `trt-build` share for INT8."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.calibration.settings import BUDGET, FRAMES, MAP_ERROR_PER_POINT, Int8Settings
from moetrack.cli.track import parse_box
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Int8Target

if TYPE_CHECKING:
    from moetrack.runtime.store.manifest import Calibration

PANEL = "INT8"

DataOption = Annotated[
    list[Path] | None,
    typer.Option(
        help="A data set, a sequence, or a folder of unlabelled video. May be repeated.", rich_help_panel=PANEL
    ),
]
BoxOption = Annotated[
    list[str] | None,
    typer.Option(metavar="x,y,w,h", help="The first box of each unlabelled folder, in order.", rich_help_panel=PANEL),
]
FramesOption = Annotated[int, typer.Option(help="The most frames of the data to use.", rich_help_panel=PANEL)]
BudgetOption = Annotated[float, typer.Option(help="The points of success that INT8 may cost.", rich_help_panel=PANEL)]
AlignmentOption = Annotated[
    Path | None, typer.Option(help="For recordings whose two pictures do not coincide.", rich_help_panel=PANEL)
]
BlackHotOption = Annotated[
    bool, typer.Option("--black-hot", help="The thermal recordings show hot things dark.", rich_help_panel=PANEL)
]


def int8_settings(
    data: list[Path] | None,
    boxes: list[str] | None,
    frames: int,
    budget: float,
    target: Int8Target,
    alignment: Path | None,
    black_hot: bool,
) -> Int8Settings | None:
    if data:
        first_boxes = tuple(map(parse_box, boxes or ()))
        return Int8Settings(tuple(data), first_boxes, budget, frames, target, alignment, black_hot)
    if boxes or alignment or black_hot or (frames, budget) != (FRAMES, BUDGET):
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
