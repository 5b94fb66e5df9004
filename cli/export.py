"""`moetrack export`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.calibration_options import CalibrationOptions, calibration_option, print_cost
from moetrack.cli.import_ import SourceOption
from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import print_json
from moetrack.runtime.result import Int8Target, Precision

ModelArgument = Annotated[
    Path | None, typer.Argument(help="A checkpoint, weights or an exported folder.", show_default="the built-in model")
]


@with_option_groups
def export(
    *,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: ModelArgument = None,
    precision: Annotated[Precision, typer.Option(help="fp16 is for GPUs; on a CPU it is the slowest.")] = "fp32",
    source: SourceOption = None,
    int8: CalibrationOptions,
    target: Annotated[Int8Target, calibration_option("What will run the INT8 graphs.")] = "cpu",
    overwrite: OverwriteOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Export a model as ONNX graphs, which run and build without PyTorch."""
    from rich.console import Console

    from moetrack.export.exporter import export_model

    settings = int8.for_int8(target)
    with Console(stderr=True).status("Exporting") as status:
        done = export_model(model, out, precision, source, settings, status.update, overwrite=overwrite)
    if as_json:
        print_json({"path": out, "precision": precision, **vars(done)})
    elif done.calibration:
        typer.echo(
            f"Exported int8 graphs for {'TensorRT' if done.calibration.target == 'tensorrt' else 'the CPU'} to {out}"
        )
        print_cost(done.calibration)
        if done.speed_up:
            typer.echo(
                f"Gain: the network runs {done.speed_up:.1f} times as fast as in float32 on this CPU, "
                f"and takes {done.size / 1e6:.1f} MB instead of {done.original_size / 1e6:.1f}"
            )
    else:
        typer.echo(f"Exported {precision} graphs to {out}; their maps differ from PyTorch's by {done.probe_error:.4%}")
