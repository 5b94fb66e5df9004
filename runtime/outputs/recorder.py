"""Every file of a run, each written on its own thread and pushed to the disk as it grows."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TextIO

from moetrack.runtime.claims import CHECKPOINT_SECONDS, Claim, is_stream
from moetrack.runtime.errors import writing
from moetrack.runtime.outputs.boxes import box_row
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.log import log_line
from moetrack.runtime.outputs.overlay import Overlay
from moetrack.runtime.outputs.spool import Spool
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.video import VideoWriter
from moetrack.runtime.outputs.view import View
from moetrack.runtime.sources.feed import Feed

_STEP_BACKLOG = 4096
"""Over two minutes at 30 frames a second. Steps hold no pictures."""
_VIEW_BACKLOG = 16


@contextmanager
def recording(
    destinations: Destinations,
    claim: Claim | None,
    feed: Feed,
    first: View,
    echo: TextIO | None = None,
    captions: Sequence[str] = (),
) -> Iterator[Callable[[View], None]]:
    """Empties the files, and yields a function that adds a frame to them. `echo` gets the boxes too."""
    with ExitStack() as stack:
        for path in destinations.paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not is_stream(path):
                path.write_bytes(b"")
        if claim:
            stack.enter_context(_checkpointing(claim))

        def lines(name: str, file: TextIO, line_of: Callable[[Step], str]) -> Spool[Step]:
            def write(step: Step) -> None:
                # A line at a time, so that even a killed process leaves whole rows, and `tail -f` keeps up.
                file.write(line_of(step))
                file.flush()

            return stack.enter_context(closing(Spool(name, write, _STEP_BACKLOG, live=feed.is_live)))

        texts = [lines("standard output", echo, _row)] if echo else []
        for name, line_of in ((destinations.boxes, _row), (destinations.log, log_line)):
            if name:
                file = name.open("w", encoding="ascii")
                stack.callback(writing(name)(file.close))
                texts.append(lines(str(name), file, line_of))
        video = None
        if destinations.video:
            overlay = Overlay(first, feed.length, captions)
            writer = VideoWriter(destinations.video, overlay, feed)
            stack.callback(writing(destinations.video)(writer.close))
            video = Spool(str(destinations.video), writer.write, _VIEW_BACKLOG, live=feed.is_live)
            stack.callback(video.close)

        def record(view: View) -> None:
            for text in texts:
                text.put(view.step)
            if video:
                video.put(view)

        yield record


def _row(step: Step) -> str:
    return box_row(step.box)


@contextmanager
def _checkpointing(claim: Claim) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        claim.checkpoint()
        while not done.wait(CHECKPOINT_SECONDS):
            claim.checkpoint()

    thread = threading.Thread(target=repeat, name="checkpoint", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        claim.checkpoint()
