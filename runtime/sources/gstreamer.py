"""A GStreamer pipeline, run by gst-launch-1.0.

In a process of its own, a pipeline needs no particular OpenCV, can be killed when a driver hangs, cannot crash the
tracker, and prints nothing that we have not first cleared of passwords.
"""

import os
import re
import select
import shlex
import shutil
import socket
import struct
import subprocess
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from time import monotonic

import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.raw_video import FORMATS, RawLayout
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT

_LAUNCHER = "gst-launch-1.0"
_WAKE_SECONDS = 0.1
_SECRET = re.compile(r"(?:://|(?:pass|pw|token|key|secret)[\w-]*=)(.*)", re.IGNORECASE)


def read_pipeline(pipeline: str, closing_event: threading.Event) -> Generator[TimedPicture, None, None]:
    """`pipeline` is written as for gst-launch-1.0, without its sink. No shell sees it."""
    yield from run_pipeline(_words(pipeline), closing_event)


def run_pipeline(
    words: Sequence[str], closing_event: threading.Event, stdin: int = subprocess.DEVNULL
) -> Generator[TimedPicture, None, None]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            process = _launch(words, stdin, theirs.fileno())
        output = _OutputReader(process.stdout or ())
        try:
            yield from _receive(ours, output, closing_event)
        finally:
            ours.close()  # The sink fails, and the pipeline lets go of its camera in good order.
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
            with process:
                output.join()
    cause = without_secrets(output.error or "the pipeline gives no pictures", words)
    if cause.startswith("erroneous pipeline"):
        raise InputError(f"{cause}; write it as for {_LAUNCHER}, ending in raw video with no sink")
    raise ConnectionError(cause)


def without_secrets(message: str, words: Sequence[str]) -> str:
    """Masks piece by piece, since the parser may cut a password at its punctuation and quote one part."""
    phrases = re.sub(r"\0?=\0?", "=", "\0".join(words)).split("\0")  # "name = value" is one property too.
    secrets = " ".join(found[1] for phrase in phrases if (found := _SECRET.search(phrase)))
    pieces = set(re.findall(r"[^\W_]+", secrets))
    return re.sub(r"[^\W_]+", lambda piece: "***" if piece[0] in pieces else piece[0], message)


def _words(pipeline: str) -> list[str]:
    try:
        words = shlex.split(pipeline)
    except ValueError:
        raise InputError("its pipeline has an unclosed quote; close it") from None
    # rtspsrc would buffer 2 s. A latency that the user gives comes later, and wins.
    return [part for word in words for part in ((word, "latency=50") if word == "rtspsrc" else (word,))]


def _launch(words: Sequence[str], stdin: int, descriptor: int) -> "subprocess.Popen[str]":
    if not shutil.which(_LAUNCHER):
        raise InputError(f"{_LAUNCHER} is missing; run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good")
    sink = f"! videoconvert ! video/x-raw,format={{{','.join(FORMATS)}}} ! fdsink name=moetrack sync=false"
    return subprocess.Popen(
        [_LAUNCHER, "--verbose", "--no-fault", "--", *words, *sink.split(), f"fd={descriptor}"],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": ""},  # We read what it prints.
        pass_fds=[descriptor],
        restore_signals=False,  # SIGPIPE would kill it before it had released its camera.
        start_new_session=True,  # Ctrl-C is for us.
    )


class _OutputReader(threading.Thread):
    """Reads what the launcher prints, for the layout of its frames and for its first error."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(name="gstreamer", daemon=True)
        self.layout: RawLayout | None = None
        self.error: str | None = None
        self.settled = threading.Event()
        """There is a layout, or there never will be."""
        self._lines = lines
        self.start()

    def run(self) -> None:
        for line in self._lines:
            if ":moetrack.GstPad:sink: caps = video/x-raw" in line:
                self.layout = RawLayout.from_caps(line)
                self.settled.set()
            elif found := re.match(r"(?:WARNING: (?=erroneous)|ERROR: (?:from element \S*/)?)(.+)", line):
                self.error = self.error or found[1].rstrip(". ")
        self.settled.set()


def _receive(
    channel: socket.socket, output: _OutputReader, closing_event: threading.Event
) -> Generator[TimedPicture, None, None]:
    def wait(is_ready: Callable[[float], object], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not closing_event.is_set() and monotonic() < deadline:
            if is_ready(_WAKE_SECONDS):
                return True
        return False

    wait(output.settled.wait, OPEN_TIMEOUT)
    layout = output.layout
    # With the kernel's timeout, and not Python's, a whole frame comes in one call that leaves the GIL free.
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", int(SILENCE_TIMEOUT), 0))
    while layout and wait(lambda seconds: select.select([channel], [], [], seconds)[0], SILENCE_TIMEOUT):
        memory = np.empty(layout.frame_bytes, np.uint8)
        if channel.recv_into(memory.data, 0, socket.MSG_WAITALL) < memory.size or output.layout != layout:
            return
        yield layout.picture(memory), monotonic()
