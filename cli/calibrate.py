"""`moetrack calibrate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.calibration.settings import CONFIDENCE_BUDGET
from moetrack.cli.calibration_options import Budget, CalibrationOptions
from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import print_json
from moetrack.cli.trackers import DeviceOption, ThreadsOption, runnable_model
from moetrack.runtime.errors import InputError

if TYPE_CHECKING:
    from moetrack.calibration.confidence import Tuning


@dataclass(frozen=True, kw_only=True)
class _Options(CalibrationOptions):
    budget: Budget = CONFIDENCE_BUDGET


@with_option_groups
def calibrate(
    *,
    out: Annotated[Path, typer.Option(help="The retuned copy to write, which may be the model itself.")],
    model: Annotated[
        Path | None, typer.Argument(help="A model folder or weights.", show_default="the built-in model")
    ] = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    calibration: _Options,
    overwrite: OverwriteOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Find, on your recordings, the confidence above which a model may save searches."""
    from rich.console import Console

    from moetrack.calibration.confidence import tune_confidence
    from moetrack.runtime.loading import builtin_folder, open_model
    from moetrack.runtime.store.identity import stored_config
    from moetrack.runtime.store.retuning import retuned_copy

    if not calibration.calibration_data:
        raise InputError("there are no recordings to calibrate on; add --calibration-data PATH")
    settings, model = calibration.settings(), model or builtin_folder(device)
    if stored_config(model) is None:
        raise InputError(f"{model} has no place for tuned values; run `moetrack import` on it, and give the weights")
    with retuned_copy(model, out, overwrite=overwrite) as write, Console(stderr=True).status("Opening") as status:
        runnable = runnable_model(model, device)
        tuning = tune_confidence(lambda: open_model(runnable, device, threads), settings, status.update)
        write(tuning.config)
    if as_json:
        print_json({"path": out, "frames": tuning.frames, "chosen": tuning.chosen, "trials": tuning.trials})
    else:
        _print_outcome(tuning, settings.budget, out)


def _print_outcome(tuning: "Tuning", budget: float, out: Path) -> None:
    exact, chosen = tuning.trials[0], tuning.chosen
    typer.echo(f"Threshold  Success  Passes   (over {tuning.frames} frames)")
    for trial in tuning.trials:
        typer.echo(f"{trial.sure_confidence or 'none':>9}  {trial.success:7.1f}  {trial.passes:6.2f}")
    if chosen.sure_confidence is None:
        typer.echo(f"No threshold saves searches within {budget:g} points on this data, so {out} has none")
    else:
        typer.echo(
            f"Wrote {out} with a threshold of {chosen.sure_confidence}, which saves "
            f"{1 - chosen.passes / exact.passes:.0%} of the passes for {exact.success - chosen.success:.2f} points "
            f"of the {budget:g} allowed"
        )
