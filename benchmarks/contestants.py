"""moetrack's own trackers, as contestants."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import Literal

import numpy as np

from moetrack.benchmarks.clips import Frame
from moetrack.benchmarks.instrumented import InstrumentedModel
from moetrack.benchmarks.timing import STAGES, Work
from moetrack.evaluation.runner import as_box
from moetrack.runtime.backends.search import Response, SearchInput, SearchRequest, Template
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box, Expert, Modality, Policy
from moetrack.runtime.sources.frames import Picture

Thermal = Literal["seeing", "blind", "absent"]


class Ours:
    """One tracker, on `count` of a clip's targets from the `first`."""

    def __init__(
        self,
        model: Path | None,
        device: str,
        threads: int | None,
        policy: Policy = "field",
        thermal: Thermal = "seeing",
        *,
        first: int = 0,
        count: int = 1,
    ) -> None:
        self.model = InstrumentedModel(model, device, threads)
        self._tracker = MultiTracker(self.model, policy=policy)
        self.description = self._tracker.description
        self._thermal, self._targets = thermal, slice(first, first + count)

    def init(self, frame: Frame) -> None:
        # A blank or unchanging picture would be dropped unseen, without the probes that resting pays for.
        is_blind = self._thermal == "blind"
        noise = np.random.default_rng(0).integers(112, 144, (3 * is_blind, *frame.tir.shape), np.uint8)
        self._instead: cycle[Picture | None] = cycle(noise if is_blind else [None])
        for target in self._tracker.targets:
            self._tracker.remove(target)
        for box in frame.boxes[self._targets]:
            self._tracker.add(frame.rgb, None if self._thermal == "absent" else frame.tir, as_box(box), frame.time)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        self.model.start_frame()
        tir = frame.tir if self._thermal == "seeing" else next(self._instead)
        return [result.box for result in self._tracker.update(frame.rgb, tir, frame.time).values()]

    def work(self) -> Work:
        return self.model.work()

    def close(self) -> None:
        self.model.release()
        self._tracker.close()


class Separate:
    """A tracker for each target, called one after another."""

    def __init__(self, model: Path | None, device: str, threads: int | None, count: int) -> None:
        self._trackers = [Ours(model, device, threads, first=index) for index in range(count)]
        self.description = self._trackers[0].description

    def init(self, frame: Frame) -> None:
        for tracker in self._trackers:
            tracker.init(frame)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        return [box for tracker in self._trackers for box in tracker.update(frame)]

    def work(self) -> Work:
        each = [tracker.work() for tracker in self._trackers]
        seconds = {stage: sum(one.stage_seconds[stage] for one in each) for stage in STAGES}
        return Work(seconds, sum(one.passes or 0 for one in each))

    def close(self) -> None:
        for tracker in self._trackers:
            tracker.close()


class Replay:
    """Times weights that cannot track: the built-in model tracks, and this model repeats its every search and template.

    The time counted is the whole frame's, less what the built-in model's own crops and network took.
    """

    def __init__(self, model: Path | None, device: str, threads: int | None) -> None:
        self._leader, self._model = Ours(None, "cpu", threads), InstrumentedModel(model, device, threads)
        self.description = f"{self._model.opened.description}, repeating the built-in model's searches"
        self._backend, leading = self._model.opened.backend, self._leader.model.opened.backend
        self._their_search, self._make_their_templates = leading.search, leading.make_templates
        vars(leading).update(search=self._search, make_templates=self._make_templates)
        self._templates: dict[int, Template] = {}
        """Ours, by the address of the built-in model's."""
        self._uncounted = 0.0

    def init(self, frame: Frame) -> None:
        self._leader.init(frame)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        self._model.start_frame()
        self._uncounted = 0.0
        self._leader.update(frame)
        return []

    def work(self) -> Work:
        return self._model.work()._replace(uncounted_seconds=self._uncounted)

    def close(self) -> None:
        self._leader.close()
        self._model.release()
        self._backend.close()

    def _make_templates(self, wanted: Sequence[tuple[Modality, PictureView, Box]]) -> list[Template]:
        started = perf_counter()
        theirs = self._make_their_templates(wanted)
        self._uncounted += perf_counter() - started
        with self._backend.device.active():
            ours = self._backend.make_templates(wanted)
        self._templates.update(zip((template.address for template in theirs), ours, strict=True))
        return theirs

    def _search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]:
        started = perf_counter()
        responses = self._their_search(requests)
        repeated = [
            request._replace(inputs={modality: self._with_ours(one) for modality, one in request.inputs.items()})
            for request in requests
        ]
        self._uncounted += perf_counter() - started
        with self._backend.device.active():
            self._backend.search(repeated)
        return responses

    def _with_ours(self, theirs: SearchInput) -> SearchInput:
        slots = self._backend.config.templates_shape[0]
        return theirs._replace(templates=tuple(self._templates[one.address] for one in theirs.templates[:slots]))
