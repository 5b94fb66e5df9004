"""`moetrack export`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.calibration.settings import BUDGET, FRAMES
from moetrack.cli import int8
from moetrack.cli.import_ import SourceOption
from moetrack.runtime.result import Int8Target, Precision

ModelArgument = Annotated[
    Path | None, typer.Argument(help="A checkpoint, weights or an exported folder.", show_default="the built-in model")
]


def export(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: ModelArgument = None,
    precision: Annotated[Precision, typer.Option(help="fp16 is for GPUs; on a CPU it is the slowest.")] = "fp32",
    source: SourceOption = None,
    calibration_data: int8.DataOption = None,
    calibration_box: int8.BoxOption = None,
    calibration_frames: int8.FramesOption = FRAMES,
    budget: int8.BudgetOption = BUDGET,
    alignment: int8.AlignmentOption = None,
    black_hot: int8.BlackHotOption = False,
    target: Annotated[
        Int8Target, typer.Option(help="What will run the INT8 graphs.", rich_help_panel=int8.PANEL)
    ] = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Export a model as ONNX graphs, which run and build without PyTorch."""
    from pydantic_core import to_json
    from rich.console import Console

    from moetrack.export.exporter import export_model

    settings = int8.int8_settings(
        calibration_data, calibration_box, calibration_frames, budget, target, alignment, black_hot
    )
    with Console(stderr=True).status("Exporting") as status:
        done = export_model(model, out, precision, source, settings, status.update)
    if as_json:
        typer.echo(to_json({"path": out, "precision": precision, **vars(done)}))
    elif done.calibration:
        typer.echo(
            f"Exported int8 graphs for {'TensorRT' if done.calibration.target == 'tensorrt' else 'the CPU'} to {out}"
        )
        int8.print_cost(done.calibration)
        if done.speed_up:
            typer.echo(
                f"Gain: the network runs {done.speed_up:.1f} times as fast as in float32 on this CPU, "
                f"and takes {done.size / 1e6:.1f} MB instead of {done.original_size / 1e6:.1f}"
            )
    else:
        typer.echo(f"Exported {precision} graphs to {out}; their maps differ from PyTorch's by {done.probe_error:.4%}")
