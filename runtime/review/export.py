"""Writes a review's tracks for other tools. An export appears whole or not at all."""

import math
from collections.abc import Callable
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import claimed, is_stream
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.destinations import check_outputs
from moetrack.runtime.outputs.formats import BoxFormat, ExportFormat
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.maps import GEOJSON, KML, POINT_SECONDS, MapFormat, MapWriter
from moetrack.runtime.outputs.overlay import Overlay
from moetrack.runtime.outputs.tracks import track_writer
from moetrack.runtime.outputs.video import VideoWriter
from moetrack.runtime.review.dataset import write_dataset
from moetrack.runtime.review.project import Project

Progress = Callable[[float], None]
"""Is told the share that is done. It may raise, to end the export."""


def export(
    project: Project,
    path: Path,
    form: ExportFormat,
    frames: range,
    progress: Progress = lambda share: None,
    *,
    overwrite: bool = False,
) -> None:
    telemetry = [project.setup.telemetry.path] if project.setup.telemetry else []
    check_outputs([path], [project.path, *project.setup.paths.values(), *telemetry])
    tracked = _tracked_part(project, frames)
    if form == "dataset":
        if path.is_file() or any(path.glob("*")):
            raise InputError(f"{path} already holds something; give a new or empty folder for the data set")
        with staged(path) as draft:
            write_dataset(project, draft, tracked, progress)
        return
    if is_stream(path):
        raise InputError(f"{path} is not a file; give the name of a file to write")
    with claimed([path], "review", overwrite=overwrite), staged(path) as draft:
        if form == "video":
            _write_video(project, draft, tracked, progress)
        elif form == "geojson" or form == "kml":
            _write_map(project, draft, GEOJSON if form == "geojson" else KML, frames, progress)
        else:
            _write_text(project, draft, form, frames, progress)


def _tracked_part(project: Project, frames: range) -> range:
    store = project.store
    ends = [row.frame for track in store.labels() for way in (1, -1) if (row := store.first_any(track, frames[::way]))]
    if not ends:
        raise InputError("there are no tracks to export; drag a box around a target first")
    return range(min(ends), max(ends) + 1)


def _write_text(project: Project, path: Path, form: BoxFormat, frames: range, progress: Progress) -> None:
    labels, first = project.store.labels(), project.recording.at_frame(frames[0])
    assert first
    form = "mot" if form == "boxes" and len(labels) > 1 else form
    positions, steps = project.positions if form == "csv" else None, project.steps(frames)
    with (
        closing(LineFile(path)) as file,
        track_writer(file, form, project.view(first), labels=labels, has_positions=bool(positions)) as write,
    ):
        for done, step in enumerate(positions.along(steps) if positions else steps):
            write(step)
            progress(done / len(frames))


def _write_map(project: Project, path: Path, form: MapFormat, frames: range, progress: Progress) -> None:
    if not (positions := project.positions):
        raise InputError("a map needs the flight's telemetry; give --telemetry")
    flight = positions.flight(frames[:: math.ceil(POINT_SECONDS * project.recording.fps)])
    with closing(MapWriter(path, form)) as writer:
        for step in chain(flight, positions.flight(frames[-1:])):
            writer.write(step)
        for done, step in enumerate(positions.along(project.steps(frames))):
            writer.write(step)
            progress(done / len(frames))


def _write_video(project: Project, path: Path, frames: range, progress: Progress) -> None:
    with closing(project.recording.from_frame(frames[0])) as captures:
        first = project.view(next(captures), len(frames))
        with closing(VideoWriter(path, Overlay(first), first.stream)) as video:
            video.write(first)
            for done, capture in enumerate(islice(captures, len(frames) - 1), 1):
                video.write(project.view(capture))
                progress(done / len(frames))
