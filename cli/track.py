"""`moetrack track`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.trackers import DeviceOption, ExpertOption, ModelOption, PolicyOption, open_tracker
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box

_FOLDER_FPS = 30.0


def track(
    *,
    rgb: Annotated[Path | None, typer.Option(help="The visible camera: a video or a folder of frames.")] = None,
    tir: Annotated[Path | None, typer.Option(help="The thermal camera: a video or a folder of frames.")] = None,
    box: Annotated[str, typer.Option(metavar="x,y,w,h", help="The target in the first frame, in pixels.")],
    out: Annotated[Path | None, typer.Option(help="Write one x,y,w,h row for each frame.")] = None,
    log: Annotated[Path | None, typer.Option(help="Write one JSON object for each frame.")] = None,
    video: Annotated[Path | None, typer.Option(help="Write a side-by-side MP4.")] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    expert: ExpertOption = None,
    policy: PolicyOption = "field",
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Follow one target through recorded video. With no output named, the boxes are printed."""
    from moetrack.cli.following import Clip, follow
    from moetrack.runtime.outputs.destinations import Destinations
    from moetrack.runtime.sources.files import open_frames
    from moetrack.runtime.sources.pairs import PairedFrames

    first_box = parse_box(box)
    frames = PairedFrames(open_frames(rgb) if rgb else None, open_frames(tir) if tir else None)
    destinations = Destinations(boxes=out, log=log, video=video)
    destinations.check([source for source in (rgb, tir) if source], model)

    clip = Clip(iter(frames), len(frames), frames.fps or _FOLDER_FPS, first_box)
    with open_tracker(model, device, expert, policy) as tracker:
        _, summary = follow(tracker, clip, destinations, echo=None if destinations.paths or as_json else sys.stdout)
    if as_json:
        print(json.dumps(asdict(summary)))
    else:
        print(summary, file=sys.stderr)


def parse_box(text: str) -> Box:
    """Four numbers, as typed or as pasted from a ground-truth file or from Python. The tracker judges their values."""
    inner = text.strip().strip("()[]")
    # One kind of separator at a time, so that the decimal commas of "1,5 2,5" are not taken for four numbers.
    fields = inner.split(",") if "," in inner else inner.replace(";", " ").split()
    try:
        x, y, w, h = map(float, fields)
    except ValueError:
        raise InputError(f"--box {text!r} is not four numbers; give x,y,w,h in pixels, as in 199,108,17.5,45") from None
    return x, y, w, h
