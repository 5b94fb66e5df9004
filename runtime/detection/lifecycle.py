"""Track management: what detections start, confirm, find again and end."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from moetrack.runtime.detection.detections import Detection
from moetrack.runtime.detection.matching import Missing, by_appearance, by_overlap
from moetrack.runtime.detection.report import Report
from moetrack.runtime.detection.sightings import Sighting, counted, moved
from moetrack.runtime.detection.start import Start
from moetrack.runtime.geometry import box_at, centre_point, iou, named_size, overlaps_any, touches_edge
from moetrack.runtime.result import Box, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.step import Searcher, Target, start, step, update_templates
from moetrack.runtime.tracking.track import Track

MAX_TARGETS = 256
MAX_DETECTIONS = 2 * MAX_TARGETS
"""Of one frame's, only so many of the best are used."""
AGREEING_IOU = 0.7
"""A late detection that overlapped its track by this much has nothing to correct."""
REACH = 3.0
"""In standard deviations of its place: how far away a detector's target is looked for, where all objects are alike."""
MAX_COAST_SECONDS = 1.0
"""An unseen target is expected to have kept its velocity for so long."""

logger = logging.getLogger("moetrack")


@dataclass(frozen=True)
class Rules:
    """`MultiTracker.use_detector` describes these."""

    start: Start = "all"
    start_score: float = -math.inf
    sightings: int = 1
    patience: float = 3.0


@dataclass
class _History:
    """Of one target. Its box and velocity are as it was last seen, and move with the camera."""

    box: Box
    seen_at: float
    velocity: complex = 0j
    label: str | None = None
    detected_at: float | None = None
    """None for a target that the user gave, which detections never end."""
    misses: int = 0
    """Consecutive runs of the detector that have not seen it."""
    asleep: Result | None = None
    """What it reports while it is not searched for, and only a detection can bring it back."""
    is_dismissed: bool = False
    """Removed by the user. It is followed unreported, or the next detection would start it again."""


class Lifecycle:
    """`tracks` is the tracker's own mapping, to which this adds and from which it removes."""

    def __init__(
        self,
        tracks: dict[int, Target],
        ids: Iterator[int],
        new_track: Callable[[Box, Frame], Track],
        searcher: Searcher,
        settings: Settings,
    ) -> None:
        self.rules = Rules()
        self._tracks, self._ids, self._new_track = tracks, ids, new_track
        self._searcher, self._settings = searcher, settings
        self._histories: dict[int, _History] = {}
        self._has_warned = False
        self.restart()

    def use(self, rules: Rules) -> None:
        """For a new detector."""
        self.rules = rules
        if rules.start != "all":
            for target in self.dismissed:
                self._end(target)
        self.restart()

    def restart(self) -> None:
        """For a new stream or scene."""
        self._sightings: list[Sighting] = []
        self._sighted_at, self._motion = 0.0, IDENTITY
        """When the frame of those sightings was taken, and the camera's motion since."""

    @property
    def awake(self) -> dict[int, Target]:
        asleep = {target for target, one in self._histories.items() if one.asleep}
        return {target: track for target, track in self._tracks.items() if target not in asleep}

    @property
    def dismissed(self) -> set[int]:
        return {target for target, one in self._histories.items() if one.is_dismissed}

    @property
    def labels(self) -> dict[int, str]:
        return {target: one.label for target, one in self._histories.items() if one.label and not one.is_dismissed}

    @property
    def candidates(self) -> list[Detection]:
        persistent = (one for one, count in self._sightings if count >= self.rules.sightings)
        now = (one._replace(box=moved(one.box, self._motion)) for one in persistent)
        taken = [track.box for track in self.awake.values() if isinstance(track, Track) and not track.is_lost]
        return [one for one in now if not overlaps_any(one.box, taken, self._settings.same_object)]

    def needs_detections(self, results: Mapping[int, Result]) -> bool:
        return self.rules.start != "best" or not results or any(one.state == "lost" for one in results.values())

    def dismiss(self, target: int) -> None:
        history = self._histories.get(target)
        if history and history.detected_at is not None and self.rules.start == "all":
            history.is_dismissed = True
            return
        if self.rules.start == "best":  # Whoever stops a gimbal's target does not want it to turn to another.
            self.rules = replace(self.rules, start="none")
        self._end(target)

    def give_way(self, box: Box) -> None:
        """A box from the user takes the object from a target that a detection started."""
        for target, track in self.awake.items():
            if self._is_detected(target) and iou(track.box, box) > self._settings.same_object:
                self._end(target)

    def advance(self, frame: Frame, results: Mapping[int, Result]) -> dict[int, Result]:
        """Takes the results of the targets that are awake, and gives those of all that have not ended."""
        self._motion = frame.camera_motion.after(self._motion)
        if frame.continuity == "cut":
            self.restart()
        for target, track in list(self._tracks.items()):
            history, result = self._histories.setdefault(target, _History(track.box, frame.time)), results.get(target)
            if result and result.box and result.state == "tracking":
                history.box, history.seen_at = result.box, frame.time
                history.velocity = complex(*result.velocity or (0, 0))
            elif self._is_gone(history, frame) and self.rules.start != "best":
                self._end(target)
            elif frame.time - history.seen_at < self.rules.patience:  # A camera that flies on zooms for ever.
                history.box = moved(history.box, frame.camera_motion)
        return {target: self._histories[target].asleep or results[target] for target in self._tracks}

    def apply(self, report: Report, results: Mapping[int, Result]) -> dict[int, Result]:
        """The present frame's results, once the detections have had their say."""
        then, now, results = report.frames[0], report.frames[-1], dict(results)
        found = self._usable(report)
        overlapping, recognised = self._match(report, [one.box for one in found], results)
        matches = overlapping | recognised
        self._count_misses(report, matches, results)
        corrected = {
            target: at
            for target, at in matches.items()
            if target in recognised or self._needs_correction(report, target, found[at].box, results[target])
        }
        taken = set(matches.values())
        fresh = self._to_start(report, [one for at, one in enumerate(found) if at not in taken], results)
        carried = self._carry([*(found[at] for at in corrected.values()), *fresh], report)
        for target, (scout, result) in zip(corrected, carried, strict=False):
            if result.box and result.state == "tracking":
                is_held_by_another = overlaps_any(result.box, _boxes(results, target), self._settings.same_object)
                if not (report.is_late and is_held_by_another):
                    results[target] = self._confirm(target, scout, result, results[target], now)
        for detection, (scout, result) in zip(fresh, carried[len(corrected) :], strict=True):
            is_free = result.box and not overlaps_any(result.box, _boxes(results), self._settings.same_object)
            if result.box and is_free and len(self._tracks) < MAX_TARGETS:
                if self.rules.start == "best":
                    for lost in list(self._tracks):
                        self._end(lost)
                target = next(self._ids)
                self._tracks[target], results[target] = scout, result
                self._histories[target] = _History(result.box, now.time, label=detection.label, detected_at=then.time)
        update_templates(list(self.awake.values()), self._searcher)
        return {target: results[target] for target in self._tracks}

    def _usable(self, report: Report) -> list[Detection]:
        """The parts that are inside the picture, best first."""
        (width, height), usable = report.frames[0].size, []
        for one in report.detections.best_first()[:MAX_DETECTIONS]:
            x, y, w, h = one.box
            left, top = max(x, 0.0), max(y, 0.0)
            box = left, top, min(x + w, width) - left, min(y + h, height) - top
            if min(box[2:]) >= 1:
                usable.append(one._replace(box=box))
        if len(report.detections) and not usable and not self._has_warned:
            self._has_warned, size = True, named_size((width, height))
            logger.warning("no detection covers a pixel of the %s picture; give x, y, w, h in its pixels", size)
        return usable

    def _match(
        self, report: Report, boxes: Sequence[Box], results: Mapping[int, Result]
    ) -> tuple[dict[int, int], dict[int, int]]:
        """Each target's detection, by overlap and by appearance.

        A detector knows kinds of things, not which one the user meant. So overlap alone never brings such a target
        out of doubt: the detection may be of whoever is passing in front.
        """
        then = report.frames[0]
        places = {
            target: one.box
            for target, one in report.results.items()
            if one.box and target in results and (one.state == "tracking" or self._is_one_of_many(target))
        }
        overlapping, missing = by_overlap(places, boxes), {}
        for target in (one for one in report.results if one in results and one not in overlapping):
            history, track = self._histories[target], self._tracks[target]
            if isinstance(track, Track) and results[target].state != "tracking":
                unseen = max(then.time - history.seen_at, 0)
                centre = centre_point(history.box) + history.velocity * min(unseen, MAX_COAST_SECONDS)
                expected = moved(box_at(centre, *history.box[2:]), report.motion.inverse)
                missing[target] = Missing(track, expected, unseen, REACH if self._is_one_of_many(target) else math.inf)
        taken = set(overlapping.values())
        free = {at: box for at, box in enumerate(boxes) if at not in taken}
        return overlapping, by_appearance(missing, free, then, self._searcher)

    def _count_misses(self, report: Report, matches: Mapping[int, int], results: dict[int, Result]) -> None:
        then = report.frames[0]
        for target in [one for one in report.results if one in results and self._is_one_of_many(one)]:
            history, result = self._histories[target], results[target]
            if target in matches:
                history.detected_at, history.misses = then.time, 0
                continue
            history.misses += 1
            # A track whose object has left the picture often stays behind, on the background at its edge.
            is_doubtful = not result.box or result.state != "tracking" or touches_edge(result.box, then.size)
            is_overdue = history.misses > 1 and then.time - (history.detected_at or 0) > self.rules.patience
            if is_overdue:
                self._end(target)
                del results[target]
            elif is_doubtful:
                asleep = Result(None, 0.0, result.expert, {}, "lost", reason="not seen")
                results[target] = history.asleep = asleep

    def _needs_correction(self, report: Report, target: int, box: Box, result: Result) -> bool:
        if not self._is_one_of_many(target):
            return False
        was = report.results[target].box
        return not (report.is_late and was and iou(was, box) >= AGREEING_IOU and result.state == "tracking")

    def _to_start(self, report: Report, free: Sequence[Detection], results: Mapping[int, Result]) -> list[Detection]:
        rules, then, now = self.rules, report.frames[0], report.frames[-1]
        between = report.motion.inverse.after(self._motion)
        earlier = self._sightings if rules.sightings > 1 else []
        self._sightings = counted(free, earlier, between, then.time - self._sighted_at)
        self._sighted_at, self._motion = then.time, report.motion
        ready = [one for one, count in self._sightings if count >= rules.sightings and one.score >= rules.start_score]
        if rules.start == "best":
            is_vacant = all(
                results[target].state == "lost" and self._is_gone(self._histories[target], now)
                for target in self._tracks
            )
            return ready[:1] if is_vacant else []
        return ready[: MAX_TARGETS - len(self._tracks)] if rules.start == "all" else []

    def _carry(self, found: Sequence[Detection], report: Report) -> list[tuple[Track, Result]]:
        """Starts a track on each, in the frame that it was made on, and runs those up to the present frame."""
        then, *later = report.frames
        if not found:
            return []
        scouts = [self._new_track(one.box, replace(then, camera_motion=IDENTITY)) for one in found]
        expert = "fused" if len(then.pictures) == 2 else next(iter(then.pictures))
        results = [
            Result(box, min(max(score, 0), 1), expert, {}, "tracking", velocity=(0, 0)) for box, score, _ in found
        ]
        start(scouts, then, self._searcher)
        for frame in later:
            results = step(scouts, frame, self._searcher, self._settings)
        return list(zip(scouts, results, strict=True))

    def _confirm(self, target: int, scout: Track, seen: Result, own: Result, frame: Frame) -> Result:
        history, track = self._histories[target], self._tracks[target]
        assert seen.box and isinstance(track, Track)
        if history.asleep:  # It has not followed the camera.
            self._tracks[target] = scout
        else:
            track.confirm_at(seen.box, frame)
        history.box, history.seen_at, history.asleep = seen.box, frame.time, None
        return replace(own, box=seen.box) if own.state == "tracking" else seen

    def _is_detected(self, target: int) -> bool:
        return target in self._histories and self._histories[target].detected_at is not None

    def _is_one_of_many(self, target: int) -> bool:
        """Whether the detector is to say what and where the target is, and when it has gone."""
        return self.rules.start == "all" and self._is_detected(target)

    def _is_gone(self, history: _History, frame: Frame) -> bool:
        return history.detected_at is not None and frame.time - history.seen_at > self.rules.patience

    def _end(self, target: int) -> None:
        del self._tracks[target]
        self._histories.pop(target, None)


def _boxes(results: Mapping[int, Result], but: int | None = None) -> list[Box]:
    return [one.box for target, one in results.items() if one.box and target != but]
