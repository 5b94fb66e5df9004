"""`trt-build`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from moetrack.calibration.settings import BUDGET, FRAMES
from moetrack.cli import int8
from moetrack.cli.export import ModelArgument
from moetrack.cli.import_ import SourceOption
from moetrack.runtime.result import Precision


def trt_build(
    model: ModelArgument = None,
    precision: Annotated[Precision, typer.Option(help="Of the engines.")] = "fp16",
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default="a cache in which trackers find it")
    ] = None,
    source: SourceOption = None,
    device: Annotated[str, typer.Option(help="The GPU to build for and try: auto, cuda or cuda:N.")] = "auto",
    calibration_data: int8.DataOption = None,
    calibration_box: int8.BoxOption = None,
    calibration_frames: int8.FramesOption = FRAMES,
    budget: int8.BudgetOption = BUDGET,
    alignment: int8.AlignmentOption = None,
    black_hot: int8.BlackHotOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Build TensorRT engines for a model."""
    from pydantic_core import to_json
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    from moetrack.export.build import BuildRequest, build_engines

    settings = int8.int8_settings(
        calibration_data, calibration_box, calibration_frames, budget, "tensorrt", alignment, black_hot
    )
    console = Console(stderr=True)
    columns = SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Starting", total=None)
        built = build_engines(
            BuildRequest(model, precision, out, source, device, settings),
            # Never quite complete, which would stop the clock between one engine and the next.
            lambda stage, share: progress.update(task, description=stage, total=1.001, completed=share),
        )

    if as_json:
        typer.echo(to_json({"precision": precision, **vars(built)}))
        return
    typer.echo(f"Built {precision} engines with {built.library} in {built.path} ({built.size / 1e6:.1f} MB)")
    if built.calibration:
        int8.print_cost(built.calibration)
    if trial := built.trial:
        typer.echo(
            f"On the {trial.gpu}, over {trial.frames} generated frames: mean IoU {trial.agreement:.3f} with the "
            f"{trial.reference} track, {trial.frames_per_second:.0f} frames a second"
        )
        if fp16 := built.fp16_trial:
            typer.echo(f"Gain: {trial.frames_per_second / fp16.frames_per_second:.2f} times the frame rate of fp16")
    else:
        typer.echo(f"The engines have not been run: {built.why_not_run}")
    chosen = out or model
    typer.echo(f"To use them: moetrack track{f' --model {shlex.quote(str(chosen))}' if chosen else ''} ...")
