"""The public tracker: it checks what it is given, and joins the policy's decisions to a back end's arithmetic."""

import logging
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import get_args

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.batching import Mode, modalities_for
from moetrack.runtime.backends.search import Response, SearchInput, SearchRequest, Template
from moetrack.runtime.errors import InputError
from moetrack.runtime.gain import ThermalGain
from moetrack.runtime.geometry import Peak, Window, angles_to, centre_of, checked_box, named_size
from moetrack.runtime.intake import Intake
from moetrack.runtime.loading import Model, open_model
from moetrack.runtime.pictures import Array, ColourOrder, PictureView
from moetrack.runtime.policy.health import HEALTHY, Health
from moetrack.runtime.policy.track import FIELD_REVISION, Track
from moetrack.runtime.result import EXPERTS, Box, Expert, Modality, Policy, Result
from moetrack.runtime.watch import Watch

logger = logging.getLogger("moetrack")


class Tracker:
    """Follows one target through visible and thermal pictures.

    Args:
        model: an exported or built folder, weights that `trt-build` has built an engine for, or a
            `moetrack.model.backend.TorchModel`. None is the built-in model.
        device: "auto", "cpu", "cuda" or "cuda:N". `description` says what "auto" chose, and why.
        expert: use only this expert, instead of the most confident one on each frame.
        policy: "paper" is the published algorithm and nothing else.
        colour_order: of the pictures; OpenCV reads "bgr". A fourth channel is ignored.
        threads: for the network on the CPU. None is one for each core.
        alignment: from `moetrack align`, for cameras whose pictures do not coincide. Boxes are then in visible pixels.
        black_hot: the thermal camera shows hot things dark.
        field_of_view: in degrees across the picture that boxes are in. Results then carry `angles`.
        resting: let a camera that has been useless for a while sit out most frames, which halves their cost.

    Any thread may call a tracker; calls take turns. Its memory is freed by `close`, at the end of a `with` block, or
    when it is garbage collected.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model | None = None,
        *,
        device: str = "auto",
        expert: Expert | None = None,
        policy: Policy = "field",
        colour_order: ColourOrder = "bgr",
        threads: int | None = None,
        alignment: str | os.PathLike[str] | Alignment | None = None,
        black_hot: bool = False,
        field_of_view: float | None = None,
        resting: bool = True,
    ) -> None:
        _check_choice("expert", expert, (None, *EXPERTS))
        _check_choice("policy", policy, get_args(Policy))
        _check_choice("colour_order", colour_order, get_args(ColourOrder))
        if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
            raise InputError(f"threads is {threads!r}; give a whole number from 1, or None for every core")
        if not isinstance(alignment, str | os.PathLike | Alignment | None):
            raise InputError(f"the alignment is a {type(alignment).__name__}; give an Alignment, or the path of one")
        if field_of_view is not None and not 0 < field_of_view < 180:
            raise InputError(f"the field of view is {field_of_view}; give the degrees across, between 0 and 180")
        self.alignment = Alignment.load(alignment) if isinstance(alignment, str | os.PathLike) else alignment
        self._pinned, self._policy, self._field_of_view, self._resting = expert, policy, field_of_view, resting
        self._track: Track | None = None
        self._watch: Watch | None = None
        self._gain = ThermalGain()
        self._templates: dict[Modality, tuple[Template, ...]] = {}
        self._responses: dict[Expert, Response] = {}
        self._lock = threading.Lock()

        opened = open_model(model, device, threads)
        self._backend = opened.backend
        self._intake = Intake(opened.backend.device, colour_order, self.alignment, black_hot)
        self._release = weakref.finalize(self, _close_in_turn, self._lock, opened.backend)
        self.config = opened.backend.config
        self.description = opened.description
        """The back end, precision and device in use."""
        cameras = ("/black-hot" if black_hot else "") + (f"/{self.alignment.digest}" if self.alignment else "")
        rules = "paper" if policy == "paper" else f"field-{FIELD_REVISION}{'' if resting else '-never-resting'}"
        self.fingerprint = f"{opened.fingerprint}/{rules}/{expert or 'selection'}{cameras}"
        """Differs between trackers whose model or settings may give different boxes."""
        logger.info("tracking with %s", self.description)

    def init(self, rgb: Array | None, tir: Array | None, box: Iterable[float]) -> None:
        """Start, or start again, on the target in `box` (x, y, w, h). Either picture may be None."""
        with self._turn():
            pictures = self._intake.view(rgb, tir)
            size = self._intake.size_of(pictures)
            box = checked_box(box, size)
            needs_thermal = "rgb" not in pictures or self._pinned in ("tir", "fused")
            if needs_thermal and self.alignment and not self.alignment.covers(centre_of(box)):
                raise InputError("the box is outside the thermal picture; start inside it, or on the visible camera")
            gain, watch = ThermalGain(), Watch(self._backend.device, size, self.alignment)
            self._intake.prepare(pictures, gain)
            health = self._examine(watch, pictures, box)
            self._track = Track(box, size, pictures, self.config, self._policy, self._pinned, health, self._resting)
            self._gain, self._watch = gain, watch
            self._set_templates(pictures, box)

    def update(self, rgb: Array | None, tir: Array | None) -> Result:
        """Find the target in the next frame. The pictures are not kept, and may be overwritten once this returns."""
        with self._turn():
            track, watch = self._track, self._watch
            if track is None or watch is None:
                raise InputError("the tracker has no target yet; call init before update")
            pictures = self._intake.view(rgb, tir)
            if (pictures or self._policy == "paper") and (size := self._intake.size_of(pictures)) != track.size:
                raise InputError(
                    f"the pictures changed from {named_size(track.size)} to {named_size(size)}; "
                    "call init again, or give an alignment if the cameras differ in size"
                )
            self._intake.prepare(pictures, self._gain)
            health = self._examine(watch, pictures, track.box)
            result, cuts = track.step(pictures, partial(self._search, pictures), self._summits, health)
            for modalities, recent_only in ((cuts.all_templates, False), (cuts.recent_only, True)):
                if modalities and result.box:
                    chosen = {modality: pictures[modality] for modality in modalities}
                    self._set_templates(chosen, result.box, recent_only=recent_only)
            if self._field_of_view and result.box:
                return replace(result, angles=angles_to(result.box, track.size, self._field_of_view))
            return result

    def close(self) -> None:
        self._release()

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if not self._release.alive:
                raise InputError("the tracker is closed; make a new one")
            with self._backend.device.active():
                yield

    def _examine(self, watch: Watch, pictures: Mapping[Modality, PictureView], box: Box | None) -> Health:
        return watch.examine(pictures, box) if self._policy == "field" else HEALTHY

    def _search(
        self, pictures: Mapping[Modality, PictureView], window: Window, mode: Mode, first_only: bool
    ) -> dict[Expert, Peak]:
        inputs = {}
        for modality in modalities_for(mode):
            templates = self._templates[modality]
            inputs[modality] = SearchInput(
                pictures[modality], window, templates[:1] * len(templates) if first_only else templates
            )
        (responses,) = self._backend.search([SearchRequest(inputs, mode)])
        self._responses |= responses
        return {expert: response.peak for expert, response in responses.items()}

    def _summits(self, expert: Expert, floor: float) -> list[Peak]:
        return [peak for peak in self._responses[expert].maxima if peak.confidence >= floor]

    def _set_templates(self, pictures: Mapping[Modality, PictureView], box: Box, *, recent_only: bool = False) -> None:
        made = self._backend.make_templates([(modality, picture, box) for modality, picture in pictures.items()])
        for modality, template in zip(pictures, made, strict=True):
            first = self._templates[modality][0] if recent_only else template
            self._templates[modality] = (first, template)[: self.config.templates_shape[0]]


def _close_in_turn(lock: threading.Lock, backend: Backend) -> None:
    """At exit, a daemon thread may still be in the middle of a frame."""
    with lock:
        backend.close()


def _check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")
