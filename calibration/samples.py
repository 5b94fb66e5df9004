"""Keeps a few of the crops that a tracker makes, so that a network can be run on them again."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from moetrack.calibration.clips import Clip
from moetrack.calibration.watching import Harness, Parts, Tensor
from moetrack.evaluation.measures import Floats
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, MODALITIES, MODALITIES_OF, Expert
from moetrack.runtime.store.probe import relative_errors

MOST_SAMPLES = 96
"""Bounds the memory: ViT-B's crops take 2 MB a sample."""

Maps = Mapping[Expert, Tensor]


@dataclass(frozen=True)
class Sample:
    """A row of the backbone for one camera, or for each of two."""

    crops: Mapping[str, Tensor]
    """Templates too are crops here, so that a replay also runs the template encoder."""
    maps: dict[Expert, Tensor] = field(default_factory=dict)
    """In float32, from each expert that read the features."""

    @property
    def hardness(self) -> float:
        """High where some expert found nothing."""
        return -min(float(maps[0].max()) for maps in self.maps.values())

    def replay(self, parts: Parts) -> Maps:
        inputs = dict(self.crops)
        if "template" in parts:
            crops = inputs["templates"]
            encodings = parts["template"]({"crop": crops.reshape(-1, *crops.shape[2:])})
            inputs["templates"] = encodings.reshape(*crops.shape[:2], *encodings.shape[1:])
        features = parts["backbone"](inputs)
        rows = {"rgb": features[:1], "tir": features[-1:]}
        return {expert: parts[expert]({name: rows[name] for name in MODALITIES_OF[expert]})[0] for expert in self.maps}


class _Recorder:
    """Runs the parts, and keeps a sample of each round: its first visible row and its first thermal one."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        heads: Parts = {expert: partial(self._head, expert) for expert in EXPERTS}
        self.parts: Parts = {"template": self._encode, "backbone": self._backbone, **heads}
        self._samples: list[Sample] = []
        self._crop_of: dict[int, Tensor] = {}
        """By the hash of its encoding."""

    def take(self) -> list[Sample]:
        """Those since the last call, after which earlier templates may not be used."""
        samples, self._samples, self._crop_of = self._samples, [], {}
        return [sample for sample in samples if sample.maps]

    def _encode(self, inputs: Mapping[str, Tensor]) -> Tensor:
        encodings = self._parts["template"](inputs)
        self._crop_of.update(zip((hash(one.tobytes()) for one in encodings), inputs["crop"].copy(), strict=True))
        return encodings

    def _backbone(self, inputs: Mapping[str, Tensor]) -> Tensor:
        templates = inputs["templates"]
        if self._crop_of:
            templates = np.array([[self._crop_of[hash(one.tobytes())] for one in row] for row in templates])
        self._crops = {"templates": templates, "search": inputs["search"]}
        self._features = self._parts["backbone"](inputs)
        self._rows: dict[str, int] = {}
        self._samples.append(Sample({}))
        return self._features

    def _head(self, expert: Expert, features: Mapping[str, Tensor]) -> Tensor:
        maps = self._parts[expert](features)
        rows = {name: int((self._features == one[0]).all((1, 2, 3)).argmax()) for name, one in features.items()}
        if all(self._rows.get(name, row) == row for name, row in rows.items()):
            self._rows |= rows
            kept = [self._rows[modality] for modality in MODALITIES if modality in self._rows]
            crops = {name: tensor[kept] for name, tensor in self._crops.items()}
            self._samples[-1] = Sample(crops, {**self._samples[-1].maps, expert: maps[0]})
        return maps


def track_and_sample(harness: Harness, parts: Parts, clips: Sequence[Clip]) -> tuple[Floats, list[Sample]]:
    """The clips' overlaps; and an equal share of samples from each clip, half its hardest frames and half random."""
    recorder = _Recorder(parts)
    chooser, overlaps = random.Random(0), []
    samples: list[Sample] = []
    half_share = max(1, MOST_SAMPLES // (2 * len(clips)))
    with harness.tracker(recorder.parts) as tracker:
        for clip in clips:
            overlaps.append(clip.overlaps(tracker))
            ranked = sorted(recorder.take(), key=lambda sample: -sample.hardness)
            hard, others = ranked[:half_share], ranked[half_share:]
            samples += [*hard, *chooser.sample(others, min(half_share, len(others)))][: MOST_SAMPLES - len(samples)]
    if not samples:
        raise InputError("the tracker found no working camera in the calibration data; give video with a scene in it")
    return np.concatenate(overlaps), chooser.sample(samples, len(samples))  # so that the first few are a fair draw


def map_error(samples: Sequence[Sample], parts: Parts) -> float:
    """The relative error of scores, offsets or sizes, whichever is worst on average."""
    errors = [
        relative_errors(maps, sample.maps[expert])
        for sample in samples
        for expert, maps in sample.replay(parts).items()
    ]
    return float(np.mean(errors, axis=0).max())
