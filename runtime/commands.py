"""What operators can ask of a session, and the handle through which their threads ask it."""

from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, Queue

from moetrack.runtime.detection.detector import Detector
from moetrack.runtime.geometry import Point
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box


@dataclass(frozen=True)
class Add:
    view: View
    """The frame that the box was drawn on. The target may have moved since."""
    box: Box | None
    replaces_selected: bool = False
    point: Point | None = None
    """The model finds the box around it. If it cannot be given points, `box` stands in, where there is one."""
    label: str | None = None


@dataclass(frozen=True)
class Remove:
    target: int | None = None
    """None is the selected target."""


@dataclass(frozen=True)
class RemoveAll:
    pass


@dataclass(frozen=True)
class Select:
    """The selected target is the one that MAVLink reports."""

    target: int


@dataclass(frozen=True)
class Pause:
    """Holds a recording on its current frame, or lets it go on. Cameras cannot be paused."""

    paused: bool


@dataclass(frozen=True)
class Detect:
    """Offer what this detector sees as candidates. A recording is looked at where it is, and pauses there."""

    detector: Detector | None
    """None goes back to the run's own, if it has one."""


Command = Add | Detect | Remove | RemoveAll | Select | Pause


class SessionHandle:
    """A command queue and the newest view, for any thread. The session never waits for those who hold it.

    It can be made before the session, so that a ground station is answered while the model loads.
    """

    def __init__(self) -> None:
        self.view: View | None = None
        # On Python 3.10, SimpleQueue can overlook a timeout and never return.
        self._commands: Queue[tuple[Command, Future[None]]] = Queue()

    def submit(self, command: Command) -> Future[None]:
        """The future fails with InputError if the session refuses."""
        done: Future[None] = Future()
        self._commands.put((command, done))
        return done

    def next_command(self, wait: float = 0) -> tuple[Command, Future[None]] | None:
        try:
            return self._commands.get(timeout=wait)
        except Empty:
            return None
