"""`moetrack export`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.import_ import SourceOption
from moetrack.runtime.result import Precision

ModelArgument = Annotated[
    Path | None, typer.Argument(help="A checkpoint, weights or an exported folder.", show_default="the built-in model")
]


def export(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: ModelArgument = None,
    precision: Annotated[Precision, typer.Option(help="fp32 is the faster on a CPU.")] = "fp32",
    source: SourceOption = None,
) -> None:
    """Export a model as ONNX graphs, which run and build without PyTorch."""
    from rich.console import Console

    from moetrack.export.exporter import export_model

    with Console(stderr=True).status("Exporting"):
        error = export_model(model, out, precision, source)
    typer.echo(f"Exported {precision} graphs to {out}; their maps differ from PyTorch's by {error:.4%}")
