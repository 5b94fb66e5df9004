"""`moetrack track`."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from moetrack.cli.box import parse_box, parse_point
from moetrack.cli.detectors import DetectorOptions, StartOptions
from moetrack.cli.geo import GeoOptions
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
    open_multi_tracker,
    threads_beside_video,
)
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.formats import BoxFormat, format_of
from moetrack.runtime.result import Box

_PREVIEW_ADDRESS = "127.0.0.1:8765"


def _station(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Ground station", **settings)


@with_option_groups
def track(
    *,
    cameras: SourceOptions,
    box: Annotated[
        list[str] | None,
        typer.Option(metavar="x,y,w,h", help="A target in the first frame. Repeat it for more."),
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="x,y", help="A point on a target, whose box the model finds. Repeat it for more."),
    ] = None,
    detectors: DetectorOptions,
    starting: StartOptions,
    out: Annotated[Path | None, typer.Option(help="Write the boxes. .csv, .xml and .mot.txt choose a format.")] = None,
    box_format: Annotated[
        BoxFormat | None, typer.Option("--format", help="Of the boxes.", show_default="by the name")
    ] = None,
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
    mavlink_captures: Annotated[Path, _station("The folder for videos that a ground station records.")] = Path(),
    geo: GeoOptions,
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
    """Follow targets through recordings or live cameras. With no output named, the boxes are printed."""
    from moetrack.cli.running import run_session
    from moetrack.runtime.claims import STANDARD_OUTPUT, claimed
    from moetrack.runtime.commands import SessionHandle
    from moetrack.runtime.outputs.destinations import Destinations
    from moetrack.runtime.outputs.recorder import Recorder
    from moetrack.runtime.session import Sink

    has_page = bool(preview or preview_at)
    has_station = has_page or bool(mavlink)
    start = starting.chosen_for(detectors)
    if not (box or point or has_station or start in ("all", "best")):
        raise InputError("there is no target; give --box x,y,w,h, --point x,y or --find TEXT, or --preview to draw one")
    detectors.check(cameras.sources, expert)
    boxes: list[Box | tuple[float, float]] = [*map(parse_box, box or ()), *map(parse_point, point or ())]

    handle = SessionHandle()
    sinks: list[Sink] = []
    extras = geo.open(cameras, handle, field_of_view, policy, has_link=bool(mavlink))
    with ExitStack() as stack:
        if mavlink:  # Before anything slow, because an autopilot soon stops looking for cameras.
            from moetrack.runtime.station.clips import ClipRecorder
            from moetrack.runtime.station.mavlink import open_mavlink

            clips = stack.enter_context(closing(ClipRecorder(mavlink_captures)))
            identity = mavlink_system, mavlink_component
            link = open_mavlink(handle, clips, mavlink, *identity, extras.clients, locates=bool(extras.locate))
            stack.callback(link.close)
            sinks += [clips, lambda view: link.check()]
        if has_page:
            from moetrack.cli.page_detectors import PageDetectors
            from moetrack.runtime.station.preview import serve_preview

            address, open_detector = preview_at or _PREVIEW_ADDRESS, PageDetectors(detectors, device, threads)
            url = stack.enter_context(serve_preview(handle, address, preview_token, open_detector))
            print(f"preview at {url}{'#TOKEN' if preview_token else ''}", file=sys.stderr)

        feed = stack.enter_context(cameras.open_feed())
        geo.check_feed(feed.is_live)
        if feed.is_live and detectors.detections:
            raise InputError("--detections are those of a recording; with cameras, use --find or --warm-spots")
        form = box_format or format_of(out)
        form = "mot" if form == "boxes" and start == "all" else form  # Targets come and go, so rows need ids.
        if feed.is_live and form == "cvat":
            raise InputError("CVAT's XML is written at the end, so a power cut would lose it; record cameras as .csv")
        has_output = out or log or video or geo.geojson or geo.kml or as_json or (has_station and feed.is_live)
        if box_format and has_output and not out:
            raise InputError("--format is that of the boxes; give --out too, or `--out -` to print them")
        names = Destinations(out if has_output else STANDARD_OUTPUT, log, video, geo.geojson, geo.kml)
        recordings = [] if feed.is_live else [*map(Path, cameras.sources.values())]
        names.check([*recordings, *extras.inputs, *filter(None, [alignment, detectors.detections])], model)
        if as_json and STANDARD_OUTPUT in names.paths:
            raise InputError("--json prints the summary on standard output; give the other output a file's name")
        if feed.is_live and names.files:  # A flight cannot be run again, and a service restarts by itself.
            names = names if overwrite else names.beside_earlier_runs()
            print("recording to", ", ".join(map(str, names.files)), file=sys.stderr)
        claim = stack.enter_context(claimed(names.files, None if feed.is_live else "track", overwrite=overwrite))

        tracker = open_multi_tracker(
            model,
            device,
            expert,
            policy,
            threads or (threads_beside_video() if video else None),
            alignment=alignment,
            black_hot=black_hot,
            field_of_view=field_of_view,
        )
        stack.enter_context(tracker)
        detector = detectors.open(device, threads, has_page=has_page)
        if has_page:
            open_detector.network = getattr(detector, "network", open_detector.network)
        has_positions = extras.locate is not None
        recorder = Recorder(names, claim, box_format=form, may_add=has_page, has_positions=has_positions)
        stack.callback(recorder.close)
        show_progress = STANDARD_OUTPUT not in names.paths
        stack.callback(extras.stop)
        summary = run_session(
            tracker,
            feed,
            boxes,
            [recorder, *sinks],
            handle,
            locate=extras.locate,
            telemetry=extras.telemetry,
            detecting=starting.setup(detectors, detector),
            show_progress=show_progress,
        )
    if as_json:
        print_json(summary)
    else:
        print(summary, file=sys.stderr)
    no_match = getattr(detector, "no_match", None)
    if no_match and start != "none" and not (summary.targets or feed.is_live):
        raise InputError(f"{no_match}; try plainer words, a lower --find-threshold or more --find-tiles")
