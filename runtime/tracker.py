"""The tracker: it owns every decision, and leaves the arithmetic to a back end."""

import logging
import math
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import get_args

from moetrack.runtime import policy as decisions
from moetrack.runtime.backends.backend import Mode, modalities_for
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.gain import ThermalGain
from moetrack.runtime.geometry import Size, checked_box, window_around
from moetrack.runtime.loading import Model, open_model
from moetrack.runtime.pictures import Array, ColourOrder, Picture, view_picture
from moetrack.runtime.result import EXPERTS, MODALITIES, Box, Expert, Modality, Policy, Result

logger = logging.getLogger("moetrack")


@dataclass
class _Track:
    """All that `init` starts afresh."""

    box: Box
    size: Size
    gain: ThermalGain
    template_age: dict[Modality, int] = field(default_factory=dict)
    """Frames since each modality's newest template was cut. A modality with no template is absent."""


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
    ) -> None:
        _check_choice("expert", expert, (None, *EXPERTS))
        _check_choice("policy", policy, get_args(Policy))
        _check_choice("colour_order", colour_order, get_args(ColourOrder))
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}; give at least 1, or None for every core")
        self._pinned, self._policy, self._colour_order = expert, policy, colour_order
        self._track: _Track | None = None
        self._lock = threading.Lock()

        opened = open_model(model, device, threads)
        self._backend = opened.backend
        self._release = weakref.finalize(self, opened.backend.close)
        self.config = opened.backend.config
        self.description = opened.description
        """The back end, precision and device in use."""
        self.fingerprint = f"{opened.fingerprint}/{policy}/{expert or 'selection'}"
        """Differs between trackers whose model or settings differ."""
        logger.info("tracking with %s", self.description)

    def init(self, rgb: Array | None, tir: Array | None, box: Iterable[float]) -> None:
        """Start, or start again, on the target in `box` (x, y, w, h). Either picture may be None."""
        with self._turn():
            pictures, size = self._view(rgb, tir)
            track = _Track(checked_box(box, size), size, ThermalGain())
            self._mode(pictures)
            self._apply_gain(pictures, track.gain)
            self._cut_templates(track, pictures)
            self._track = track

    def update(self, rgb: Array | None, tir: Array | None) -> Result:
        """Find the target in the next frame. The pictures are not kept, and may be overwritten once this returns."""
        with self._turn():
            track = self._track
            if track is None:
                raise InputError("the tracker has no target yet; call init before update")
            pictures, size = self._view(rgb, tir)
            if size != track.size:
                raise InputError(f"the pictures changed from {_named(track.size)} to {_named(size)}; call init again")
            mode = self._mode(modality for modality in pictures if modality in track.template_age)
            self._apply_gain(pictures, track.gain)

            window = window_around(track.box, self.config.search_factor)
            peaks = self._backend.search(pictures, window, mode)
            if not all(math.isfinite(sum(peak)) for peak in peaks.values()):
                raise ModelError("the network's output is not finite; export or build the model again, in fp32")
            scores = {expert: peak.confidence for expert, peak in peaks.items()}
            winner = decisions.most_confident(scores)
            track.box = decisions.next_box(track.box, window, peaks[winner], size, self._policy, self.config)
            self._keep_templates_current(track, pictures, mode, scores)
            return Result(track.box, scores[winner], winner, scores, "tracking")

    def close(self) -> None:
        with self._lock:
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

    def _view(self, rgb: Array | None, tir: Array | None) -> tuple[dict[Modality, Picture], Size]:
        pictures = {
            modality: view_picture(array, modality, self._colour_order)
            for modality, array in zip(MODALITIES, (rgb, tir), strict=True)
            if array is not None
        }
        if not pictures:
            raise InputError("both pictures are None; pass at least one (cv2.imread gives None for an unreadable file)")
        sizes = [picture.size for picture in pictures.values()]
        if sizes[0] != sizes[-1]:
            raise InputError(
                f"the rgb picture is {_named(sizes[0])} and the tir one {_named(sizes[-1])}; align them to one size"
            )
        for picture in pictures.values():
            self._backend.device.admit(picture)
        return pictures, sizes[0]

    def _mode(self, available: Iterable[Modality]) -> Mode:
        mode = decisions.experts_to_run(tuple(available), self._pinned, self.config.fused_only)
        if mode:
            return mode
        if self._pinned:
            needed = " and ".join(modalities_for((self._pinned,)))
            raise InputError(f"the {self._pinned} expert needs {needed} pictures; pass them, or leave `expert` out")
        raise InputError("the only picture is of a modality that has not seen the target yet; call init with it")

    def _apply_gain(self, pictures: Mapping[Modality, Picture], gain: ThermalGain) -> None:
        thermal = pictures.get("tir")
        if thermal and thermal.is_deep:
            thermal.native.black, thermal.native.gain = gain.update(self._backend.device.survey(thermal))

    def _keep_templates_current(
        self, track: _Track, pictures: Mapping[Modality, Picture], mode: Mode, scores: Mapping[Expert, float]
    ) -> None:
        best = max(scores.values())
        due = {}
        for modality in modalities_for(mode):
            track.template_age[modality] += 1
            # Judged by its own expert, so that a blind camera keeps the last template in which it saw the target.
            confidence = scores.get(modality, best)
            if decisions.template_is_due(track.template_age[modality], confidence, self._policy, self.config):
                due[modality] = pictures[modality]
        self._cut_templates(track, due, recent_only=True)
        if best >= self.config.driving.trusted_confidence:
            newcomers = {modality: pictures[modality] for modality in pictures if modality not in track.template_age}
            self._cut_templates(track, newcomers)

    def _cut_templates(self, track: _Track, pictures: Mapping[Modality, Picture], *, recent_only: bool = False) -> None:
        if pictures:
            self._backend.set_templates(pictures, track.box, recent_only=recent_only)
            track.template_age.update(dict.fromkeys(pictures, 0))


def _check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")


def _named(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
