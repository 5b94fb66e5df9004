"""`moetrack demo`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.trackers import (
    DeviceOption,
    ExpertOption,
    ModelOption,
    PolicyOption,
    open_multi_tracker,
    threads_beside_video,
)


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write into.")] = Path("moetrack-demo"),
    frames: Annotated[int, typer.Option(min=2, max=108_000, help="The clip's length, at 30 a second.")] = 450,
    overwrite: OverwriteOption = False,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    expert: ExpertOption = None,
    policy: PolicyOption = "field",
) -> None:
    """Track a car through a generated aerial scene, in which each camera goes blind in turn."""
    import numpy as np

    from moetrack.cli.running import run_session
    from moetrack.evaluation.measures import overlap
    from moetrack.runtime.claims import claimed
    from moetrack.runtime.outputs.boxes import write_boxes
    from moetrack.runtime.outputs.destinations import Destinations
    from moetrack.runtime.outputs.plot import plot_experts
    from moetrack.runtime.outputs.recorder import Recorder
    from moetrack.runtime.outputs.step import Target
    from moetrack.runtime.result import MODALITIES
    from moetrack.runtime.sources.feed import Capture, Feed
    from moetrack.runtime.sources.prefetch import prefetch
    from moetrack.runtime.synthetic import scene

    video, plot, labels = out / "video.mp4", out / "experts.png", out / "truth.txt"
    destinations = Destinations(boxes=out / "boxes.txt", log=out / "frames.jsonl", video=video)
    destinations.check([], model)

    truth = [scene.target_box(index) for index in range(frames)]
    notes = [scene.blindness_note(index / frames) for index in range(frames)]
    captions = [f"SYNTHETIC SCENE   {note}".rstrip() for note in notes]
    captures = prefetch(
        Capture((frame.rgb, frame.tir), video_time=index / scene.FPS)
        for index, frame in enumerate(scene.aerial_scene(frames))
    )
    track: list[Target] = []
    with (
        claimed([*destinations.paths, labels, plot], "demo", overwrite=overwrite) as claim,
        open_multi_tracker(model, device, expert, policy, threads_beside_video()) as tracker,
        closing(Recorder(destinations, claim, captions=captions)) as recorder,
    ):
        feed = Feed(captures, MODALITIES, frames, scene.FPS)
        summary = run_session(tracker, feed, truth[:1], [recorder, lambda view: track.append(view.step.target)])
        write_boxes(labels, truth)
        plot_experts(track, notes, scene.FPS, "Who won when (synthetic scene)").savefig(plot)
    mean_iou = overlap(np.array([target.box or (0, 0, 0, 0) for target in track]), np.array(truth)).mean()
    print(summary)
    print(f"mean IoU with the truth: {mean_iou:.2f} (a synthetic scene, not a benchmark)")
    print(f"watch {video}, and see who won when in {plot}")
