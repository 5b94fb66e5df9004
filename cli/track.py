"""`moetrack track`."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from moetrack.cli.box import parse_box
from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import print_json
from moetrack.cli.sources import SourceOptions
from moetrack.cli.trackers import (
    AlignmentOption,
    BlackHotOption,
    DeviceOption,
    ExpertOption,
    FieldOfViewOption,
    ModelOption,
    PolicyOption,
    ThreadsOption,
    open_tracker,
)
from moetrack.runtime.errors import InputError

_PREVIEW_ADDRESS = "127.0.0.1:8765"


def _station(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Ground station", **settings)


@with_option_groups
def track(
    *,
    cameras: SourceOptions,
    box: Annotated[
        str | None, typer.Option(metavar="x,y,w,h", help="The target in the first frame, in pixels.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write one x,y,w,h row for each frame.")] = None,
    log: Annotated[Path | None, typer.Option(help="Write one JSON object for each frame.")] = None,
    video: Annotated[Path | None, typer.Option(help="Write a side-by-side MP4.")] = None,
    overwrite: OverwriteOption = False,
    preview: Annotated[
        bool,
        typer.Option("--preview", help="Serve a page to watch and draw boxes on.", rich_help_panel="Ground station"),
    ] = False,
    preview_at: Annotated[
        str | None, _station("Serve that page here.", metavar="[HOST:]PORT", show_default=_PREVIEW_ADDRESS)
    ] = None,
    preview_token: Annotated[
        str | None, _station("Needed on any address but loopback.", envvar="MOETRACK_PREVIEW_TOKEN")
    ] = None,
    mavlink: Annotated[
        str | None, _station("Be a tracking camera on udpin:, udpout:, tcp: or /dev/DEVICE,BAUD.", metavar="ENDPOINT")
    ] = None,
    mavlink_system: Annotated[int, _station("The vehicle's system id.", min=1, max=255)] = 1,
    mavlink_component: Annotated[int, _station("One that no other camera has.", min=100, max=105)] = 100,
    alignment: AlignmentOption = None,
    black_hot: BlackHotOption = False,
    field_of_view: FieldOfViewOption = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    expert: ExpertOption = None,
    policy: PolicyOption = "field",
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Follow one target through recordings or live cameras. With no output named, the boxes are printed."""
    from moetrack.cli.following import follow
    from moetrack.runtime.claims import claimed
    from moetrack.runtime.outputs.destinations import Destinations
    from moetrack.runtime.sources.opening import open_feed
    from moetrack.runtime.station.desk import Desk
    from moetrack.runtime.station.follower import Follower

    has_station = bool(preview or preview_at or mavlink)
    if box is None and not has_station:
        raise InputError("there is no target; give --box x,y,w,h, or --preview to draw one")
    first_box = None if box is None else parse_box(box)
    sources, regions = cameras.sources, cameras.regions

    desk = Desk()
    with ExitStack() as stack:
        link = None
        if mavlink:  # Before anything slow, because an autopilot soon stops looking for cameras.
            from moetrack.runtime.station.mavlink import open_mavlink

            link = stack.enter_context(closing(open_mavlink(desk, mavlink, mavlink_system, mavlink_component)))
        if preview or preview_at:
            from moetrack.runtime.station.preview import serve_preview

            url = stack.enter_context(serve_preview(desk, preview_at or _PREVIEW_ADDRESS, preview_token))
            print(f"preview at {url}{'#TOKEN' if preview_token else ''}", file=sys.stderr)

        feed = stack.enter_context(open_feed(sources, regions))
        destinations = Destinations(boxes=out, log=log, video=video)
        recordings = [] if feed.is_live else [*map(Path, sources.values())]
        destinations.check([*recordings, *filter(None, [alignment])], model)
        # A flight cannot be run again, and a service restarts by itself.
        if feed.is_live and destinations.paths and not overwrite:
            destinations = destinations.beside_earlier_runs()
            print("recording to", ", ".join(map(str, destinations.paths)), file=sys.stderr)
        claim = stack.enter_context(claimed(destinations.paths, None if feed.is_live else "track", overwrite=overwrite))

        tracker = open_tracker(
            model,
            device,
            expert,
            policy,
            threads,
            alignment=alignment,
            black_hot=black_hot,
            field_of_view=field_of_view,
        )
        has_output = destinations.paths or as_json or (has_station and feed.is_live)
        follower = Follower(stack.enter_context(tracker), feed, first_box, desk)
        echo = None if has_output else sys.stdout
        summary = follow(
            follower, destinations, claim=claim, echo=echo, on_step=lambda step: link.check() if link else None
        )
    if as_json:
        print_json(summary)
    else:
        print(summary, file=sys.stderr)
