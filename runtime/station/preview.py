"""The live preview, and the conversation with each open copy of its page.

A page asks for each frame once it has shown the last, so nothing queues up behind a slow viewer. Scaling and
compression happen on the viewer's own thread.
"""

import json
from concurrent.futures import TimeoutError as NoAnswer
from contextlib import AbstractContextManager
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError
from websockets.sync.server import ServerConnection

from moetrack.runtime.commands import Add, Command, Detect, Pause, Remove, RemoveAll, Select, SessionHandle
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Point
from moetrack.runtime.outputs.legend import box_colour, css
from moetrack.runtime.outputs.log import log_entry
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.station.panels import LEGEND, boxes_on, candidate_entry, jpeg
from moetrack.runtime.station.searching import Asked, Find, OpenDetector, Pick, Search
from moetrack.runtime.station.server import serve_page
from moetrack.runtime.stream.gain import ThermalGain

_FRAME_SECONDS = 1 / 15
_MAX_SIDE = 960
_ANSWER_SECONDS = 10


class _Drag(BaseModel):
    do: Literal["add", "replace"]
    frame: int
    """The id of the frame that it was drawn on."""
    camera: Modality
    place: Box | Point
    """Normalised."""


class _Pick(Pick):
    replaces: bool = False
    """The first takes the place of the selected target."""


class _Choice(BaseModel):
    do: Literal["select", "remove"]
    id: int


class _Pause(BaseModel):
    do: Literal["pause"]
    paused: bool


class _Plain(BaseModel):
    do: Literal["stop", "clear"]


_Message = _Drag | Find | _Pick | _Choice | _Pause | _Plain
_MESSAGE: TypeAdapter[_Message] = TypeAdapter(_Message)


@dataclass
class _Detecting:
    """Shared by the copies of the page, since the session has one detector."""

    open: OpenDetector | None
    asked: Asked = None


def serve_preview(
    handle: SessionHandle, address: str, token: str | None, open_detector: OpenDetector | None = None
) -> AbstractContextManager[str]:
    """Without `open_detector`, the page shows only the candidates of the run's own detector."""
    shared = _Detecting(open_detector)
    return serve_page("preview", lambda page: Viewer(handle, shared).attend(page), address, token, "--preview-at")


class Viewer:
    """Answers "next" with a frame, and a command with a notice, which is empty if the command was carried out."""

    def __init__(self, handle: SessionHandle, detecting: _Detecting) -> None:
        self._handle, self._detecting = handle, detecting
        self._search: Search[None] = Search()
        self._sent: dict[int, View] = {}
        """The last two, by id: one may have been on its way when a drag began on the one before."""
        self._due = 0.0
        self._gain = ThermalGain()

    def attend(self, connection: ServerConnection) -> None:
        for message in connection:
            connection.send(json.dumps(self._frame() if message == "next" else {"notice": self._submit(message)}))

    def _frame(self) -> dict[str, object]:
        sleep(max(self._due - monotonic(), 0))
        self._due = monotonic() + _FRAME_SECONDS
        view, last = self._handle.view, max(self._sent, default=0)
        if view is None:
            return {}
        self._sent.pop(last - 1, None)
        self._sent[last + 1] = view
        return {
            "id": last + 1,
            "step": log_entry(view.step),
            "paused": None if view.stream.is_live else view.is_paused,
            "panels": {name: self._panel(view, name) for name in view.stream.modalities},
            "colours": {number: css(box_colour(view.step, number)) for number in view.step.targets},
            "legend": LEGEND,
            "candidates": [candidate_entry(rank, one.score) for rank, one in enumerate(view.step.candidates)],
            "is_searching": self._search.is_running,
            "asked": self._detecting.asked,
            "news": self._search.take_news(),
        }

    def _panel(self, view: View, modality: Modality) -> dict[str, object]:
        picture = view.pictures.get(modality)
        shown = None if picture is None else jpeg(picture, _MAX_SIDE, self._gain)
        return {"picture": shown, "boxes": boxes_on(view, modality)}

    def _submit(self, message: str | bytes) -> str:
        try:
            for done in [*map(self._handle.submit, self._commands(_MESSAGE.validate_json(message)))]:
                done.result(_ANSWER_SECONDS)
        except ValidationError:
            return "that is not a command; reload the page"
        except InputError as error:
            return str(error)
        except NoAnswer:
            return "the tracker has not answered yet"
        return ""

    def _commands(self, message: _Message) -> list[Command]:
        match message:
            case _Drag():
                view = self._sent.get(message.frame)
                if not view or message.camera not in view.pictures:
                    raise InputError("that picture is gone; draw the box again")
                place, replaces = message.place, message.do == "replace"
                if len(place) == 2:
                    return [Add(view, None, replaces, view.point_of(place, message.camera))]
                return [Add(view, view.box_of(place, message.camera), replaces)]
            case Find():
                self._search.start(lambda: self._look_for(message.words))
                return []
            case _Pick():
                view = self._sent.get(message.frame)
                offered = enumerate(view.step.candidates if view else ())
                if not (chosen := [one for rank, one in offered if message.candidate in (None, ~rank)]) or not view:
                    raise InputError("that candidate is gone; click it again")
                return [Add(view, one.box, message.replaces and one is chosen[0], label=one.label) for one in chosen]
            case _Choice():
                return [Select(message.id) if message.do == "select" else Remove(message.id)]
            case _Pause():
                return [Pause(message.paused)]
            case _Plain(do="clear"):
                self._detecting.asked = None
                return [Detect(None)]
            case _Plain():
                return [RemoveAll()]

    def _look_for(self, words: str | None) -> tuple[None, str]:
        if not self._detecting.open:
            raise InputError("this run has no detectors to choose from")
        detector = self._detecting.open(words)
        self._handle.submit(Detect(detector)).result()
        self._detecting.asked = "warm spots" if words is None else "words"
        return None, f"looking for {'warm spots' if words is None else f'“{words}”'}; click a candidate to track it"
