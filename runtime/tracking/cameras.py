"""Which cameras a track searches, and which of their experts vote."""

from collections.abc import Collection, Mapping, Sequence

from moetrack.runtime.geometry import centre_point, iou, size_of
from moetrack.runtime.result import EXPERTS, MODALITIES, MODALITIES_OF, Absence, Box, Expert, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, Detection, Search
from moetrack.runtime.tracking.registration import Registration, distance
from moetrack.runtime.tracking.settings import Settings

OTHER: Mapping[Modality, Modality] = {"rgb": "tir", "tir": "rgb"}

Found = Mapping[Expert, Sequence[Detection]]
"""Each expert's detections, the best first."""


class CameraSelection:
    def __init__(self, registration: Registration, settings: Settings, *, resting: bool) -> None:
        self._settings, self._may_rest = settings, resting
        self.registration = registration
        self.left_out: dict[Modality, Absence] = {}
        """The cameras that did not vote in the latest search for the target, and why."""
        self._resting: Modality | None = None
        self._blind: tuple[Modality, float] | None = None
        """The camera that alone does not see the target, and since when."""
        self._both_ran_at = 0.0
        self._means = dict.fromkeys(MODALITIES, 0.0)
        """Each camera's score over the last frames on which both ran."""
        self._last_seen = dict.fromkeys(MODALITIES, registration.anchor)
        """Where the target was when each camera's picture was last new."""
        self._frozen: set[Modality] = set()
        self._stalled_at: complex | None = None
        """Where the network put the target when the winning camera began to repeat itself."""

    def choose(self, frame: Frame, ready: Collection[Modality], search: Search) -> list[Modality]:
        """Of those that are `ready` with a template."""
        if search.purpose == "scan":
            voted = [one for one in ready if one not in self.left_out]
            return [self._lead] if self._lead in voted and self._may_rest else voted
        self._frozen &= frame.repeating.keys()
        known = [one for one in MODALITIES if one in ready or one in frame.pictures]
        self.left_out = {one: why for one in known if (why := self._absence(one, frame, ready, search))}
        # A probe waits for a check, so that the resting camera gets its recent template updated.
        is_overdue = frame.time + frame.interval / 2 - self._both_ran_at >= self._settings.probe_seconds
        is_probe = is_overdue and (search.first_only or not self._settings.has_recent_template)
        if search.may_rest and self._resting and len(known) == 2 and not self.left_out and not is_probe:
            self.left_out[self._resting] = "resting"
        return [one for one in known if one not in self.left_out]

    def ranked(self, frame: Frame) -> list[Modality]:
        """The frame's cameras. The first is the likeliest to show the target."""
        unfit = {one for one, why in self.left_out.items() if why != "resting"} | frame.repeating.keys()
        return sorted(frame.pictures, key=lambda one: (one in unfit, one != self._lead))

    def voters(self, found: Found, frame: Frame) -> Found:
        """The cameras check each other. A blind one proves nothing, and where they differ the visible one decides."""
        settings = self._settings
        for one in frame.repeating:
            other = OTHER[one]
            if other in found and other not in frame.repeating and len(found) > 1:
                score, box = found[other][0]
                if self._has_moved(one, box) and score >= settings.middle_score:
                    self._frozen.add(one)
                    self.left_out[one] = "frozen"
                    return {other: found[other]}
        if "rgb" not in found or "tir" not in found:
            return found
        visible, thermal, fused = (found[expert][0] for expert in EXPERTS)
        # In smoke the visible expert follows the smoke, and surely. The fused one then sides with the thermal one.
        sides_with_thermal = iou(fused.box, thermal.box) > iou(fused.box, visible.box)
        is_outvoted = sides_with_thermal and min(thermal.score, fused.score) > visible.score - settings.outvote_margin
        # So it does with a late thermal camera, whose box lies where the target was.
        is_outvoted &= not (self.registration.is_late or self.registration.trails(visible.box, thermal.box))
        differ = False
        if min(visible.score, thermal.score) >= settings.high_score:
            differ = distance(visible.box, thermal.box) > settings.disagreement
            if not (differ and is_outvoted):
                self.registration.update(visible.box, thermal.box)
        enough = settings.low_score if self.registration.is_late else settings.high_score
        if not is_outvoted and (differ or (not self.registration.agrees and visible.score >= enough)):
            self.left_out["tir"] = "disagrees"
            return {"rgb": found["rgb"]}
        return found

    def is_stalled(self, frame: Frame, found: Candidate) -> bool:
        """A small target can move between a thumbnail's samples, so the box must have stood still too."""
        cameras, centre = MODALITIES_OF[found.expert], centre_point(found.box)
        if any(one not in frame.repeating for one in cameras):
            self._stalled_at = None
            return False
        self._stalled_at = centre if self._stalled_at is None else self._stalled_at
        is_still = abs(centre - self._stalled_at) <= self._settings.frozen_distance * size_of(found.box)
        return is_still and all(frame.repeating[one] for one in cameras)

    def is_enough(self, match: Candidate | None) -> bool:
        """Whether a resting camera can stay out of this frame."""
        needed = self._settings.high_score if self._blind else self._settings.sure_score or 1
        return "resting" not in self.left_out.values() or (match is not None and match.score >= needed)

    def update(self, frame: Frame, match: Candidate | None) -> None:
        """Take the frame's confirmed match, and decide which camera, if either, rests on the next."""
        settings, scores = self._settings, match.scores if match else {}
        if match:
            self._note_place(match, frame)
        if "resting" not in self.left_out.values():
            self._both_ran_at = frame.time
            for one in MODALITIES:
                self._means[one] += settings.lead_rate * (scores.get(one, 0) - self._means[one])
            blind = [one for one in MODALITIES if scores.get(one, 0) < settings.low_score]
            if (
                len(blind) != 1
                or "disagrees" in self.left_out.values()
                or scores[OTHER[blind[0]]] < settings.high_score
            ):
                self._blind = None
            elif not self._blind or self._blind[0] != blind[0]:
                self._blind = blind[0], frame.time
        # A camera that was left out for a fault is searched as soon as it is back.
        is_healthy = set(self.left_out.values()) <= {"resting"}
        self._resting = self._next_to_rest(frame, scores) if self._may_rest and match and is_healthy else None

    def rest_all_but(self, match: Candidate, frame: Frame) -> None:
        """Take a match by correlation, on a frame that has the same cameras as the last."""
        self._note_place(match, frame)
        for one in frame.pictures.keys() - MODALITIES_OF[match.expert]:
            self.left_out.setdefault(one, "resting")

    def _note_place(self, match: Candidate, frame: Frame) -> None:
        self._last_seen |= {one: centre_point(match.box) for one in frame.pictures if one not in frame.repeating}

    def _next_to_rest(self, frame: Frame, scores: Mapping[Expert, float]) -> Modality | None:
        settings = self._settings
        if self._blind and frame.time - self._blind[1] >= settings.blind_seconds:
            # A late thermal camera only stands in, so the visible one must take over as soon as it sees.
            return None if self._blind[0] == "rgb" and self.registration.is_late else self._blind[0]
        # Either camera can be sure of the wrong thing, so they must first have been seen to agree.
        is_sure = settings.sure_score and scores.get(self._lead, 0) >= settings.sure_score + settings.rest_margin
        return OTHER[self._lead] if is_sure and self.registration.is_close else None

    @property
    def _lead(self) -> Modality:
        return "tir" if self._means["tir"] > self._means["rgb"] + self._settings.lead_margin else "rgb"

    def _has_moved(self, modality: Modality, box: Box) -> bool:
        return abs(centre_point(box) - self._last_seen[modality]) > self._settings.frozen_distance * size_of(box)

    def _absence(self, modality: Modality, frame: Frame, ready: Collection[Modality], search: Search) -> Absence | None:
        if modality not in frame.pictures:
            return "missing"
        if modality in self._frozen:
            return "frozen"
        box = self.registration.in_camera(modality, search.around)
        margin = self._settings.search_factor * size_of(box) / 2 if search.purpose == "tile" else 0
        return frame.fault(modality, box, margin) or (None if modality in ready else "no template")
