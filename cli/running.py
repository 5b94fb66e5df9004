"""The loop behind `track` and `demo`, which drives a session from a feed."""

import sys
from collections.abc import Sequence
from contextlib import closing

import typer

from moetrack.cli.printing import progress_bar
from moetrack.cli.signals import on_stop_signal
from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.detection.setup import DetectorSetup
from moetrack.runtime.geometry import Point
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.summary import Summary, Tally
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.result import Box
from moetrack.runtime.session import Session, Sink, Stage
from moetrack.runtime.sources.feed import Feed
from moetrack.runtime.telemetry.source import Telemetry


def run_session(
    tracker: MultiTracker,
    feed: Feed,
    boxes: Sequence[Box | Point],
    sinks: Sequence[Sink],
    handle: SessionHandle | None = None,
    *,
    locate: Stage | None = None,
    detecting: DetectorSetup | None = None,
    telemetry: Telemetry | None = None,
    show_progress: bool = True,
) -> Summary:
    """Track to the end of the feed, or until a signal, which takes effect between two frames."""
    print(tracker.description, file=sys.stderr)
    stream, tally = StreamInfo(feed.modalities, feed.fps, feed.length, feed.is_live, feed.goes_on_after), Tally()
    with progress_bar("Tracking", feed.length, shown=show_progress and not feed.is_live) as advance:
        session = Session(
            tracker, stream, [*sinks, tally, lambda view: advance()], boxes, handle, locate, detecting, telemetry
        )
        with on_stop_signal(lambda number: session.stop()) as caught, closing(feed.captures):
            for capture in feed.captures:
                session.process(capture)
                if session.is_stopped:
                    break
    if caught and not feed.is_live:  # Cameras have no other end, but a recording is left unfinished.
        raise typer.Exit(128 + caught[0])
    return tally.summary(tracker.description)
