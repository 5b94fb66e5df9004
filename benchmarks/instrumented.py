"""A model whose back end has a clock on each stage, and counts the passes through the backbone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np

from moetrack.benchmarks.timing import STAGES, Stage, Work
from moetrack.runtime import _native
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import undisturbed
from moetrack.runtime.backends.interface import Decoded, Device, Route, Step
from moetrack.runtime.loading import DeviceRequest, OpenModel, needs_pytorch, open_model


class InstrumentedModel:
    """For one tracker, which closes the back end. Call `release` before that."""

    def __init__(self, model: Path | None, device: str, threads: int | None) -> None:
        if model and needs_pytorch(model, device):
            from moetrack.model.backend import TorchModel

            self.opened = open_model(TorchModel.load(model), device, threads)
        else:
            self.opened = open_model(model, device, threads)
        backend = self.opened.backend
        self.gpu = backend.device.gpu if isinstance(backend.device, CudaDevice) else None
        self._clock = (
            _CudaClock(backend.device) if isinstance(backend.device, CudaDevice) else _CpuClock(backend.device)
        )
        self._earlier_passes = 0
        vars(backend.device).update(run=self._clock.run)

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        return self.opened

    def start_frame(self) -> None:
        self._clock.start_frame()
        self._earlier_passes = self.opened.backend.passes

    def work(self) -> Work:
        return Work(self._clock.stage_seconds(), self.opened.backend.passes - self._earlier_passes)

    def release(self) -> None:
        self._clock.release()


class _CpuClock:
    """Reads the time as each step of a frame begins and ends. Encoding a template counts as the backbone."""

    def __init__(self, device: Device) -> None:
        self._run = device.run
        self._marks: list[float] = []
        self._marked = cache(self._with_marks)

    def start_frame(self) -> None:
        self._marks.clear()

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> Sequence[Decoded]:
        self._mark()
        return self._run(crops, size, self._marked(route))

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
        self._device, self._run = device, device.run
        self._searches: list[tuple[Sequence[_native.Crop], int, Route]] = []
        self._launcher = cache(self._capture)

    def start_frame(self) -> None:
        self._searches.clear()

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> Sequence[Decoded]:
        self._searches.append((crops, size, route))
        return self._run(crops, size, route)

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
        return self._device.capture(partial(self._device.enqueue_steps, steps))

    def _seconds(self, work: Callable[[], None]) -> float:
        started = perf_counter()
        work()
        _native.synchronise(self._device.stream)
        return perf_counter() - started
