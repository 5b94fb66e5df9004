"""Puts targets on the map: telemetry and boxes go in, and positions come out."""

from moetrack.runtime.geo.locator import Locator
from moetrack.runtime.geo.position import Accuracy, Orientation, Pose, Position
from moetrack.runtime.telemetry.recorded import read_telemetry
from moetrack.runtime.telemetry.source import Telemetry

__all__ = ["Accuracy", "Locator", "Orientation", "Pose", "Position", "Telemetry", "read_telemetry"]
