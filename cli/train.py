"""`moetrack train`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.trackers import AlignmentOption, BlackHotOption
from moetrack.runtime.errors import InputError

if TYPE_CHECKING:
    from moetrack.training.run import Outcome


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. The same command again resumes it.")],
    data: Annotated[list[Path] | None, typer.Argument(help="Folders of labelled sequences.")] = None,
    recipe: Annotated[
        str, typer.Option(help="finetune, heads, own, paper or builtin; see docs/training.md.")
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
        list[str] | None, typer.Option(help="A sequence or clip of DATA to validate on instead. May be repeated.")
    ] = None,
    hold_out_share: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.5, help="Of the clips, to validate on if none is named.", show_default="the recipe's"
        ),
    ] = None,
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER=WEIGHT", help="Draw a data set less or more often than 1. May be repeated."),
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
    overwrite: OverwriteOption = False,
) -> None:
    """Train or fine-tune a model."""
    import accelerate  # noqa: F401 (first, so that a base install is told of the extra that holds all it needs)

    from moetrack.runtime.alignment import Alignment
    from moetrack.training import run
    from moetrack.training.data.thermal_camera import ThermalCamera
    from moetrack.training.recipes import RECIPES
    from moetrack.training.released_recipes import RELEASED_RECIPES
    from moetrack.training.run_folder import Position, RunFolder
    from moetrack.training.trainer import Pace

    if recipe == "paper" and start is None:
        raise InputError("the paper's recipe starts from OSTrack; give its checkpoint with --from")
    weights = dict(map(_parse_weight, weight or ()))
    candidates = [
        table[recipe].adjusted(steps=steps, pairs=batch, rate=rate, held_out=hold_out, seed=seed).weighted(weights)
        for table in (RECIPES, RELEASED_RECIPES)
        if recipe in table
    ]
    if hold_out_share is not None:
        candidates = [one.model_copy(update={"hold_out_share": hold_out_share}) for one in candidates]
    # A past release's recipe only goes on with a run that began with it.
    chosen = next(filter(RunFolder(out).holds, candidates), candidates[0] if recipe in RECIPES else None)
    if chosen is None:
        remedy = f"repeat the command that began {out}, or " if candidates else ""
        raise InputError(f"no new run can have the recipe {recipe}; {remedy}give one of {', '.join(RECIPES)}")

    def report(position: Position, figures: dict[str, float]) -> None:
        listed = "  ".join(f"{name} {value:.3f}" for name, value in figures.items())
        typer.echo(
            f"step {position.step}  {position.progress:.0%}  {position.seconds / 60:.1f} min  {listed}", err=True
        )

    thermal = ThermalCamera(Alignment.load(alignment) if alignment else None, black_hot)
    given = run.Data(data or (), stills or (), validate or (), benchmark, thermal)
    pace = Pace(minutes, save_every, validate_every, workers)
    if outcome := run.train(chosen, given, start, out, pace, report, overwrite=overwrite):
        _print_outcome(outcome, out, is_judged=chosen.keep_best)


def _parse_weight(text: str) -> tuple[str, float]:
    folder, _, number = text.rpartition("=")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not (folder and 0 < value < math.inf):
        raise InputError(f"--weight {text} is not a folder and a weight above 0; write it as sky=0.1")
    return Path(folder).name, value


def _print_outcome(outcome: "Outcome", out: Path, *, is_judged: bool) -> None:
    from moetrack.training.run_folder import LATEST, WEIGHTS

    if scores := outcome.scores:
        names = [*outcome.validated_on[:4], *["..."] * (len(outcome.validated_on) > 4)]
        typer.echo(f"Held-out sequences: {len(outcome.validated_on)} ({', '.join(names)})")
        typer.echo(f"Success on them: {scores.before:.1f} before, {scores.latest:.1f} after")
        if scores.best_step == 0:
            typer.echo(
                f"Training did not help, so the starting weights are kept; the trained ones are in {out / LATEST}"
            )
        elif scores.best > scores.latest:
            typer.echo(f"Step {scores.best_step} scored {scores.best:.1f}, and is kept; the last is in {out / LATEST}")
    elif is_judged:
        typer.echo("Nothing was held out, so it is not known whether training helped; for that, give --validate")
    typer.echo(f"The weights are in {out / WEIGHTS}")
