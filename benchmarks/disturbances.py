"""What gimbals and cameras do to tracking: python -m moetrack.benchmarks.disturbances --help."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
import typer

from moetrack.benchmarks.disturbing import motion, painting, thermal
from moetrack.benchmarks.disturbing.clip import Clip
from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.curves import Figures
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.measures import overlap
from moetrack.evaluation.reliability import state_figures
from moetrack.evaluation.runner import AnyTracker, as_box
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import spread_over_first_half
from moetrack.runtime.tracker import Tracker

Change = Callable[[Clip, np.random.Generator], Clip]


@dataclass(frozen=True)
class Disturbance:
    change: Change
    cameras: Literal["any", "one", "thermal", "both"] = "any"
    """Those that the tracker is given. Sequences that lack them are left out."""
    control: Change | None = None
    """What to compare with, if not the undisturbed clip."""

    def view(self, clip: Clip) -> Clip | None:
        match self.cameras:
            case "one":
                return clip.only(clip.cameras[0])
            case "thermal":
                return clip.only("tir") if "tir" in clip.cameras else None
            case "both":
                return clip if len(clip.cameras) == 2 else None
        return None if self.change is motion.cut and clip.other is None else clip


DISTURBANCES = {
    one.change.__name__: one
    for one in (
        *map(Disturbance, (motion.shake, motion.lens_in, motion.lens_out, motion.yaw, painting.reticle, motion.cut)),
        Disturbance(painting.text),
        Disturbance(motion.frozen, "one"),
        Disturbance(painting.thin_target, control=painting.square_target),
        Disturbance(thermal.palette, "thermal"),
        Disturbance(thermal.palette_switch, "thermal"),
        Disturbance(thermal.odd_palette, "thermal"),
        Disturbance(thermal.isotherm, "thermal"),
        Disturbance(thermal.black_hot, "thermal"),
        Disturbance(thermal.polarity_switch, "thermal"),
        Disturbance(thermal.hot_corner, "thermal"),
        Disturbance(thermal.telemetry_rows, "thermal"),
        Disturbance(motion.visible_zoom, "both"),
        Disturbance(thermal.late_thermal, "both"),
        Disturbance(thermal.offset_thermal, "both"),
    )
}
COLUMNS = {
    "iou": ("IoU", ".2f"),
    "undisturbed_iou": ("Undisturbed", ".2f"),
    "visible_alone_iou": ("Visible alone", ".2f"),
    "false_tracking": ("False, %", ".1f"),
    "tracking_when_right": ("Tracking when right, %", ".1f"),
    "tracking_when_absent": ("When absent, %", ".1f"),
}


def measure(tracker: AnyTracker, clip: Clip) -> Figures:
    """The mean IoU while the target is in view, and how true the state was."""
    frames = iter(clip.frames())
    tracker.init(*next(frames), as_box(clip.boxes[0]), time=0.0)
    results = [tracker.update(rgb, tir, time=number / clip.fps) for number, (rgb, tir) in enumerate(frames, 1)]
    scored = clip.scored[1:]
    overlaps = overlap(np.reshape([one.box or (0, 0, 0, 0) for one in results], (-1, 4)), clip.boxes[1:])[scored]
    present, tracking = clip.present[1:][scored], np.array([one.state == "tracking" for one in results], bool)[scored]
    mean = {"iou": float(overlaps[present].mean())} if present.any() else {}
    return mean | state_figures(overlaps, present, tracking)


def clips_of(
    sequences: Sequence[LabelledSequence], trials: int, length: int, thermal_names: str
) -> Iterator[tuple[str, Clip]]:
    """Each trial has a start of its own. The next sequence is the one that a clip may cut to."""
    for sequence, following in zip(sequences, [*sequences[1:], sequences[0]], strict=True):
        other = None if following is sequence else Clip.of(following, 0, length)
        for trial, start in enumerate(spread_over_first_half(sequence, trials)):
            is_thermal = fnmatch(sequence.name, thermal_names)
            clip = Clip.of(sequence, start.frames[start.row], length, video_is_thermal=is_thermal)
            yield f"{sequence.name}/{trial}", replace(clip, other=other)


def run_clip(tracker: AnyTracker, label: str, clip: Clip, names: Sequence[str], seed: int) -> dict[str, Figures]:
    """By disturbance. Settings depend on nothing but the seed and the two names, so any run can be repeated alone."""
    undisturbed: dict[tuple[str, ...], Figures] = {}
    clip, runs = clip.in_memory(), {}
    for name in names:
        disturbance, key = DISTURBANCES[name], (seed, crc32(ascii((name, label)).encode()))
        if (view := disturbance.view(clip)) is None:
            continue
        disturbed = disturbance.change(view, np.random.default_rng(key))
        if disturbance.control:
            controls = {"undisturbed": measure(tracker, disturbance.control(view, np.random.default_rng(key)))}
        else:
            if view.cameras not in undisturbed:
                undisturbed[view.cameras] = measure(tracker, view)
            controls = {"undisturbed": undisturbed[view.cameras]}
        if disturbance.cameras == "both":
            controls["visible_alone"] = measure(tracker, disturbed.only("rgb"))
        means = {f"{control}_iou": figures["iou"] for control, figures in controls.items() if "iou" in figures}
        runs[name] = measure(tracker, disturbed) | means
    return runs


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled 8-bit sequences.")],
    only: Annotated[list[str] | None, typer.Option(help=f"May be repeated: {', '.join(DISTURBANCES)}.")] = None,
    thermal_videos: Annotated[str, typer.Option(help="A pattern for the sequences whose one video is thermal.")] = "",
    trials: Annotated[int, typer.Option(min=1, help="Runs of each sequence, with other starts and settings.")] = 2,
    frames: Annotated[int, typer.Option(min=2, help="In each run.")] = 80,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every run as JSON, instead of the means.")] = False,
) -> None:
    """Print the IoU under each disturbance beside the undisturbed one, and how often `tracking` was false."""
    if unknown := set(only or ()) - DISTURBANCES.keys():
        raise typer.BadParameter(f"there is no {min(unknown)}; choose from {', '.join(DISTURBANCES)}")
    runs: dict[str, dict[str, Figures]] = {name: {} for name in only or DISTURBANCES}
    with Tracker(model, threads=threads) as tracker:
        for label, clip in clips_of(open_datasets(data).sequences, trials, frames, thermal_videos):
            print(ascii(label), file=sys.stderr)
            for name, figures in run_clip(tracker, label, clip, list(runs), seed).items():
                runs[name][label] = figures
    rows = (
        [name, str(len(each)), *(_mean(list(each.values()), key) for key in COLUMNS)] for name, each in runs.items()
    )
    heading = ["Disturbance", "Runs", *(title for title, _ in COLUMNS.values())]
    print(json.dumps(runs, indent=2) if as_json else markdown_table(heading, rows))


def _mean(runs: Sequence[Figures], key: str) -> str:
    values = [figures[key] for figures in runs if key in figures]
    return format(fmean(values), COLUMNS[key][1]) if values else ""


if __name__ == "__main__":
    typer.run(compare)
