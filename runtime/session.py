"""One run of a tracker: frames and commands go in, and each frame's view goes out to the sinks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from time import monotonic, perf_counter

from moetrack.runtime.admission import CameraAdmission
from moetrack.runtime.commands import Add, Command, Detect, Pause, Remove, RemoveAll, Select, SessionHandle
from moetrack.runtime.detection.detections import Detection, Detections
from moetrack.runtime.detection.setup import DetectorSetup
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Point
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.result import Box
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.telemetry.source import Telemetry

logger = logging.getLogger("moetrack")

Sink = Callable[[View], None]
Stage = Callable[[View], View]

_POLL_SECONDS = 0.1
_LEAST_STEP_SECONDS = 0.001


class Session:
    """Whoever has the frames calls `process` with each, from one thread. Other threads use `handle`.

    `boxes`, or points, are the targets in the first frame that has a picture. The sinks get every frame that has one.
    `locate` adds positions to each view before anyone sees it. With `detecting`, targets come and go by themselves.
    `telemetry` tells the tracker how the camera moves.
    """

    def __init__(
        self,
        tracker: MultiTracker,
        stream: StreamInfo,
        sinks: Sequence[Sink],
        boxes: Sequence[Box | Point] = (),
        handle: SessionHandle | None = None,
        locate: Stage | None = None,
        detecting: DetectorSetup | None = None,
        telemetry: Telemetry | None = None,
    ) -> None:
        self.handle = handle or SessionHandle()
        self.is_stopped = False
        self._tracker, self._stream, self._sinks, self._first_boxes = tracker, stream, sinks, boxes
        self._admission = CameraAdmission(tracker.check, stream.is_live)
        self._locate, self._telemetry = locate, telemetry
        self._targets: dict[int, Target] = {}
        self._selected: int | None = None
        self._choice: int | None = 0
        self._choices = count(1)
        self._is_paused = self._has_had_target = self._has_offered = False
        self._count = self._index = 0
        self._time: float | None = None
        self._refusal = ""
        self._labels: dict[int, str] = {}
        """Of the targets that an operator added."""
        self._own_detecting = self._detecting = detecting
        self._offered: list[Detection] | None = None
        """What a detector saw when it was asked about the present frame."""
        if detecting:
            self._use(detecting)

    def process(self, capture: Capture) -> None:
        """A recording waits here, obeying commands, while it is paused or has neither target nor detector."""
        pair = self._admission.admit(capture.pair)
        self._index, self._offered = self._count if capture.index is None else capture.index, None
        has_picture = any(picture is not None for picture in pair)
        while self._obey_next(pair):
            pass
        self._advance_time(capture)

        # These come first, or a detector would take their objects and their ids.
        added = [self._add(pair, box, self._time, pair) for box in self._first_boxes] if has_picture else []
        given = {target: self._targets[target] for target in added}
        started = perf_counter()
        if self._tracker.starts or (self._targets and not given):
            self._update(pair)
        seconds = perf_counter() - started
        self._targets |= given

        view = self._publish(capture, pair, seconds)
        while view.is_paused:
            if self.is_stopped:
                return
            if self._obey_next(pair, _POLL_SECONDS):
                view = self._publish(capture, pair, seconds)
        if has_picture:
            for sink in self._sinks:
                sink(view)
            self._count += 1

    def stop(self) -> None:
        """Ends any wait in `process`. It is safe in a signal handler."""
        self.is_stopped = True

    def _use(self, setup: DetectorSetup) -> None:
        """Cameras cannot wait for a detector. A recording does, so that any machine gives the same results."""
        delay = None if self._stream.is_live else 0
        self._tracker.use_detector(
            setup.detector, start=setup.start, interval=setup.interval, delay=delay, start_score=setup.start_score
        )

    def _advance_time(self, capture: Capture) -> None:
        time = capture.time if self._stream.is_live else capture.video_time
        if time is None and self._stream.is_live:  # No camera delivers, and the tracker must know for how long.
            time = monotonic()
        if time is not None and self._time is not None:  # Timestamps can repeat, and the tracker's must increase.
            time = max(time, self._time + _LEAST_STEP_SECONDS)
        self._time = time

    def _update(self, pair: Pair) -> None:
        found = self._detecting.recorded(self._index) if self._detecting and self._detecting.recorded else None
        pose = self._telemetry.orientation_at(self._time) if self._telemetry and self._time is not None else None
        try:
            results = self._tracker.update(*pair, time=self._time, detections=found, pose=pose)
        except InputError as error:
            if not self._stream.is_live and sum(one is not None for one in pair) == len(self._stream.modalities):
                raise
            # The paper's policy cannot do without its cameras, for example. The tracks are intact, and wait for them.
            if str(error) != self._refusal:
                self._refusal = str(error)
                logger.warning("the tracker cannot use the pictures for now: %s", error)
            self._targets = dict.fromkeys(self._targets, Target("lost", None, reason=self._refusal))
        else:
            labels = self._tracker.labels | self._labels
            new = [target for target in results if target not in self._targets]
            self._keep({target: replace(Target.of(one), label=labels.get(target)) for target, one in results.items()})
            # A gimbal follows the selected target, so it turns to no other unless the best was asked for.
            if new and (self._tracker.starts == "best" or not self._has_had_target):
                self._selected, self._has_had_target = new[0], True

    def _keep(self, targets: dict[int, Target]) -> None:
        self._targets = targets
        if self._selected not in targets:
            self._selected = None

    def _publish(self, capture: Capture, pair: Pair, seconds: float) -> View:
        step = Step(
            index=self._index,
            targets=dict(self._targets),
            selected=self._selected,
            seconds=seconds,
            video_time=capture.video_time,
            time=capture.time,
            latency=None if capture.time is None else monotonic() - capture.time,
            cameras=capture.cameras,
            ignored=self._admission.ignored,
            candidates=self._tracker.candidates if self._offered is None else self._offered,
        )
        if step.candidates and self._tracker.starts == "none" and not (self._has_had_target or self._has_offered):
            self._is_paused = self._has_offered = True  # The operator is to choose among them.
        is_paused = not self._stream.is_live and (self._is_paused or not (self._targets or self._detecting))
        view = View(pair, step, self._stream, self._tracker.alignment, self._time, is_paused, self._choice)
        self.handle.view = view = self._locate(view) if self._locate else view
        return view

    def _obey_next(self, current: Pair, wait: float = 0) -> bool:
        """Returns whether there was a command."""
        if not (queued := self.handle.next_command(wait)):
            return False
        command, done = queued
        try:
            self._obey(command, current)
        except InputError as error:
            done.set_exception(error)
        else:
            done.set_result(None)
        return True

    def _obey(self, command: Command, current: Pair) -> None:
        match command:
            case Add(view, box, replaces_selected, point, label):
                place = point if point and (not box or self._tracker.config.point_prompts) else box
                assert place
                replaced = self._selected
                target = self._add(view.pair, place, view.time, current)
                if label:
                    self._labels[target], self._targets[target] = label, replace(self._targets[target], label=label)
                if replaces_selected:  # Only now, so that a refused box costs no target.
                    self._remove(replaced)
                    self._selected = target
                if self._selected == target:
                    self._choice = next(self._choices)
            case Detect(detector):
                setup = DetectorSetup(detector) if detector else self._own_detecting
                self._use(setup or DetectorSetup())  # It may refuse.
                self._detecting, self._offered = setup, None
                if detector and self._selected is None:
                    self._choice = next(self._choices)
                if detector and not self._stream.is_live:
                    found = detector(self._tracker.snapshot(*current, self._index))
                    self._offered = [] if found is None else list(Detections.of(found).best_first())
                    self._is_paused = self._has_offered = True
            case Remove(target):
                if target in (None, self._selected):
                    self._choice = None
                self._remove(self._selected if target is None else target)
            case RemoveAll():
                self._first_boxes, self._choice = (), None
                for target in list(self._targets):
                    self._remove(target)
            case Select(target):
                if target not in self._targets:
                    raise InputError(f"target {target} has been removed; choose another")
                self._selected, self._choice = target, next(self._choices)
            case Pause(paused):
                self._is_paused = paused

    def _add(self, pair: Pair, place: Box | Point, time: float | None, current: Pair) -> int:
        box = self._tracker.box_at(*pair, place) if len(place) == 2 else place
        target = self._tracker.add(*pair, box, time=time)
        self._first_boxes, self._has_had_target = (), True
        if self._tracker.starts:  # The box may have taken the object of one of a detector's targets.
            self._keep({one: self._targets[one] for one in self._tracker.targets if one != target})
        if self._offered:
            self._offered = [one for one in self._offered if one.box != box]
        if not self._targets:
            self._selected = target
        # A box from an earlier frame says nothing of where the target is in this one.
        self._targets[target] = Target("tracking", box) if pair is current else Target("lost", None)
        return target

    def _remove(self, target: int | None) -> None:
        """No other target takes over the selection, since a gimbal may be following it."""
        if target is None:
            self._first_boxes = ()
        elif target in self._targets:
            self._tracker.remove(target)
            del self._targets[target]
            self._labels.pop(target, None)
            if target == self._selected:
                self._selected = None
