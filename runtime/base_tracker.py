"""Checks what a tracker is given, and joins the stream, the tracks and the back end."""

import ctypes
import logging
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from numbers import Integral
from typing import TypeVar, get_args

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.detection.lifecycle import MAX_TARGETS
from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.position import Orientation, check_pose
from moetrack.runtime.geometry import (
    Size,
    angles_to,
    box_about,
    centre_of,
    checked_box,
    checked_point,
    named_size,
    overlaps_any,
)
from moetrack.runtime.loading import Model, open_model
from moetrack.runtime.pictures import Array, ColourOrder
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Box, Expert, Policy, Result
from moetrack.runtime.stream.clock import check_time
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.stream import Pictures, Stream
from moetrack.runtime.stream.validation import Validator
from moetrack.runtime.tracking import click
from moetrack.runtime.tracking.experts import required_experts
from moetrack.runtime.tracking.paper import PaperTrack
from moetrack.runtime.tracking.settings import FIELD_REVISION, Settings
from moetrack.runtime.tracking.step import Target, start, step, update_templates
from moetrack.runtime.tracking.track import Track

MAX_THREADS = 256

logger = logging.getLogger("moetrack")


class BaseTracker:
    """What `Tracker` and `MultiTracker` share, which is everything but the names of their methods.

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
        resting: spend less on easy frames: one camera, a narrower search, or correlation in place of the network.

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
        check_choice("expert", expert, (None, *EXPERTS))
        check_choice("policy", policy, get_args(Policy))
        check_choice("colour_order", colour_order, get_args(ColourOrder))
        if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
            raise InputError(
                f"threads is {threads!r}; give a whole number from 1 to {MAX_THREADS}, or None for every core"
            )
        if not isinstance(alignment, str | os.PathLike | Alignment | None):
            raise InputError(f"the alignment is a {type(alignment).__name__}; give an Alignment, or the path of one")
        if field_of_view is not None and not 0 < field_of_view < 180:
            raise InputError(f"the field of view is {field_of_view}; give the degrees across, between 0 and 180")
        self.alignment = Alignment.load(alignment) if isinstance(alignment, str | os.PathLike) else alignment
        self._pinned, self._policy, self._field_of_view = expert, policy, field_of_view
        self._tracks: dict[int, Target] = {}
        self._stream: Stream | None = None
        self._ids = count(1)
        self._lock, self._process = threading.Lock(), os.getpid()

        opened = open_model(model, device, threads)
        self._backend = opened.backend
        self._validator = Validator(opened.backend.device, colour_order, self.alignment, black_hot)
        self._release = weakref.finalize(self, _close_in_turn, self._lock, opened.backend, self._process)
        self.config = opened.backend.config
        self._settings = Settings.for_model(self.config)
        self._new_track = partial(Track, settings=self._settings, pinned=expert, resting=resting)
        self.description = opened.description
        """The back end, precision and device in use."""
        cameras = ("/black-hot" if black_hot else "") + (f"/{self.alignment.digest}" if self.alignment else "")
        rules = "paper" if policy == "paper" else f"field-{FIELD_REVISION}{'' if resting else '-never-resting'}"
        self.fingerprint = f"{opened.fingerprint}/{rules}/{expert or 'selection'}{cameras}"
        """Differs between trackers whose model or settings may give different boxes."""
        logger.info("tracking with %s", self.description)

    def check(self, rgb: Array | None, tir: Array | None) -> None:
        """Raise `InputError` for pictures on which no target could be started."""
        with self._turn():
            pictures = self._validator.view(rgb, tir)
            self._validator.size_of(pictures)

    def box_at(self, rgb: Array | None, tir: Array | None, point: Iterable[float]) -> Box:
        """The box of the object under `point` (x, y). It needs a model that was trained for this."""
        with self._turn():
            pictures = self._validator.view(rgb, tir)
            size = self._validator.size_of(pictures)
            point = checked_point(point, size)
            frame = self._new_stream(size).advance(pictures, None, [])
            around = box_about(*point, min(size) / 8, min(size) / 8)
            seeing = {one: picture for one, picture in frame.pictures.items() if not frame.fault(one, around, 0)}
            if not seeing:
                raise InputError(f"no camera shows anything at {point[0]:g},{point[1]:g}; click on the target")
            return click.box_at(self._backend, seeing, size, point).box

    def close(self) -> None:
        self._release()

    def __enter__(self: "TrackerT") -> "TrackerT":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _given_box(
        self, rgb: Array | None, tir: Array | None, box: Iterable[float] | None, point: Iterable[float] | None
    ) -> Iterable[float]:
        if box is not None and point is None:
            return box
        if point is not None and box is None:
            return self.box_at(rgb, tir, point)
        raise InputError("give either a box of four numbers, x, y, w, h, or point=(x, y)")

    def _start(
        self, rgb: Array | None, tir: Array | None, box: Iterable[float], time: float | None, alone: bool
    ) -> int:
        """`alone` drops every other target, once this one is known to be good."""
        with self._turn():
            check_time(time)
            pictures = self._validator.view(rgb, tir)
            size = self._validator.size_of(pictures)
            box = checked_box(box, size)
            required_experts(pictures, self._pinned, self.config.fused_only)
            needs_thermal = "rgb" not in pictures or self._pinned in ("tir", "fused")
            if needs_thermal and self.alignment and not self.alignment.covers(centre_of(box)):
                raise InputError("the box is outside the thermal picture; start inside it, or on the visible camera")
            if len(self._tracks) == MAX_TARGETS:
                raise InputError(f"there are {MAX_TARGETS} targets already, which is the most; remove one first")
            if (stream := self._stream_for(pictures)) and not alone:
                self._check_size(pictures, stream)
                frame = stream.revisit(self._needed(pictures))
            else:
                stream = self._new_stream(size)
                frame = stream.advance(self._needed(pictures), time, [box])
            track: Target
            if self._policy == "paper":
                track = PaperTrack(box, frame, self.config, self._pinned)
                update_templates([track], self._backend)
            else:
                self._make_way(box)
                known = [one.box for one in self._tracks.values() if isinstance(one, Track) and one.is_unbroken]
                is_duplicate = not alone and overlaps_any(box, known, self._settings.same_object)
                track = self._new_track(box, frame, is_duplicate=is_duplicate)
                start([track], frame, self._backend)
            if alone:
                self._tracks.clear()
            target, self._stream = next(self._ids), stream
            self._tracks[target] = track
            return target

    def _advance(
        self, rgb: Array | None, tir: Array | None, time: float | None, pose: Orientation | None
    ) -> dict[int, Result]:
        with self._turn():
            check_time(time)
            check_pose(pose)
            pictures, stream = self._validator.view(rgb, tir), self._stream
            if not (self._tracks and stream):
                return {}
            frame, results = self._step(stream, pictures, time, pose, self._tracks)
            return self._with_angles(results, frame.size)

    def _step(
        self,
        stream: Stream,
        pictures: Pictures,
        time: float | None,
        pose: Orientation | None,
        tracks: Mapping[int, Target],
    ) -> tuple[Frame, dict[int, Result]]:
        if pictures or self._policy == "paper":
            self._check_size(pictures, stream)
        for track in tracks.values():  # Before anything has moved on, so that a refusal changes nothing.
            if isinstance(track, PaperTrack):
                track.experts_for(pictures)
        frame = stream.advance(self._needed(pictures), time, [track.box for track in tracks.values()], pose)
        return frame, dict(zip(tracks, step(list(tracks.values()), frame, self._backend, self._settings), strict=True))

    def _with_angles(self, results: dict[int, Result], size: Size) -> dict[int, Result]:
        if not (across := self._field_of_view):
            return results
        return {key: replace(one, angles=one.box and angles_to(one.box, size, across)) for key, one in results.items()}

    def _stream_for(self, pictures: Pictures) -> Stream | None:
        """The stream that these pictures go on with. With no target, they begin another."""
        return self._stream if self._tracks else None

    def _make_way(self, box: Box) -> None:
        """Called with a new target's box, once that is known to be good."""

    def _new_stream(self, size: Size) -> Stream:
        return Stream(self._validator, size, plain=self._policy == "paper")

    def _needed(self, pictures: Pictures) -> Pictures:
        return {one: pictures[one] for one in MODALITIES_OF[self._pinned or "fused"] if one in pictures}

    def _check_size(self, pictures: Pictures, stream: Stream) -> None:
        if (size := self._validator.size_of(pictures)) != stream.size:
            raise InputError(
                f"the pictures changed from {named_size(stream.size)} to {named_size(size)}; "
                "start the targets again, or give an alignment if the cameras differ in size"
            )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if os.getpid() != self._process:
            raise InputError("this tracker was made before the process forked; make a new one in the child")
        with self._lock:
            if not self._release.alive:
                raise InputError("the tracker is closed; make a new one")
            with self._backend.device.active():
                yield


TrackerT = TypeVar("TrackerT", bound=BaseTracker)


def _close_in_turn(lock: threading.Lock, backend: Backend, process: int) -> None:
    """At exit, a daemon thread may still be in the middle of a frame."""
    if os.getpid() == process:
        with lock:
            backend.close()
    else:
        # A forked child must never free it, because ONNX Runtime would join threads that only the parent has.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(backend))


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")
