"""The live preview, and the conversation with each open copy of its page.

A page asks for each frame once it has shown the last, so nothing queues up behind a slow viewer. Scaling and
compression happen on the viewer's own thread.
"""

import json
from concurrent.futures import TimeoutError as NoAnswer
from contextlib import AbstractContextManager
from time import monotonic, sleep
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError
from websockets.sync.server import ServerConnection

from moetrack.runtime.commands import Add, Command, Pause, Remove, RemoveAll, Select, SessionHandle
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Point
from moetrack.runtime.outputs.legend import box_colour, css
from moetrack.runtime.outputs.log import log_entry
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.station.panels import LEGEND, boxes_on, jpeg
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


class _Choice(BaseModel):
    do: Literal["select", "remove"]
    id: int


class _Pause(BaseModel):
    do: Literal["pause"]
    paused: bool


class _Stop(BaseModel):
    do: Literal["stop"]


_MESSAGE: TypeAdapter[_Drag | _Choice | _Pause | _Stop] = TypeAdapter(_Drag | _Choice | _Pause | _Stop)


def serve_preview(handle: SessionHandle, address: str, token: str | None) -> AbstractContextManager[str]:
    return serve_page("preview", lambda connection: Viewer(handle).attend(connection), address, token, "--preview-at")


class Viewer:
    """Answers "next" with a frame, and a command with a notice, which is empty if the command was carried out."""

    def __init__(self, handle: SessionHandle) -> None:
        self._handle = handle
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
        }

    def _panel(self, view: View, modality: Modality) -> dict[str, object]:
        picture = view.pictures.get(modality)
        shown = None if picture is None else jpeg(picture, _MAX_SIDE, self._gain)
        return {"picture": shown, "boxes": boxes_on(view, modality)}

    def _submit(self, message: str | bytes) -> str:
        try:
            self._handle.submit(self._command(message)).result(_ANSWER_SECONDS)
        except ValidationError:
            return "that is not a command; reload the page"
        except InputError as error:
            return str(error)
        except NoAnswer:
            return "the tracker has not answered yet"
        return ""

    def _command(self, text: str | bytes) -> Command:
        match message := _MESSAGE.validate_json(text):
            case _Drag():
                view = self._sent.get(message.frame)
                if not view or message.camera not in view.pictures:
                    raise InputError("that picture is gone; draw the box again")
                place, replaces = message.place, message.do == "replace"
                if len(place) == 2:
                    return Add(view, None, replaces, view.point_of(place, message.camera))
                return Add(view, view.box_of(place, message.camera), replaces)
            case _Choice():
                return Select(message.id) if message.do == "select" else Remove(message.id)
            case _Pause():
                return Pause(message.paused)
            case _Stop():
                return RemoveAll()
