"""Serves the preview page, and talks to each open copy of it over a WebSocket, on a thread for each."""

import hmac
import logging
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, urlsplit
from weakref import WeakSet

from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.errors import InputError
from moetrack.runtime.station.viewer import Viewer

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3})(:\d+)?")
_LEAST_TOKEN = 16
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    # No other site may frame the page and steer the user's drags, and the page itself loads nothing from elsewhere.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
}


@contextmanager
def serve_preview(handle: SessionHandle, address: str, token: str | None) -> Iterator[str]:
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
            lambda connection: Viewer(handle).attend(connection),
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
