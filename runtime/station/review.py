"""The conversation with each open copy of the review page. Every message gets one answer, in order."""

import json
import math
from contextlib import AbstractContextManager, closing, nullcontext

from pydantic import ValidationError
from websockets.sync.server import ServerConnection

from moetrack.runtime.errors import InputError, MoETrackError
from moetrack.runtime.outputs.legend import css, target_colour
from moetrack.runtime.outputs.log import log_entry
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.review.editor import MAX_LABEL, Editor
from moetrack.runtime.review.plan import Plan
from moetrack.runtime.review.reader import FrameReader
from moetrack.runtime.review.timeline import Strip, doubts_of, strip_of
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.station import review_messages as asked
from moetrack.runtime.station.panels import LEGEND, boxes_on, jpeg
from moetrack.runtime.station.review_candidates import Candidates, Detectors
from moetrack.runtime.station.searching import Find
from moetrack.runtime.station.server import serve_page
from moetrack.runtime.stream.gain import ThermalGain

_QUALITY = 88
_BACKDROP_SIDE = 480
"""Behind a zoomed window, the whole picture shows only while it is being moved."""

Answer = dict[str, object]


def serve_review(
    editor: Editor, part: range, address: str, token: str | None, detectors: Detectors
) -> AbstractContextManager[str]:
    """The page opens on the frames in `part`."""
    return serve_page("review", lambda page: Reviewer(editor, part, detectors).attend(page), address, token, "--at")


class Reviewer:
    def __init__(self, editor: Editor, part: range, detectors: Detectors) -> None:
        self._editor, self._project, self._store, self._part = editor, editor.project, editor.project.store, part
        self._reader = FrameReader(editor.project.recording)
        self._plan = self._project.positions and Plan(self._project, self._project.positions)
        self._candidates, self._first_words = Candidates(detectors, editor.checker), detectors.words
        self._news_seen = len(editor.news)
        self._strips: dict[tuple[int, int, range, int], Strip] = {}

    def attend(self, connection: ServerConnection) -> None:
        with closing(self._reader):
            for text in connection:
                try:
                    answer = self._answer(asked.MESSAGE.validate_json(text))
                except ValidationError:
                    answer = {"refusal": "that is not a command; reload the page"}
                except MoETrackError as error:
                    answer = {"refusal": str(error)}
                connection.send(json.dumps(answer))

    def _answer(self, message: asked.Message) -> Answer:
        """An edit's answer may name the frame and the track that the page should go to."""
        editor = self._editor
        if getattr(message, "frame", 0) >= self._project.length:
            raise InputError(f"the recording has {self._project.length} frames; reload the page")
        match message:
            case asked.Plain(do="open"):
                return self._opening()
            case asked.Show():
                with nullcontext() if message.is_playing else editor.runner.held():
                    return self._frame(message)
            case asked.Plain(do="plan"):
                return {"tracks": self._plan and self._plan.tracks()}
            case asked.Status():
                return self._status(range(self._project.length)[message.start : message.stop], message.width)
            case asked.Draw():
                return {"track": self._draw(message)}
            case Find():
                self._candidates.find(self._project.view(self._reader.at(message.frame)), message.words)
            case asked.Pick():
                return {"track": self._pick(message)}
            case asked.Plain(do="clear"):
                self._candidates.clear()
            case asked.Follow(do="doubt"):
                return self._next_doubt(message)
            case asked.Follow():
                editor.follow(self._tracks(message.track), message.frame, message.direction)
            case asked.Trim():
                editor.trim(message.track, message.frame, message.direction)
            case asked.Name():
                editor.name(message.track, message.label)
            case asked.Delete():
                editor.remove(message.track)
            case asked.Export():
                editor.start_export(message.format)
            case asked.Plain(do="stop"):
                editor.stop()
            case asked.Plain():
                edit = editor.undo() if message.do == "undo" else editor.redo()
                return {"track": edit.track, "frame": edit.frame, "news": f"{message.do}: {edit.action}"}
        return {}

    def _opening(self) -> Answer:
        """The page goes to where the last edit was made, if that is within its part."""
        edits = filter(None, map(self._store.edit, range(self._store.head, 0, -1)))
        frames = (edit.frame for edit in edits if edit.frame is not None)
        return {
            "frame": next((frame for frame in frames if frame in self._part), self._part.start),
            "flight": self._plan and self._plan.flight,
            "name": self._project.path.name,
            "length": self._project.length,
            "fps": self._project.recording.fps,
            "part": [self._part.start, self._part.stop],
            "cameras": self._project.recording.modalities,
            "coincide": self._project.setup.alignment is None,
            "legend": LEGEND,
            "max_label": MAX_LABEL,
            "words": self._first_words,
        }

    def _frame(self, message: asked.Show) -> Answer:
        quick = self._reader.quick_frame(message.frame) if message.slack or message.may_preview else message.frame
        will_do = message.frame - quick <= message.slack
        view = self._project.view(self._reader.at(quick if will_do or message.may_preview else message.frame))
        view, candidates = self._candidates.shown_on(view)
        panels = {
            name: _panel(view, name, message.sides.get(name), message.windows.get(name))
            for name in view.stream.modalities
        }
        return {
            "step": log_entry(view.step),
            "is_preview": message.may_preview and not will_do,
            "panels": panels,
            "candidates": candidates,
            "asked": self._candidates.asked,
            "plan": self._plan and self._plan.at(view.step, message.selected),
        }

    def _status(self, frames: range, width: int) -> Answer:
        store, export, news = self._store, self._editor.export, self._editor.news[self._news_seen :]
        self._news_seen += len(news)
        remaining, labels = self._editor.runner.remaining(), store.labels()
        keys = [(track, store.revisions[track], frames, width) for track in labels]
        self._strips = {key: self._strips.get(key) or strip_of(store, key[0], frames, width) for key in keys}
        tracks = [
            {
                "id": track,
                "label": label,
                "colour": css(target_colour(track)),
                "revision": key[1],
                "remaining": [[left[0], left[-1]] for one, left in remaining if one == track],
                **self._strips[key]._asdict(),
            }
            for key, (track, label) in zip(keys, labels.items(), strict=True)
        ]
        undo, redo = (edit and edit.action for edit in (store.edit(store.head), store.edit(store.head + 1)))
        exported = export.share if export and export.is_running else None
        search = self._candidates.search
        return {
            "tracks": tracks,
            "undo": undo,
            "redo": redo,
            "exported": exported,
            "is_searching": search.is_running,
            "news": " · ".join(filter(None, [*news, search.take_news()])),
        }

    def _draw(self, message: asked.Draw) -> int:
        capture = self._reader.at(message.frame)
        view = self._project.view(capture)
        if message.camera not in view.pictures:
            raise InputError("that camera has no picture here; draw on the other")
        place = message.place
        if len(place) == 2:
            box = self._editor.checker.box_at(*view.pair, view.point_of(place, message.camera))
        else:
            box = view.box_of(place, message.camera)
        return self._editor.draw(capture, box, message.track)

    def _pick(self, message: asked.Pick) -> int:
        capture = self._reader.at(message.frame)
        chosen = self._candidates.chosen(self._project.view(capture), message.candidate)
        if message.track is None:
            return self._editor.add(capture, chosen)
        return self._editor.draw(capture, chosen[0].box, message.track)

    def _next_doubt(self, message: asked.Follow) -> Answer:
        ahead = [
            (distance, track)
            for track in self._tracks(message.track)
            for frame in doubts_of(self._store, track)
            if (distance := (frame - message.frame) * message.direction) > 0
        ]
        if not ahead:
            return {"news": f"no doubtful moment {'after' if message.direction > 0 else 'before'} this one"}
        distance, track = min(ahead)
        return {"track": track, "frame": message.frame + distance * message.direction}

    def _tracks(self, track: int | None) -> list[int]:
        return list(self._store.labels()) if track is None else [track]


def _panel(view: View, modality: Modality, side: int | None, window: Box | None) -> Answer:
    picture = view.pictures.get(modality)
    panel: Answer = {"boxes": boxes_on(view, modality), "size": view.size(modality), "is_away": picture is None}
    if picture is None or side is None:
        return panel
    if window:
        detail, panel["window"] = _cropped(picture, window)
        panel["detail"] = jpeg(detail, side, ThermalGain(), _QUALITY)
    return panel | {"picture": jpeg(picture, _BACKDROP_SIDE if window else side, ThermalGain(), _QUALITY)}


def _cropped(picture: Decoded, window: Box) -> tuple[Decoded, Box]:
    """Widened to even pixels, where subsampled colours begin. Returns the window that this really is."""
    (x, y, w, h), (height, width) = window, picture.shape[:2]
    (left, right), (top, bottom) = _span(x, w, width), _span(y, h, height)
    return picture[top:bottom, left:right], (
        left / width,
        top / height,
        (right - left) / width,
        (bottom - top) / height,
    )


def _span(start: float, length: float, pixels: int) -> tuple[int, int]:
    first = 2 * int(min(max(start * pixels, 0), max(pixels - 16, 0)) / 2)
    return first, min(max(2 * math.ceil(min(start + length, 1) * pixels / 2), first + 16), pixels)
