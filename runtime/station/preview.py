"""Serves the preview page, and talks to each open copy of it over a WebSocket.

A page asks for each frame once it has shown the last, so nothing queues up behind a slow viewer. Each viewer has a
thread, which does its scaling and compression.
"""

import base64
import hmac
import json
import logging
import re
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import TimeoutError as NoAnswer
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files
from time import monotonic, sleep
from typing import Any
from urllib.parse import parse_qs, urlsplit
from weakref import WeakSet

import cv2
from pydantic import BaseModel, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from moetrack.runtime.errors import InputError
from moetrack.runtime.gain import ThermalGain
from moetrack.runtime.outputs.legend import EXPERT_COLOURS, EXPERT_NAMES, css
from moetrack.runtime.outputs.log import log_entry
from moetrack.runtime.outputs.view import View, displayed
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.station.desk import Desk

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3})(:\d+)?")
_LEAST_TOKEN = 16
_FRAME_SECONDS = 1 / 15
_MAX_SIDE = 960
_ANSWER_SECONDS = 10
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    # No other site may frame the page and steer the user's drags, and the page itself loads nothing from elsewhere.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
}
_LEGEND = {expert: {"name": name, "colour": css(EXPERT_COLOURS[expert])} for expert, name in EXPERT_NAMES.items()}


@contextmanager
def serve_preview(desk: Desk, address: str, token: str | None) -> Iterator[str]:
    """Listens on `address`, which is [HOST:]PORT, and yields the page's URL. Port 0 takes any that is free."""
    found = re.fullmatch(r"(?:([\w.-]+):)?(\d{1,5})", address)
    if not found or int(found[2]) >= 1 << 16:
        raise InputError(f"the preview cannot listen on {address!r}; give PORT or HOST:PORT, as in 0.0.0.0:8765")
    host = found[1] or "127.0.0.1"
    if (token or not _LOOPBACK.fullmatch(host)) and len(token or "") < _LEAST_TOKEN:
        raise InputError(
            f"a preview on {host} needs a token of at least {_LEAST_TOKEN} characters; set MOETRACK_PREVIEW_TOKEN, "
            "for example to the output of `openssl rand -hex 16`"
        )
    silent = logging.Logger("preview", logging.CRITICAL)  # It would report every stray connection, with a traceback.
    sockets: WeakSet[socket.socket] = WeakSet()
    lock = threading.Lock()

    class Connection(ServerConnection):
        def handshake(self, *arguments: Any, **options: Any) -> None:
            with lock:
                sockets.add(self.socket)
            super().handshake(*arguments, **options)

    try:
        server = serve(
            lambda connection: _Viewer(desk).attend(connection),
            host,
            int(found[2]),
            process_request=lambda connection, request: _admit(connection, request, token),
            create_connection=Connection,
            compression=None,
            max_size=1024,
            close_timeout=1,
            logger=silent,
        )
    except OSError as error:
        raise InputError(f"the preview cannot listen on {address} ({error.strerror}); change --preview-at") from None
    with server:
        threading.Thread(target=server.serve_forever, name="preview", daemon=True).start()
        try:
            yield f"http://{host}:{server.socket.getsockname()[1]}/"
        finally:  # Closing politely would wait for ever on a viewer that has stopped reading.
            with lock:
                for viewer in sockets:
                    with suppress(OSError):
                        viewer.shutdown(socket.SHUT_RDWR)


def _admit(connection: ServerConnection, request: Request, token: str | None) -> Response | None:
    """The page holds no secret and is given to anyone. None lets a WebSocket through."""
    url, host = urlsplit(request.path), request.headers.get("Host", "")
    if url.path == "/":
        response = connection.respond(HTTPStatus.OK, files(__package__).joinpath("preview.html").read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update(_HEADERS)
        return response
    if url.path != "/socket":
        return connection.respond(HTTPStatus.NOT_FOUND, "There is only /.\n")
    if token:
        is_allowed = hmac.compare_digest(parse_qs(url.query).get("token", [""])[0].encode(), token.encode())
    else:  # Another site can point its own name at loopback, and then passes for our origin.
        is_allowed = bool(_LOOPBACK.fullmatch(host))
    if is_allowed and request.headers.get("Origin") in (f"http://{host}", f"https://{host}"):
        return None
    return connection.respond(HTTPStatus.FORBIDDEN, "Wrong token or origin.\n")


class _Drag(BaseModel):
    id: int
    """Of the frame that it was drawn on."""
    camera: Modality
    share: Box


class _Viewer:
    """Answers "next" with a frame, and "stop" or a drag with a notice."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._sent: dict[int, View] = {}
        """The last two, by id: one may have been on its way when a drag began on the one before."""
        self._due = 0.0
        self._gain = ThermalGain()

    def attend(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            for message in connection:
                connection.send(json.dumps(self._frame() if message == "next" else {"notice": self._order(message)}))

    def _frame(self) -> dict[str, object]:
        sleep(max(self._due - monotonic(), 0))
        self._due = monotonic() + _FRAME_SECONDS
        view, last = self._desk.view, max(self._sent, default=0)
        if view is None:
            return {}
        self._sent.pop(last - 1, None)
        self._sent[last + 1] = view
        panels = {name: {"picture": self._jpeg(view, name), "share": view.share(name)} for name in view.modalities}
        return {"id": last + 1, "step": log_entry(view.step), "panels": panels, "legend": _LEGEND}

    def _jpeg(self, view: View, modality: Modality) -> str | None:
        picture = view.pictures.get(modality)
        if picture is None:
            return None
        height, width = picture.shape[:2]
        zoom = min(1, _MAX_SIDE / max(width, height))
        picture = displayed(picture, (max(round(zoom * width), 1), max(round(zoom * height), 1)), self._gain)
        data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
        return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()

    def _order(self, message: str | bytes) -> str:
        """What to tell the operator: nothing, if it was done."""
        try:
            if message == "stop":
                done = self._desk.stop()
            else:
                drag = _Drag.model_validate_json(message)
                view = self._sent.get(drag.id)
                if not view or drag.camera not in view.pictures:
                    return "that picture is gone; draw the box again"
                done = self._desk.start(view, drag.share, drag.camera)
            done.result(_ANSWER_SECONDS)
        except ValidationError:
            return "that is not an order; reload the page"
        except InputError as error:
            return str(error)
        except NoAnswer:
            return "the tracker has not answered yet"
        return ""
