"""A GStreamer pipeline, run by gst-launch-1.0.

In a process of its own, a pipeline needs no particular OpenCV, can be killed when a driver hangs, cannot crash the
tracker, and prints nothing that we have not first cleared of passwords.
"""

import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture, TimedPicture
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT

_LAUNCHER = "gst-launch-1.0"
_FORMATS = {"BGRx": ("u1", 4), "BGR": ("u1", 3), "GRAY8": ("u1", 1), "GRAY16_LE": ("<u2", 1)}
"""The sample type and the channels of what the tracker reads in place."""
_SECRET = re.compile(r"(?:://|(?:pass|pw|token|key|secret)[\w-]*=)(.*)", re.IGNORECASE)


def read_pipeline(pipeline: str) -> Generator[TimedPicture, None, None]:
    """`pipeline` is written as for gst-launch-1.0, without its sink. No shell sees it."""
    words = _words(pipeline)
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            process = _launch(words, theirs.fileno())
        commentary = _Commentary(process.stdout or ())
        try:
            yield from _receive(ours, commentary)
        finally:
            ours.close()  # The sink fails, and the pipeline lets go of its camera in good order.
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
            with process:
                commentary.join()
    cause = without_secrets(commentary.complaint or "the pipeline gives no pictures", words)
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


def _launch(words: Sequence[str], descriptor: int) -> "subprocess.Popen[str]":
    if not shutil.which(_LAUNCHER):
        raise InputError(f"{_LAUNCHER} is missing; run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good")
    sink = f"! videoconvert ! video/x-raw,format={{{','.join(_FORMATS)}}} ! fdsink name=moetrack sync=false"
    return subprocess.Popen(
        [_LAUNCHER, "--verbose", "--no-fault", "--", *words, *sink.split(), f"fd={descriptor}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": ""},  # We read what it prints.
        pass_fds=[descriptor],
        restore_signals=False,  # SIGPIPE would kill it before it had released its camera.
        start_new_session=True,  # Ctrl-C is for us.
    )


@dataclass(frozen=True)
class _Layout:
    format: str
    width: int
    height: int

    def allocate(self) -> tuple[Picture, Picture]:
        """A frame's memory, whose rows GStreamer pads to 4 bytes, and the picture within it."""
        sample, channels = _FORMATS[self.format]
        row = self.width * channels * np.dtype(sample).itemsize
        memory = np.empty((self.height, row + -row % 4), np.uint8)
        samples = memory.view(sample)[:, : self.width * channels]
        return memory, samples if channels == 1 else samples.reshape(self.height, self.width, channels)[..., :3]


class _Commentary(threading.Thread):
    """Reads what the launcher prints, for the layout of its frames and for its first complaint."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(name="gstreamer", daemon=True)
        self.layout: _Layout | None = None
        self.complaint: str | None = None
        self.settled = threading.Event()
        """There is a layout, or there never will be."""
        self._lines = lines
        self.start()

    def run(self) -> None:
        for line in self._lines:
            if ":moetrack.GstPad:sink: caps = video/x-raw" in line:
                caps = dict(re.findall(r" ([\w-]+)=\(\w+\)(\w+)", line))
                self.layout = _Layout(caps["format"], int(caps["width"]), int(caps["height"]))
                self.settled.set()
            elif found := re.match(r"(?:WARNING: (?=erroneous)|ERROR: (?:from element \S*/)?)(.+)", line):
                self.complaint = self.complaint or found[1].rstrip(". ")
        self.settled.set()


def _receive(channel: socket.socket, commentary: _Commentary) -> Generator[TimedPicture, None, None]:
    commentary.settled.wait(OPEN_TIMEOUT)
    layout = commentary.layout
    # With the kernel's timeout, and not Python's, a whole frame comes in one call that leaves the GIL free.
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", int(SILENCE_TIMEOUT), 0))
    with suppress(BlockingIOError):
        while layout:
            memory, picture = layout.allocate()
            if channel.recv_into(memory.data, 0, socket.MSG_WAITALL) < memory.size or commentary.layout != layout:
                return
            yield picture, monotonic()
