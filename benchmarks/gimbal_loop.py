"""The gimbal's client in closed loop with a simulated gimbal, on a clock that waits for the tracker."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

from moetrack.benchmarks.simulated_gimbal import SimulatedGimbal
from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.geometry import Size
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.station.gimbal import GimbalClient
from moetrack.runtime.telemetry.live import LiveSettings, LiveTelemetry

FIELD_OF_VIEW = 40.0
_TICK = 0.01
_JITTER = 0.02
_STREAM = StreamInfo(("rgb",), is_live=True)


class GimbalLoop:
    """A picture arrives `video_delay` seconds after it is taken, or up to 20 ms later. The client is not told."""

    def __init__(self, gimbal: SimulatedGimbal, size: Size, video_delay: float, max_rate: float) -> None:
        self.gimbal, self.now, self._video_delay = gimbal, 0.0, video_delay
        self.choice: int | None = 0
        """As in `View`."""
        self._handle, self._random = SessionHandle(), np.random.default_rng(0)
        self.telemetry = LiveTelemetry(LiveSettings(field_of_view=FIELD_OF_VIEW, max_zoom=1), needs_position=False)
        self.client = GimbalClient(self._handle, self.telemetry, max_rate)
        self.protocol, self._picture = mav.MAVLink(self, 1, 100), np.zeros(size[::-1], np.uint8)
        self._on_the_way: deque[tuple[float, Callable[[float], Target | None], int]] = deque()
        focal = size[0] / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
        self.lens = np.array([[size[0] / 2, focal, 0], [size[1] / 2, 0, focal], [1, 0, 0]])

    def write(self, data: bytes) -> None:
        self.gimbal.receive(data, self.now)

    @property
    def projection(self) -> Vector:
        """From north, east and down to the picture, as the gimbal stands now."""
        return np.asarray(self.lens @ Rotation.from_euler("ZY", self.gimbal.angles, degrees=True).as_matrix().T)

    def show(self, target: Target | None, number: int = 1) -> None:
        """The tracker's outcome for a picture taken now."""
        self.film(lambda time: target, number)

    def film(self, track: Callable[[float], Target | None], number: int = 1) -> None:
        """`track` gets the time at which a picture that is taken now arrives, and gives the outcome."""
        self._on_the_way.append((self.now + self._video_delay + self._random.uniform(0, _JITTER), track, number))

    def run(self, seconds: float) -> None:
        end = self.now + seconds
        while self.now < end - 1e-9:
            self.now = min(self.now + _TICK, end)
            for message in self.protocol.parse_buffer(self.gimbal.advance(self.now)) or ():
                self.telemetry.hear(message, self.now)
                self.client.hear(message, self.now)
            while self._on_the_way and self._on_the_way[0][0] <= self.now:
                time, track, number = self._on_the_way.popleft()
                target = track(time)
                step = Step(0, {number: target}, number, time=time) if target else Step(0, {}, None, time=time)
                self._handle.view = View((self._picture, None), step, _STREAM, time=time, choice=self.choice)
            self.telemetry.send_what_is_due(self.protocol, self.now)
            self.client.send_what_is_due(self.protocol, self.now)
