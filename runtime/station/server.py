"""Serves a page, and talks to each open copy of it over a WebSocket, on a thread for each."""

import hmac
import logging
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qs, urlsplit
from weakref import WeakSet

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from moetrack.runtime.errors import InputError

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3})(:\d+)?")
_LEAST_TOKEN = 16
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# No other site may frame the page and steer the user's drags, and the page itself loads nothing from elsewhere.
_POLICY = "default-src 'self' data:; frame-ancestors 'none'"


@contextmanager
def serve_page(
    page: str, attend: Callable[[ServerConnection], None], address: str, token: str | None, option: str
) -> Iterator[str]:
    """Listens on `address`, which is [HOST:]PORT and was given as `option`, and yields the page's URL.

    Port 0 takes any that is free.
    """
    found = re.fullmatch(r"(?:([\w.-]+):)?(\d{1,5})", address)
    if not found or int(found[2]) >= 1 << 16:
        raise InputError(f"the {page} cannot listen on {address!r}; give PORT or HOST:PORT, as in 0.0.0.0:8765")
    host = found[1] or "127.0.0.1"
    if (token or not _LOOPBACK.fullmatch(host)) and len(token or "") < _LEAST_TOKEN:
        raise InputError(
            f"a {page} on {host} needs a token of at least {_LEAST_TOKEN} characters; set MOETRACK_PREVIEW_TOKEN, "
            "for example to the output of `openssl rand -hex 16`"
        )
    silent = logging.Logger(page, logging.CRITICAL)  # It would report every stray connection, with a traceback.
    sockets: WeakSet[socket.socket] = WeakSet()
    lock = threading.Lock()

    class Connection(ServerConnection):
        def handshake(self, *arguments: Any, **options: Any) -> None:
            with lock:
                sockets.add(self.socket)
            super().handshake(*arguments, **options)

    def converse(connection: ServerConnection) -> None:
        try:
            attend(connection)
        except ConnectionClosed:
            pass
        except Exception:
            logging.getLogger("moetrack").exception("the %s has failed", page)

    try:
        server = serve(
            converse,
            host,
            int(found[2]),
            process_request=lambda connection, request: _admit(connection, request, page, token),
            create_connection=Connection,
            compression=None,
            max_size=1024,
            close_timeout=1,
            logger=silent,
        )
    except OSError as error:
        raise InputError(f"the {page} cannot listen on {address} ({error.strerror}); change {option}") from None
    with server:
        threading.Thread(target=server.serve_forever, name=page, daemon=True).start()
        try:
            yield f"http://{host}:{server.socket.getsockname()[1]}/"
        finally:  # Closing politely would wait for ever on a viewer that has stopped reading.
            with lock:
                for viewer in sockets:
                    with suppress(OSError):
                        viewer.shutdown(socket.SHUT_RDWR)


def _admit(connection: ServerConnection, request: Request, page: str, token: str | None) -> Response | None:
    """The page holds no secret and is given to anyone. None lets a WebSocket through."""
    url, host = urlsplit(request.path), request.headers.get("Host", "")
    parts = {f"/{file.name}": file for file in (files(__package__) / "pages").iterdir()}
    file = parts.get(f"/{page}.html" if url.path == "/" else url.path)
    if file and (kind := _TYPES.get(PurePath(file.name).suffix)):
        response = connection.respond(HTTPStatus.OK, file.read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": _POLICY})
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
