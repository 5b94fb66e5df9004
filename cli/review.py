"""`moetrack review`."""

import logging
import math
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.cli.detectors import DetectorOptions
from moetrack.cli.geo import RecordedOptions
from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.signals import on_stop_signal
from moetrack.cli.sources import SourceOptions
from moetrack.cli.trackers import (
    AlignmentOption,
    BlackHotOption,
    DeviceOption,
    ExpertOption,
    FieldOfViewOption,
    ModelOption,
    ThreadsOption,
    open_multi_tracker,
    threads_beside_video,
)
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.formats import ExportFormat, export_format_of

if TYPE_CHECKING:
    from moetrack.runtime.multi_tracker import MultiTracker
    from moetrack.runtime.review.project import Project
    from moetrack.runtime.review.setup import Setup, TelemetrySetup


@with_option_groups
def review(
    *,
    file: Annotated[
        Path | None, typer.Argument(help="Where the work is saved.", show_default="the recording's name, with .review")
    ] = None,
    cameras: SourceOptions,
    at: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="Serve the page here.")] = "127.0.0.1:8766",
    token: Annotated[
        str | None, typer.Option(help="Needed on any address but loopback.", envvar="MOETRACK_PREVIEW_TOKEN")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Export the tracks, instead of serving the page.")] = None,
    form: Annotated[ExportFormat | None, typer.Option("--format", help="Of --out.", show_default="by the name")] = None,
    overwrite: OverwriteOption = False,
    alignment: AlignmentOption = None,
    black_hot: BlackHotOption = False,
    geo: RecordedOptions,
    field_of_view: FieldOfViewOption = None,
    detectors: DetectorOptions,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    expert: ExpertOption = None,
) -> None:
    """Open a recording in the browser, to pick targets, track them both ways, correct them and export them."""
    from moetrack.cli.page_detectors import PageDetectors
    from moetrack.evaluation.mot.detection_file import DetectionFile
    from moetrack.runtime.review.editor import Editor
    from moetrack.runtime.review.export import export
    from moetrack.runtime.review.file import SUFFIX
    from moetrack.runtime.review.project import open_project
    from moetrack.runtime.sources.decoders import hardware_decoder
    from moetrack.runtime.station.review import serve_review
    from moetrack.runtime.station.review_candidates import Detectors

    if form and not out:
        raise InputError("--format is that of an export; give --out too")
    if out and detectors.count:
        raise InputError("a detector's candidates are offered on the page; leave out --out, or use `moetrack track`")
    setup = _given_setup(cameras, alignment, black_hot)
    if not file:
        if not setup:
            raise InputError("there is nothing to review; give --rgb, --tir or both, or the name of a saved review")
        file = Path(next(iter(setup.paths.values())).resolve().stem + SUFFIX)

    with ExitStack() as stack:
        _warn_once(stack)
        decoder = hardware_decoder() if cameras.decoder == "auto" else None
        project = stack.enter_context(open_project(file, setup, decoder, _given_telemetry(geo, field_of_view)))
        part = _part_of(project, cameras)
        if out:
            export(project, out, form or export_format_of(out), part, overwrite=overwrite)
            print(f"wrote {out}", file=sys.stderr)
            return

        def open_tracker() -> "MultiTracker":
            options = {"alignment": project.setup.alignment, "black_hot": project.setup.black_hot}
            return open_multi_tracker(model, device, expert, "field", threads or threads_beside_video(), **options)

        checker = stack.enter_context(open_tracker())
        if first := project.recording.at_frame(part.start):
            checker.check(*first.pair)
        editor = stack.enter_context(closing(Editor(project, checker, open_tracker)))
        detectors.check(project.setup.paths)
        recorded = DetectionFile(detectors.detections).at if detectors.detections else None
        offered = Detectors(PageDetectors(detectors, device, threads), detectors.find, detectors.warm_spots, recorded)
        url = stack.enter_context(serve_review(editor, part, at, token, offered))
        with on_stop_signal(lambda number: None) as caught:
            print(checker.description, file=sys.stderr)
            print(f"review at {url}{'#TOKEN' if token else ''}, saved as {file}; Ctrl-C ends it", file=sys.stderr)
            if not token:
                _open_browser(url)
            while not caught:
                sleep(0.1)


def _given_setup(cameras: SourceOptions, alignment: Path | None, black_hot: bool) -> "Setup | None":
    from moetrack.runtime.alignment import Alignment
    from moetrack.runtime.review.setup import Setup
    from moetrack.runtime.sources.opening import are_cameras

    if not cameras.sources:
        if cameras.regions or cameras.tir_offset or alignment or black_hot:
            raise InputError("a saved review keeps its cameras' options; leave them out, or give --rgb and --tir too")
        return None
    if are_cameras(cameras.sources, cameras.regions, cameras.tir_offset, 0, math.inf):
        raise InputError("review is for recordings; follow cameras with `moetrack track --preview`")
    return Setup(
        {modality: Path(source) for modality, source in cameras.sources.items()},
        {modality: region.text for modality, region in cameras.regions.items()},
        cameras.tir_offset,
        Alignment.load(alignment) if alignment else None,
        black_hot,
    )


def _given_telemetry(geo: RecordedOptions, field_of_view: float | None) -> "TelemetrySetup | None":
    from moetrack.runtime.review.setup import TelemetrySetup
    from moetrack.runtime.telemetry.recorded import telemetry_file

    if geo.telemetry == "mavlink":
        raise InputError("review is for recordings; give --telemetry the flight's subtitles or a CSV file")
    if geo.telemetry is not None:
        return TelemetrySetup(telemetry_file(Path(geo.telemetry)), geo.keywords(field_of_view), geo.accuracy())
    if field_of_view is not None:
        raise InputError("--field-of-view needs --telemetry; give that too, or leave it out")
    return None


def _part_of(project: "Project", cameras: SourceOptions) -> range:
    end = math.inf if cameras.end is None else cameras.end
    part = range(project.frame_at(cameras.start), project.frame_at(end)) if 0 <= cameras.start < end else None
    if not part:
        raise InputError(
            f"no frame lies between --start and --end; the recording lasts {project.recording.duration:g} s"
        )
    return part


def _warn_once(stack: ExitStack) -> None:
    """A damaged or missing stretch is met again on every seek."""
    logger, said = logging.getLogger("moetrack"), set()

    def is_new(record: logging.LogRecord) -> bool:
        is_repeated = record.levelno == logging.WARNING and record.msg in said
        said.add(record.msg)
        return not is_repeated

    logger.addFilter(is_new)
    stack.callback(logger.removeFilter, is_new)


def _open_browser(url: str) -> None:
    """Without a desktop, Python would start a text browser in this terminal."""
    if sys.stderr.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        import webbrowser

        webbrowser.open(url)
