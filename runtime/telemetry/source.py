"""What every source of telemetry offers."""

from abc import ABC, abstractmethod

from moetrack.runtime.geo.position import Orientation, Pose
from moetrack.runtime.geometry import Size


class Telemetry(ABC):
    @abstractmethod
    def pose_at(self, time: float) -> Pose | None:
        """The camera's pose for the frame at `time` seconds, or None if some part of it is not known then."""

    def orientation_at(self, time: float) -> Orientation | None:
        """The pose; or as much of it as tells how the picture moves, if the source has that without a place."""
        return self.pose_at(time)

    def sampled_near(self, time: float) -> float:
        """The time of the sample nearest to `time`, if the pose there is interpolated."""
        return time

    def what_is_missing(self, time: float) -> str:
        """Completes "there is no position while"."""
        return "there is no telemetry"

    def check_picture(self, size: Size) -> None:  # noqa: B027
        """Raises InputError if the field of view does not hold for a picture of this width and height."""
