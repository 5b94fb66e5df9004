"""Boxes with scores, as detectors give them and as other libraries take them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moetrack.runtime.errors import DeviceError, InputError, install_command
from moetrack.runtime.result import Box, Result

MAX_DETECTIONS = 10_000
"""In one frame. A detector that gives more has not suppressed its non-maxima."""
NO_CLASS = -1


class ClassName(str):
    """A label that keeps its detector's number for the class, so that results can go out with it."""

    class_id: int

    @classmethod
    def of(cls, name: object, class_id: int) -> "ClassName":
        label = cls(name)
        label.class_id = int(class_id)
        return label


class Detection(NamedTuple):
    box: Box
    score: float
    label: str | None


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """The objects in one frame. Iterating gives each one's box, score and label."""

    boxes: NDArray[np.float64]
    """[N, 4] as x, y, w, h, in the pixels that a tracker's boxes are in."""
    scores: NDArray[np.float64]
    """[N], higher for a surer one. Without any, all are 1."""
    labels: tuple[str | None, ...]
    ids: tuple[int, ...] | None
    """The targets' ids, where these are a tracker's results."""

    def __init__(
        self,
        boxes: ArrayLike = (),
        scores: ArrayLike | None = None,
        labels: ArrayLike | tuple[str | None, ...] | None = None,
        ids: ArrayLike | None = None,
    ) -> None:
        boxes = _numbers(boxes, "boxes")
        boxes = boxes if boxes.size else boxes.reshape(0, 4)
        if boxes.shape[1:] != (4,):
            raise InputError(f"the detections' boxes have shape {boxes.shape}; give a row of x, y, w, h for each")
        if len(boxes) > MAX_DETECTIONS:
            raise InputError(f"there are {len(boxes)} detections in one frame; give the best {MAX_DETECTIONS} at most")
        if (boxes[:, 2:] < 0).any():
            raise InputError("a detection has a negative width or height; give x, y, w, h")
        scores = _numbers(np.ones(len(boxes)) if scores is None else scores, "scores")
        names = np.full(len(boxes), None) if labels is None else np.asarray(labels, object)
        for name, column in {"scores": scores, "labels": names, "ids": ids}.items():
            if column is not None and np.shape(column) != (len(boxes),):
                raise InputError(f"the {name} have shape {np.shape(column)}; give one for each of {len(boxes)} boxes")
        vars(self).update(
            boxes=boxes,
            scores=scores,
            labels=tuple(name if isinstance(name, ClassName | None) else str(name) for name in names),
            ids=None if ids is None else tuple(_numbers(ids, "ids").astype(int).tolist()),
        )

    @classmethod
    def of(cls, found: Any) -> "Detections":
        """From `supervision.Detections`, a list of `Detection`, or rows of x, y, w, h and perhaps a score."""
        if isinstance(found, Detections):
            return found
        if hasattr(found, "xyxy"):
            corners = _numbers(found.xyxy, "boxes")
            boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
            names = found.data.get("class_name", found.class_id)
            labels = names if found.class_id is None else tuple(map(ClassName.of, names, found.class_id))
            return cls(boxes, found.confidence, labels)
        if isinstance(found, list) and found and all(isinstance(one, Detection) for one in found):
            return cls(*zip(*found, strict=True))
        rows = _numbers(found, "rows")
        return cls(rows[:, :4], rows[:, 4]) if rows.shape[1:] == (5,) else cls(rows)

    @classmethod
    def of_results(cls, results: Mapping[int, Result], labels: Mapping[int, str] | None = None) -> "Detections":
        """The targets that have a box, with their ids. `labels` is a tracker's."""
        seen = {target: result for target, result in results.items() if result.box}
        boxes = [one.box for one in seen.values() if one.box]
        names = tuple(map((labels or {}).get, seen))
        return cls(boxes, [one.confidence for one in seen.values()], names, list(seen))

    def to_supervision(self) -> Any:
        """With the ids as `tracker_id` and the labels as `class_name`. `class_id` is the one that came in, or -1."""
        try:
            import supervision
        except ImportError:
            raise DeviceError(f"supervision is not installed; run {install_command('supervision')}") from None
        return supervision.Detections(
            xyxy=np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]]),
            confidence=self.scores.copy(),
            class_id=np.array([getattr(label, "class_id", NO_CLASS) for label in self.labels], int),
            tracker_id=None if self.ids is None else np.array(self.ids, int),
            data={"class_name": np.array([label or "" for label in self.labels], str)},
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def __iter__(self) -> Iterator[Detection]:
        return map(Detection, map(tuple, self.boxes.tolist()), self.scores.tolist(), self.labels)

    def __getitem__(self, which: slice | ArrayLike) -> "Detections":
        """Those that a slice, a mask or some indices choose."""
        rows = np.atleast_1d(np.arange(len(self))[which])  # type: ignore[index]
        ids = None if self.ids is None else [self.ids[row] for row in rows]
        return Detections(self.boxes[rows], self.scores[rows], tuple(self.labels[row] for row in rows), ids)

    def best_first(self) -> "Detections":
        return self[np.argsort(-self.scores, kind="stable")]


def _numbers(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """A read-only copy."""
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the detections' {name} are not an array of numbers; give one row for each") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"the detections' {name} are not all finite numbers; leave out those that are not")
    numbers.flags.writeable = False
    return numbers
