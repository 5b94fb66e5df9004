"""The public tracker of many targets."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, get_args

from moetrack.runtime.base_tracker import BaseTracker, check_choice
from moetrack.runtime.detection.copies import snapshot_of
from moetrack.runtime.detection.detections import Detection, Detections
from moetrack.runtime.detection.detector import Detector, Snapshot
from moetrack.runtime.detection.lifecycle import Lifecycle, Rules
from moetrack.runtime.detection.report import Report
from moetrack.runtime.detection.schedule import Schedule
from moetrack.runtime.detection.start import Start
from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.position import Orientation, check_pose
from moetrack.runtime.pictures import Array
from moetrack.runtime.result import Box, Result
from moetrack.runtime.stream.clock import check_time
from moetrack.runtime.stream.stream import Pictures, Stream
from moetrack.runtime.tracking.experts import experts_to_run

DEFAULT_INTERVAL = 0.3


class MultiTracker(BaseTracker):
    """Follows many targets in one batch, and never gives two of them one object. It takes `Tracker`'s arguments."""

    _lifecycle: Lifecycle | None = None
    """From the first detections or detector on."""
    _schedule: Schedule | None = None
    _updates = 0

    @property
    def targets(self) -> tuple[int, ...]:
        """The ids, oldest first. A lost target that was added stays, and is searched for, until it is removed."""
        with self._lock:
            return self._reported()

    @property
    def labels(self) -> dict[int, str]:
        """By id, for the targets that a detection with a label started."""
        with self._lock:
            return self._lifecycle.labels if self._lifecycle else {}

    @property
    def candidates(self) -> list[Detection]:
        """The latest detections that no target has, best first, moved with the camera to the latest frame."""
        with self._lock:
            return self._lifecycle.candidates if self._lifecycle else []

    @property
    def starts(self) -> Start | None:
        """Which detections start targets. None until the tracker has been given a detector or detections."""
        return self._lifecycle.rules.start if self._lifecycle else None

    def add(
        self,
        rgb: Array | None,
        tir: Array | None,
        box: Iterable[float] | None = None,
        time: float | None = None,
        *,
        point: Iterable[float] | None = None,
    ) -> int:
        """Start on the target in `box` (x, y, w, h) or under `point` (x, y) and give its id, counted from 1.

        The pictures are the latest frame's, whether or not `update` has seen them.
        """
        return self._start(rgb, tir, self._given_box(rgb, tir, box, point), time, alone=False)

    def update(
        self,
        rgb: Array | None,
        tir: Array | None,
        time: float | None = None,
        *,
        detections: Any = None,
        pose: Orientation | None = None,
    ) -> dict[int, Result]:
        """Find every target in the next frame, taken at `time` seconds.

        `detections` are this frame's, in any form that `Detections.of` takes. None says that no detector looked.
        The camera's `pose` tells its motion where the picture cannot.
        """
        if detections is None and not self._lifecycle:
            return self._advance(rgb, tir, time, pose)
        with self._turn():
            check_time(time)
            check_pose(pose)
            given = None if detections is None else Detections.of(detections)
            return self._advance_with(self._validator.view(rgb, tir), time, pose, given)

    def remove(self, target: int) -> None:
        with self._turn():
            if target not in self._reported():
                raise InputError(f"there is no target {target!r}; give an id from `add`, which has not been removed")
            if self._lifecycle:
                self._lifecycle.dismiss(target)
            else:
                del self._tracks[target]

    def use_detector(
        self,
        detector: Detector | None = None,
        *,
        start: Start = "all",
        interval: float | None = None,
        delay: float | None = 0,
        start_score: float = -math.inf,
        sightings: int | None = None,
        patience: float = Rules.patience,
    ) -> None:
        """From now on, `update` runs this detector. The rules also hold for detections that are passed to it.

        Args:
            detector: a function of a `Snapshot`. None sets only the rules.
            start: which detections start targets. "best" keeps one, and runs the detector only while that is lost.
            interval: the least number of seconds between two frames that the detector sees. None is the
                detector's attribute of that name, or 0.3.
            delay: how many seconds after its frame an answer is used; the tracker then waits for it, so that results
                do not depend on the machine. None never waits, which suits cameras.
            start_score: a detection under it can confirm a target, but not start one.
            sightings: the consecutive runs that must see a thing before it is started. More give fewer false targets,
                later. None is the detector's attribute of that name, or 1.
            patience: the seconds unseen after which a target that a detection started is ended.
        """
        check_choice("start", start, get_args(Start))
        if not (detector is None or callable(detector)):
            raise InputError(f"the detector is a {type(detector).__name__}; give a function that takes a Snapshot")
        interval = getattr(detector, "interval", DEFAULT_INTERVAL) if interval is None else interval
        for name, seconds in {"interval": interval, "delay": delay or 0, "patience": patience}.items():
            if not (isinstance(seconds, Real) and float(seconds) >= 0):
                raise InputError(f"{name} is {seconds!r}; give seconds, from 0 up")
        if not isinstance(start_score, Real) or math.isnan(start_score):
            raise InputError(f"start_score is {start_score!r}; give a number")
        needed = getattr(detector, "sightings", 1) if sightings is None else sightings
        if not (isinstance(needed, Integral) and needed >= 1):
            raise InputError(f"sightings is {needed!r}; give a whole number from 1 up")
        with self._turn():
            self._detecting().use(Rules(start, start_score, int(needed), patience))
            if self._schedule:
                self._schedule.close()
            self._schedule = None if detector is None else Schedule(detector, interval, delay, self._validator)

    def snapshot(self, rgb: Array | None, tir: Array | None, index: int = 0) -> Snapshot:
        """Any pictures that the tracker takes, as a detector is given them."""
        with self._turn():
            pictures = self._validator.view(rgb, tir)
            frame = Stream(self._validator, self._validator.size_of(pictures), plain=False).revisit(pictures)
            return snapshot_of(pictures.get("rgb"), frame.pictures.get("tir"), self._validator, index)

    def close(self) -> None:
        super().close()
        if self._schedule:
            self._schedule.close()

    def _reported(self) -> tuple[int, ...]:
        dismissed = self._lifecycle.dismissed if self._lifecycle else ()
        return tuple(target for target in self._tracks if target not in dismissed)

    def _detecting(self) -> Lifecycle:
        if self._policy == "paper":
            raise InputError("the paper's policy is the published algorithm, which has no detector; use policy 'field'")
        if not self._lifecycle:
            self._lifecycle = Lifecycle(self._tracks, self._ids, self._new_track, self._backend, self._settings)
        return self._lifecycle

    def _advance_with(
        self, pictures: Pictures, time: float | None, pose: Orientation | None, given: Detections | None
    ) -> dict[int, Result]:
        lifecycle, schedule, index = self._detecting(), self._schedule, self._updates
        self._updates += 1
        if not (stream := self._stream_for(pictures)):
            if not pictures:
                return {}
            stream = self._stream = self._new_stream(self._validator.size_of(pictures))
            lifecycle.restart()
            if schedule:
                schedule.restart()
        frame, results = self._step(stream, pictures, time, pose, lifecycle.awake)
        results = lifecycle.advance(frame, results)
        if schedule and (report := schedule.collect(pictures, frame, stream)):
            results = lifecycle.apply(report, results)
        if experts_to_run(frame.pictures, self._pinned, self.config.fused_only):
            if given is not None:
                results = lifecycle.apply(Report(given, results, [frame]), results)
            is_wanted = lifecycle.needs_detections(results)
            if schedule and is_wanted and (report := schedule.ask(pictures, frame, index, results)):
                results = lifecycle.apply(report, results)
        return self._with_angles({target: results[target] for target in self._reported()}, frame.size)

    def _stream_for(self, pictures: Pictures) -> Stream | None:
        """A detector keeps the stream going while there is no target, unless the pictures change their size."""
        if (
            self._lifecycle
            and self._stream
            and not (pictures and self._validator.size_of(pictures) != self._stream.size)
        ):
            return self._stream
        return super()._stream_for(pictures)

    def _make_way(self, box: Box) -> None:
        if self._lifecycle:
            self._lifecycle.give_way(box)
