"""`moetrack label`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import logged_progress
from moetrack.cli.trackers import AlignmentOption, BlackHotOption, DeviceOption, ThreadsOption
from moetrack.runtime.errors import InputError


def label(
    out: Annotated[Path, typer.Option(help="The data set's folder. The same command again resumes it.")],
    footage: Annotated[Path | None, typer.Argument(help="A video, or a folder of videos or of pairs of them.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after this long, having sampled the footage evenly.")
    ] = None,
    targets: Annotated[int, typer.Option(min=1, max=16, help="The most tracks in each few seconds of video.")] = 3,
    teacher: Annotated[
        str, typer.Option(help="A SAM 2.1 model: a folder, or its name on the Hugging Face Hub.")
    ] = "facebook/sam2.1-hiera-tiny",
    student: Annotated[
        Path | None, typer.Option(help="The tracker that checks the teacher.", show_default="the built-in model")
    ] = None,
    no_student: Annotated[
        bool,
        typer.Option("--no-student", help="Check only by backward runs, so that no other model shapes the labels."),
    ] = False,
    alignment: AlignmentOption = None,
    black_hot: BlackHotOption = False,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    strike: Annotated[list[str] | None, typer.Option(help="A track to strike out. May be repeated.")] = None,
    restore: Annotated[list[str] | None, typer.Option(help="A struck-out track to use again. May be repeated.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn unlabelled video into a model-labelled data set for `train` and `eval`."""
    from moetrack.training.labelling.dataset_folder import SHEET, DatasetFolder

    if footage is None and not (strike or restore):
        raise InputError("there is nothing to do; give the footage to label, or tracks to --strike or --restore")
    if student and no_student:
        raise InputError("--student and --no-student contradict each other; give one")
    if strike or restore:
        reviewed = DatasetFolder.existing(out)
        reviewed.review(strike or (), restore or ())
        reviewed.write_sheet()
    left = 0
    if footage is not None:
        import transformers  # noqa: F401 (first, so that a base install is told of the extra that holds all it needs)

        from moetrack.runtime.alignment import Alignment
        from moetrack.training.data.thermal_camera import ThermalCamera
        from moetrack.training.labelling import run

        models = run.Models(teacher, student, not no_student, device, threads)
        thermal = ThermalCamera(Alignment.load(alignment) if alignment else None, black_hot)
        left = run.label(
            footage, out, models, thermal, logged_progress, targets=targets, minutes=minutes, overwrite=overwrite
        )
    dataset = DatasetFolder.existing(out)
    tracks, struck_out = dataset.tracks().values(), dataset.tracks(struck_out=True)
    boxes, clips = sum(len(range(*track.frames)) for track in tracks), len({track.clip for track in tracks})
    typer.echo(f"Model-labelled tracks: {len(tracks)}, with {boxes} boxes, from {clips} clips")
    if struck_out:
        typer.echo(f"Struck out: {len(struck_out)}")
    if left:
        typer.echo(f"The time is up. Excerpts left: {left}; the same command again goes on")
    if tracks or struck_out:
        typer.echo(f"Review them in {out / SHEET}")
    elif not left:
        typer.echo("Nothing that moves could be followed for a second")
