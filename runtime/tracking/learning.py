"""What a track learns from a match. What it learnt from the wrong object would hold it there, so it is wary."""

from collections.abc import Sequence

from moetrack.runtime.geometry import overlaps_any
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.masking import nearest_within, neighbour_mask
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.target_model import TargetModel


def learn(target: TargetModel, found: Candidate, frame: Frame, occupied: Sequence[Box]) -> None:
    settings, findings, held = target.settings, target.findings, target.correlation.held
    quality = target.correlation.quality
    target.colours.note(found)
    is_sure = target.phase is Phase.CONFIRMED and found.mismatch <= settings.colour_tolerance
    is_clear = not overlaps_any(target.box, occupied, settings.overlapping)
    lookalikes = target.distractors.observe(findings.without("tile"), found, frame, is_sure=is_sure)
    is_correlated = found.search.purpose == "correlate"
    if is_clear and (is_sure or target.tentative):
        seeing = [one for one in frame.pictures if _sees(found, one, target) and one not in frame.repeating]
        target.correlation.learn(target.box, [held.camera] if held and is_correlated else seeing, frame)
    if target.phase is not Phase.CONFIRMED:
        return

    is_fixed = target.reckoning.fix(target.followed, frame, is_plain=is_sure and quality >= settings.plain_quality)
    target.prediction.confirm(target.followed, frame, is_good=found.score >= settings.high_score)
    target.identity.confirm(found.score, frame.interval)
    if findings.checked:
        target.identity.checked_score = findings.checked.score
    target.appearance.templates.count_frame(frame.interval, was_check=findings.searches[0].first_only)
    if is_correlated:
        return
    if is_sure and is_clear and quality >= settings.clear_quality:
        target.appearance.learn(found, target.box, frame)
    # A blinded visible camera shows the smoke's colours, and not the target's.
    if not _sees(found, "rgb", target):
        return
    if is_sure:
        is_due = is_clear and found.score >= settings.high_score and target.colours.is_due(frame)
        neighbours = nearest_within(target.box, occupied, settings.search_factor / 2) if is_due else []
        target.colours.learn_distractors([*lookalikes, *neighbours], found.box, frame)
        if is_due and is_fixed:
            target.colours.learn(found.box, frame)
    elif not lookalikes and not neighbour_mask(target.box, occupied, settings):
        target.colours.adapt(found.box, frame)


def _sees(found: Candidate, camera: Modality, target: TargetModel) -> bool:
    return found.scores.get(camera, found.scores.get("fused", 0)) >= target.settings.low_score
