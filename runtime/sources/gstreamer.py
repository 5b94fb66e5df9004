"""A GStreamer pipeline, run by gst-launch-1.0.

In a process of its own, a pipeline needs no particular OpenCV, can be killed when a driver hangs, cannot crash the
tracker, and prints nothing that we have not first cleared of passwords.
"""

import os
import re
import select
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from time import monotonic

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frame_channels import FrameChannel, open_channel
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.raw_video import FORMATS, RawLayout
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT

_LAUNCHER = "gst-launch-1.0"
_WAKE_SECONDS = 0.1
_SECRET = re.compile(r"(?:://|(?:pass|pw|token|key|secret)[\w-]*=)(.*)", re.IGNORECASE)


def read_pipeline(
    pipeline: str, closing_event: threading.Event, *, stdin: int = subprocess.DEVNULL, share_memory: bool = True
) -> Generator[TimedPicture, None, None]:
    """`pipeline` is written as for gst-launch-1.0, without its sink. No shell sees it."""
    words = _words(pipeline)
    with closing(open_channel(share_memory)) as channel:
        process = _launch(words, stdin, channel)
        output = _OutputReader(process.stdout or ())
        try:
            with suppress(OSError):  # The pipeline has ended, and what it printed says why.
                yield from _receive(channel, output, closing_event)
        finally:
            channel.hang_up(process)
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


def _launch(words: Sequence[str], stdin: int, channel: FrameChannel) -> "subprocess.Popen[str]":
    if not shutil.which(_LAUNCHER):
        raise InputError(f"{_LAUNCHER} is missing; run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good")
    sink = f"! videoconvert ! video/x-raw,format={{{','.join(FORMATS)}}} ! {channel.sink}"
    return subprocess.Popen(
        [*channel.wrapper, _LAUNCHER, "--verbose", "--no-fault", "--", *words, *sink.split()],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": ""},  # We read what it prints.
        pass_fds=channel.descriptors,
        restore_signals=False,  # SIGPIPE would kill it before it had released its camera.
        start_new_session=True,  # Ctrl-C is for us.
    )


class _OutputReader(threading.Thread):
    """Reads what the launcher prints, for the layout of its frames, their end, and its first error."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(name="gstreamer", daemon=True)
        self.layout: RawLayout | None = None
        self.error: str | None = None
        self.has_ended = False
        self.settled = threading.Event()
        """There is a layout, or there never will be."""
        self._lines = lines
        self.start()

    def run(self) -> None:
        for line in self._lines:
            if ":moetrack.GstPad:sink: caps = video/x-raw" in line:
                self.layout = RawLayout.from_caps(line)
                self.settled.set()
            elif ":moetrack: last-message = event" in line and "type: eos" in line:
                self.has_ended = True
            elif found := re.match(r"(?:WARNING: (?=erroneous)|ERROR: (?:from element \S*/)?)(.+)", line):
                self.error = self.error or found[1].rstrip(". ")
        self.settled.set()


def _receive(
    channel: FrameChannel, output: _OutputReader, closing_event: threading.Event
) -> Generator[TimedPicture, None, None]:
    def wait(is_ready: Callable[[float], object], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not closing_event.is_set() and monotonic() < deadline:
            has_ended = output.has_ended  # Read first, so that the last frame is not missed.
            if is_ready(_WAKE_SECONDS):
                return True
            if has_ended:
                break
        return False

    wait(output.settled.wait, OPEN_TIMEOUT)
    if (layout := output.layout) is None:
        return
    arrivals = channel.connect()
    while wait(lambda seconds: select.select([arrivals], [], [], seconds)[0], SILENCE_TIMEOUT):
        memory = channel.receive(layout.frame_bytes)
        if memory is None or output.layout != layout:
            return
        yield layout.picture(memory), monotonic()
