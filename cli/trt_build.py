"""`trt-build`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.cli.calibration_options import CalibrationOptions, print_cost
from moetrack.cli.export import ModelArgument
from moetrack.cli.import_ import SourceOption
from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import print_json
from moetrack.export.forms import MAX_BATCH
from moetrack.runtime.result import Precision

if TYPE_CHECKING:
    from moetrack.export.build import Built


@with_option_groups
def trt_build(
    *,
    model: ModelArgument = None,
    precision: Annotated[Precision, typer.Option(help="Of the engines.")] = "fp16",
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default="a cache in which trackers find it")
    ] = None,
    source: SourceOption = None,
    device: Annotated[str, typer.Option(help="The GPU to build for and try: auto, cuda or cuda:N.")] = "auto",
    max_batch: Annotated[
        int,
        typer.Option(help="The most rows in one launch. A target takes one for each camera; more take more rounds."),
    ] = MAX_BATCH,
    int8: CalibrationOptions,
    overwrite: OverwriteOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Build TensorRT engines for a model."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    from moetrack.runtime.diagnosis import require_tensorrt

    require_tensorrt()  # Before onnx is missed, which the same install brings.
    from moetrack.export.build import BuildRequest, build_engines

    settings = int8.for_int8("tensorrt")
    console = Console(stderr=True)
    columns = SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Starting", total=None)
        built = build_engines(
            BuildRequest(model, precision, out, source, device, settings, overwrite, max_batch),
            # Never quite complete, which would stop the clock between one engine and the next.
            lambda stage, share: progress.update(task, description=stage, total=1.001, completed=share),
        )

    if as_json:
        print_json(built)
        return
    _print_outcome(built)
    chosen = out or model
    typer.echo(f"To use them: moetrack track{f' --model {shlex.quote(str(chosen))}' if chosen else ''} ...")


def _print_outcome(built: "Built") -> None:
    for attempt in built.attempts[:-1]:
        typer.echo(f"Not kept: {attempt.form} {attempt.fault}")
    form = built.attempts[-1].form if built.attempts else built.precision
    typer.echo(
        f"Built {form} engines with {built.library} in {built.path} ({built.size / 1e6:.1f} MB), "
        f"for batches of {', '.join(map(str, built.batch_sizes))} rows"
    )
    if len(built.attempts) > 1:
        asked, *_, kept = built.attempts
        typer.echo(
            f"Cost of the safer form: the probe's frame takes {kept.milliseconds:.2f} ms, "
            f"where {asked.form} took {asked.milliseconds:.2f} ms"
        )
    if built.calibration:
        print_cost(built.calibration)
    if not (trial := built.trial):
        typer.echo(f"The engines have not been run: {built.why_not_run}")
        return
    typer.echo(
        f"On the {trial.gpu}, over {trial.frames} generated frames: mean IoU {trial.agreement:.3f} with the "
        f"{trial.reference} track, {trial.frames_per_second:.0f} frames a second"
    )
    typer.echo(f"Attention is {'fused' if trial.fused_attention else 'not fused'}, by the engine inspector")
    if fp16 := built.fp16_trial:
        typer.echo(f"Gain: {trial.frames_per_second / fp16.frames_per_second:.2f} times the frame rate of fp16")
