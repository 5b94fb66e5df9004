"""moetrack's own tracker, with a clock on each stage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, cast

import numpy as np

from moetrack.benchmarks.timing import STAGES, Stage
from moetrack.runtime import _native
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import undisturbed
from moetrack.runtime.backends.interface import Device, Route, Step
from moetrack.runtime.geometry import Peak
from moetrack.runtime.loading import DeviceRequest, OpenModel, needs_pytorch, open_model
from moetrack.runtime.result import Policy
from moetrack.runtime.synthetic.scene import SceneFrame
from moetrack.runtime.tracker import Tracker

Thermal = Literal["seeing", "blind", "absent"]


class InstrumentedTracker:
    def __init__(
        self, model: Path | None, device: str, threads: int | None, policy: Policy, thermal: Thermal = "seeing"
    ) -> None:
        if model and needs_pytorch(model, device):
            from moetrack.model.backend import TorchModel

            opened = open_model(TorchModel.load(model), device, threads)
        else:
            opened = open_model(model, device, threads)
        inner = opened.backend.device
        self.gpu = inner.gpu if isinstance(inner, CudaDevice) else None
        self._clock = _CudaClock(inner) if isinstance(inner, CudaDevice) else _CpuClock(inner)
        opened.backend.device = cast(Device, self._clock)
        self._tracker = Tracker(_AlreadyOpen(opened), policy=policy)
        self.config, self.description = self._tracker.config, self._tracker.description
        self._thermal = thermal

    def init(self, frame: SceneFrame) -> None:
        # A blank or unchanging picture would be dropped unseen, without the probes that resting pays for.
        noise = np.random.default_rng(0).integers(112, 144, (3, *frame.tir.shape), np.uint8)
        self._instead = cycle(noise if self._thermal == "blind" else [None])
        self._tracker.init(frame.rgb, None if self._thermal == "absent" else frame.tir, frame.box)

    def update(self, frame: SceneFrame) -> None:
        self._clock.start_frame()
        self._tracker.update(frame.rgb, frame.tir if self._thermal == "seeing" else next(self._instead))

    def stage_seconds(self) -> Mapping[Stage, float]:
        return self._clock.stage_seconds()

    def close(self) -> None:
        self._clock.release()
        self._tracker.close()


@dataclass(frozen=True)
class _AlreadyOpen:
    opened: OpenModel

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        return self.opened


class _CpuClock:
    """Stands in for the device, and reads the time as each step of a frame begins and ends."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._marks: list[float] = []
        self._marked = cache(self._with_marks)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)

    def start_frame(self) -> None:
        self._marks.clear()

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> list[Peak]:
        self._mark()
        return self._device.run(crops, size, self._marked(route))

    def stage_seconds(self) -> Mapping[Stage, float]:
        searches = np.reshape(self._marks, (-1, len(STAGES) + 1))
        return dict(zip(STAGES, np.diff(searches).sum(axis=0).tolist(), strict=True))

    def release(self) -> None:
        self._marked.cache_clear()

    def _with_marks(self, route: Route) -> Route:
        backbone, *experts = route.steps
        return replace(route, steps=[self._mark, backbone, self._mark, *experts, self._mark])

    def _mark(self) -> None:
        self._marks.append(perf_counter())


class _CudaClock:
    """A frame is one graph, which no clock can look into. So its stages are run again afterwards, each alone."""

    def __init__(self, device: CudaDevice) -> None:
        self._device = device
        self._searches: list[tuple[Sequence[_native.Crop], int, Route]] = []
        self._launcher = cache(self._capture)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)

    def start_frame(self) -> None:
        self._searches.clear()

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> list[Peak]:
        self._searches.append((crops, size, route))
        return self._device.run(crops, size, route)

    def stage_seconds(self) -> Mapping[Stage, float]:
        seconds = dict.fromkeys(STAGES, 0.0)
        with self._device.active():
            for crops, size, route in self._searches:
                backbone = self._seconds(self._launcher(tuple(route.steps[:1])))
                seconds["crop"] += self._seconds(partial(self._device.crop, crops, size))
                seconds["backbone"] += backbone
                seconds["experts"] += self._seconds(self._launcher(tuple(route.steps))) - backbone
        return seconds

    def release(self) -> None:
        with self._device.active(), undisturbed():
            self._launcher.cache_clear()

    def _capture(self, steps: Sequence[Step]) -> Step:
        def enqueue() -> None:
            for step in steps:
                step()

        return self._device.capture(enqueue)

    def _seconds(self, work: Callable[[], None]) -> float:
        started = perf_counter()
        work()
        _native.synchronise(self._device.stream)
        return perf_counter() - started
