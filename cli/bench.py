"""`moetrack bench`."""

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.trackers import DeviceOption, ThreadsOption
from moetrack.runtime.errors import InputError

if TYPE_CHECKING:
    from moetrack.benchmarks.clips import Footage

SMALLEST_SIDE, LARGEST_SIDE = 64, 4096
GENERATED_FRAMES = 200


def bench(
    models: Annotated[
        list[Path] | None,
        typer.Argument(help="Models to time. The baselines are of the first.", show_default="the built-in model"),
    ] = None,
    *,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="Labelled RGB-T sequences; may be repeated.", show_default="a generated clip"),
    ] = None,
    frames: Annotated[
        int | None, typer.Option(min=1, help="To time in each clip.", show_default="200; of --data, all")
    ] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of the generated pictures.")] = "640x480",
    paper: Annotated[bool, typer.Option("--paper", help="Also time each model under the paper's policy.")] = False,
    one_camera: Annotated[bool, typer.Option("--one-camera", help="Also time each model without thermal.")] = False,
    blind: Annotated[bool, typer.Option("--blind", help="Also time each model with thermal blind.")] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="For untrained weights: repeat the built-in model's searches.")
    ] = False,
    release: Annotated[
        Path | None, typer.Option(metavar="PYTHON", help="Also time the moetrack that this Python has installed.")
    ] = None,
    nano: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also time OpenCV's TrackerNano, with its weights from here.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Take the baselines from this model instead.")
    ] = None,
    pytorch: Annotated[bool, typer.Option(help="Time the PyTorch baseline.")] = True,
    targets: Annotated[bool, typer.Option("--targets", help="Time 1 to 64 targets instead.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for bench.md, bench.json and bench.png.")] = None,
    overwrite: OverwriteOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Time whole frames, pictures in to box out, beside PyTorch and a plain port at the same precision."""
    from rich.console import Console
    from rich.markup import escape

    from moetrack.benchmarks import report
    from moetrack.benchmarks.comparison import compare
    from moetrack.benchmarks.variants import Extras, against_baselines, by_target_count
    from moetrack.runtime.claims import claimed

    chosen: list[Path | None] = [*models] if models else [None]
    extras = Extras(paper, one_camera, blind, replay, pytorch, release, nano, baseline)
    if targets and (data or len(chosen) > 1 or extras != Extras(pytorch=pytorch)):
        raise InputError(
            "--targets times one model on a generated crowd; leave out --data, other rows and other models"
        )
    if out and out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give a folder for the report")
    footage = _footage(data, frames, _parse_size(size), targets)
    with (
        claimed([out / name for name in report.FILES] if out else [], "bench", overwrite=overwrite),
        TemporaryDirectory() as scratch,
    ):
        with Console(stderr=True).status("Opening") as status:
            if targets:
                field = by_target_count(chosen[0], device, threads)
            else:
                field = against_baselines(chosen, device, threads, extras, Path(scratch))
            comparison = compare(field, footage, threads, lambda stage: status.update(escape(stage)))
        typer.echo(report.as_json(comparison) if as_json else report.as_text(comparison))
        if out:
            report.write_report(comparison, out)


def _footage(data: list[Path] | None, frames: int | None, size: tuple[int, int], crowd: bool) -> "Footage":
    from moetrack.benchmarks import clips
    from moetrack.benchmarks.timing import frames_needed
    from moetrack.evaluation.datasets import open_datasets

    if data:
        return clips.recorded(open_datasets(data).sequences, frames and frames_needed(frames))
    clip = partial(clips.generated_crowd if crowd else clips.generated, frames_needed(frames or GENERATED_FRAMES), size)
    return clips.Footage(f"a generated {'crowd' if crowd else 'clip'} at {size[0]}x{size[1]}", [clip])


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]+)x([0-9]+)", text)
    if not match or not all(SMALLEST_SIDE <= int(side) <= LARGEST_SIDE for side in match.groups()):
        raise InputError(f"--size is {text!r}; give sides of {SMALLEST_SIDE} to {LARGEST_SIDE} px, as in 1920x1080")
    return int(match[1]), int(match[2])
