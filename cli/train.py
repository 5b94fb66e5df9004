"""`moetrack train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from moetrack.cli.trackers import AlignmentOption, BlackHotOption
from moetrack.runtime.errors import InputError


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. The same command again resumes it.")],
    data: Annotated[list[Path] | None, typer.Argument(help="Folders of labelled sequences.")] = None,
    recipe: Annotated[
        Literal["finetune", "heads", "paper", "builtin", "builtin-2", "builtin-3"],
        typer.Option(help="See docs/training.md."),
    ] = "finetune",
    start: Annotated[
        Path | None,
        typer.Option("--from", help="Weights or a checkpoint to start from.", show_default="the built-in model"),
    ] = None,
    stills: Annotated[list[Path] | None, typer.Option(help="A folder of still pictures. May be repeated.")] = None,
    validate: Annotated[
        list[Path] | None, typer.Option(help="Sequences to track as it trains. May be repeated.")
    ] = None,
    hold_out: Annotated[
        list[str] | None, typer.Option(help="A sequence of DATA to validate on instead. May be repeated.")
    ] = None,
    benchmark: Annotated[str | None, typer.Option(help="The data's layout, if it cannot be recognised.")] = None,
    alignment: AlignmentOption = None,
    black_hot: BlackHotOption = False,
    steps: Annotated[int | None, typer.Option(min=1, show_default="the recipe's")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Compress the schedule to end within this.")] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=1, max=65536, help="Pairs in a step, over all processes.", show_default="the recipe's"),
    ] = None,
    rate: Annotated[float, typer.Option(min=0.001, max=1000, help="Multiplies the recipe's learning rates.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    save_every: Annotated[int, typer.Option(min=1, help="Steps between saves.")] = 250,
    validate_every: Annotated[int, typer.Option(min=1, help="Steps between validations.")] = 2500,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches, for each that trains.")] = 1,
) -> None:
    """Train or fine-tune a model."""
    import accelerate  # noqa: F401 (first, so that a base install is told of the extra that holds all it needs)

    from moetrack.runtime.alignment import Alignment
    from moetrack.training import run
    from moetrack.training.data.thermal_camera import ThermalCamera
    from moetrack.training.recipes import RECIPES
    from moetrack.training.run_folder import WEIGHTS, Position
    from moetrack.training.trainer import Pace

    if recipe == "paper" and start is None:
        raise InputError("the paper's recipe starts from OSTrack; give its checkpoint with --from")
    chosen = RECIPES[recipe].adjusted(steps=steps, pairs=batch, rate=rate, held_out=hold_out, seed=seed)

    def report(position: Position, figures: dict[str, float]) -> None:
        listed = "  ".join(f"{name} {value:.3f}" for name, value in figures.items())
        typer.echo(
            f"step {position.step}  {position.progress:.0%}  {position.seconds / 60:.1f} min  {listed}", err=True
        )

    thermal = ThermalCamera(Alignment.load(alignment) if alignment else None, black_hot)
    given = run.Data(data or (), stills or (), validate or (), benchmark, thermal)
    if run.train(chosen, given, start, out, Pace(minutes, save_every, validate_every, workers), report):
        typer.echo(f"The weights are in {out / WEIGHTS}")
