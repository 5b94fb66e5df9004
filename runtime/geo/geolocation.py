"""The stage of a session that adds the camera's pose and the targets' positions to each view."""

import logging
from dataclasses import replace

from moetrack.runtime.geo.locator import Locator
from moetrack.runtime.geo.position import Accuracy, Pose
from moetrack.runtime.geometry import Size, angles_to
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.outputs.view import View
from moetrack.runtime.telemetry.source import Telemetry

logger = logging.getLogger("moetrack")

_LINK_PATIENCE = 5.0
"""Seconds that an autopilot gets to start sending what it is asked for."""


class Geolocation:
    def __init__(self, telemetry: Telemetry, accuracy: Accuracy) -> None:
        self._telemetry, self._accuracy = telemetry, accuracy
        self._locators: dict[int, Locator] = {}
        self._missing_since: float | None = None
        self._reported: set[str] = set()

    def __call__(self, view: View) -> View:
        if view.time is None or not view.pictures:
            return view
        size, step = view.size("rgb"), view.step
        self._telemetry.check_picture(size)
        if not (pose := self._telemetry.pose_at(view.time)):
            if self._missing_since is None:
                self._missing_since = view.time
            if step.targets and (not view.stream.is_live or view.time - self._missing_since > _LINK_PATIENCE):
                self._report(self._telemetry.what_is_missing(view.time), step.index)
            return view
        self._missing_since = None
        self._locators = {
            number: self._locators.get(number) or Locator(self._telemetry, self._accuracy) for number in step.targets
        }
        targets = {number: self._located(number, one, size, view.time, pose) for number, one in step.targets.items()}
        if any(one.state == "tracking" and not one.position for one in targets.values()):
            cause = "the target is near or above the horizon" if pose.height > 0 else "the camera is not above ground"
            self._report(cause, step.index)
        return replace(view, step=replace(step, targets=targets, pose=pose))

    def _located(self, number: int, target: Target, size: Size, time: float, pose: Pose) -> Target:
        position = self._locators[number].locate(target.box, size, time, predicted=target.state == "coasting")
        if (result := target.result) and result.box:  # The tracker's own angles know nothing of the zoom.
            result = replace(result, angles=angles_to(result.box, size, pose.field_of_view))
        return replace(target, result=result, position=position)

    def _report(self, cause: str, frame: int) -> None:
        if cause not in self._reported:
            self._reported.add(cause)
            logger.warning("there is no position while %s, as in frame %d", cause, frame)
