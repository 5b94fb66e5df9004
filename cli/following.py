"""The loop behind `track` and `demo`: pictures in, each frame's outcome out to every file that was asked for."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from time import perf_counter
from typing import TextIO

import typer

from moetrack.cli.printing import progress_bar
from moetrack.runtime.claims import Claim
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.recorder import recording
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.summary import Summary, Tally
from moetrack.runtime.station.follower import Follower

_STOPS = (signal.SIGINT, signal.SIGTERM)


def follow(
    follower: Follower,
    destinations: Destinations,
    *,
    claim: Claim | None = None,
    echo: TextIO | None = None,
    captions: Sequence[str] = (),
    on_step: Callable[[Step], None] = lambda step: None,
) -> Summary:
    """Track to the end of the feed. Whatever stops it, the files hold the frames so far. `echo` gets the boxes too."""
    feed, description = follower.feed, follower.tracker.description
    print(description, file=sys.stderr)
    tally, record, started = Tally(), None, perf_counter()
    with _catching_stops() as caught, closing(feed.captures), ExitStack() as stack:
        advance = stack.enter_context(progress_bar("Tracking", feed.length, shown=not (echo or feed.is_live)))
        for view in follower.views(stopped=lambda: bool(caught)):
            if record is None:  # The tracker accepts the first box and pictures before any file is emptied.
                started = perf_counter()
                record = stack.enter_context(recording(destinations, claim, feed, view, echo, captions))
            record(view)
            tally.add(view.step)
            on_step(view.step)
            advance()
    if caught and not feed.is_live:  # Cameras have no other end, but a recording is left unfinished.
        raise typer.Exit(128 + caught[0])
    return tally.summary(description, perf_counter() - started)


@contextmanager
def _catching_stops() -> Iterator[list[int]]:
    """Notes the first signal, so that the loop can stop between two frames. A second one kills."""
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        caught.append(number)
        for stop in _STOPS:
            signal.signal(stop, signal.SIG_DFL)

    previous = {stop: signal.signal(stop, note) for stop in _STOPS}
    try:
        yield caught
    finally:
        for stop, handler in previous.items():
            signal.signal(stop, handler)
