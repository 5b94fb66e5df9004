"""One training sample: a scene's templates and search for each modality, and whether the target can be seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from moetrack.evaluation.datasets import LabelledSequence
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.frames import Picture
from moetrack.training.data import faults, splices
from moetrack.training.data.cameras import Cameras
from moetrack.training.data.cutouts import cut_out
from moetrack.training.data.moments import choose_moments, surroundings_shown
from moetrack.training.data.pasted import PastedScenes
from moetrack.training.data.sequences import Kept, SequenceScenes
from moetrack.training.data.shots import THERMAL, Framing, Moment, Random, Scenes, Shot
from moetrack.training.data.still_scenes import StillScenes
from moetrack.training.data.stills import Still
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.recipes import Sampling


@dataclass(frozen=True)
class View:
    """One camera's part of a sample."""

    pictures: list[Picture]
    """The templates, then the search."""
    boxes: list[Box]
    """For a template, the box that the tracker believed; for the search, the true one."""
    visible: bool


class Sampler:
    def __init__(
        self,
        config: ModelConfig,
        sampling: Sampling,
        sequences: Sequence[LabelledSequence],
        stills: list[list[Still]],
        thermal: ThermalCamera | None = None,
    ) -> None:
        self._config, self._sampling = config, sampling
        detail = 1.4 * config.search_size / config.search_factor
        cutouts = [cutout for group in stills for still in group for cutout in cut_out(still, detail)]
        # Pictures made to show one large object are poor as scenery.
        scenery = [group for group in stills if not any(still.mask for still in group)] or stills
        camera, kept = thermal or ThermalCamera(), Kept(surroundings_shown(sampling), detail)
        filmed = SequenceScenes(sequences, camera, sampling.max_gap, kept) if sequences else None
        self._pasted = PastedScenes(cutouts, scenery, sampling.sunlit) if cutouts else None
        weighted: list[tuple[Scenes | None, float]] = [
            (filmed, sampling.sequences),
            (self._pasted, sampling.pasted),
            (StillScenes(scenery) if stills else None, sampling.stills),
        ]
        self._scenes = [scenes for scenes, weight in weighted if scenes and weight]
        if not self._scenes:
            raise InputError("there is nothing to train on; give labelled sequences, or stills with --stills")
        weights = np.array([weight for scenes, weight in weighted if scenes and weight])
        self._weights = weights / weights.sum()

    def sample(self, random: Random, modalities: tuple[Modality, ...]) -> dict[Modality, View]:
        paired = len(modalities) > 1
        shots, present = self._shots(random, may_be_thermal=not paired)
        views = {modality: _view(shots, modality, present) for modality in modalities}
        if paired and random.random() < self._sampling.augmented / 2:
            views["tir"] = _misaligned(random, views["tir"])
        if random.random() < self._sampling.invalid / (1 if paired else 5):
            victim = modalities[random.integers(len(modalities))]
            views[victim] = _impaired(random, views[victim], victim)
        return views

    def _shots(self, random: Random, *, may_be_thermal: bool) -> tuple[list[Shot], bool]:
        augmented = random.random() < self._sampling.augmented
        scenes = self._scenes[random.choice(len(self._scenes), p=self._weights)]
        moments = choose_moments(random, self._config, self._sampling)
        shots, present = self._staged(random, scenes, moments, augmented=augmented)
        if augmented and self._pasted:
            for shot, moment in zip(shots, moments, strict=True):
                if random.random() < 0.3 * (1 - moment.change):
                    self._pasted.occlude(random, shot)
                if moment.change == 0 and scenes is not self._pasted and random.random() < 0.4:
                    self._pasted.distract(random, shot)

        cameras = Cameras(random, augmented=augmented, may_be_thermal=may_be_thermal, soften=scenes is self._pasted)
        mirrored = random.random() < 0.5
        for index, (shot, moment) in enumerate(zip(shots, moments, strict=True)):
            box = shot.box if index == len(shots) - 1 else self._believed_box(random, shot, moment)
            shots[index] = Shot(cameras.record(random, shot.pixels, moment.change), box)
        if moments[-1].mirrored:
            shots[-1] = shots[-1].mirrored()
        if self._config.recent_template and random.random() < 0.2:  # as before the first refresh, or with none
            shots[1] = shots[0]
        return [shot.mirrored() for shot in shots] if mirrored else shots, present

    def _staged(
        self, random: Random, scenes: Scenes, moments: list[Moment], *, augmented: bool
    ) -> tuple[list[Shot], bool]:
        """The scene's shots, and whether the target is in the search."""
        shots, sampling = scenes.shoot(random, moments, augmented=augmented), self._sampling
        present = random.random() >= sampling.absent
        spliced = sampling.spliced and (augmented or not present) and random.random() < sampling.spliced
        if present:
            if spliced and scenes is not self._pasted:  # those have look-alikes already
                shots[-1] = splices.confusing_search(random, scenes, moments, shots)
        elif spliced:
            shots = splices.deserted(random, scenes, moments, shots)
        elif random.random() < 0.5:  # some other thing is where the target should be
            shots[-1] = scenes.shoot(random, moments[-1:], augmented=augmented)[0]
        else:
            shots[-1] = replace(shots[-1], pixels=faults.hidden(random, shots[-1].pixels, shots[-1].box, 1))
        return shots, present

    def _believed_box(self, random: Random, shot: Shot, moment: Moment) -> Box:
        """A template is always centred on the box that it was cut for, right or wrong."""
        exact = moment.framing.shift_x == 0
        aspect = shot.box[2] / shot.box[3] * math.exp(random.normal(0, 0.03 if exact else 0.25))
        size = self._config.template_size
        return Framing(size, size / self._config.template_factor).box(aspect)


def _view(shots: list[Shot], modality: Modality, visible: bool) -> View:
    pictures = [
        cv2.cvtColor(shot.pixels, cv2.COLOR_BGRA2BGR) if modality == "rgb" else cv2.extractChannel(shot.pixels, THERMAL)
        for shot in shots
    ]
    return View(pictures, [shot.box for shot in shots], visible)


def _misaligned(random: Random, view: View) -> View:
    """Parallax shifts the templates too, so the box to report is still the visible camera's."""
    extent = math.sqrt(view.boxes[0][2] * view.boxes[0][3])
    shift = np.column_stack([np.eye(2), random.normal(0, 0.06 * extent, 2)])
    pictures = [cv2.warpAffine(one, shift, one.shape, borderMode=cv2.BORDER_REPLICATE) for one in view.pictures]
    return replace(view, pictures=pictures)


def _impaired(random: Random, view: View, modality: Modality) -> View:
    fault = faults.FAULTS[modality][random.integers(len(faults.FAULTS[modality]))]
    blind = random.random() < 0.6
    severity = random.uniform(0.97, 1) if blind else random.uniform(0.3, 0.6 if fault is faults.hidden else 0.8)
    # The fault may have begun since the templates were cut, have lasted throughout, or be over.
    affected = [slice(-1, None), slice(None), slice(-1)][random.choice(3, p=[0.65, 0.25, 0.1])]
    pictures = list(view.pictures)
    for index in range(len(pictures))[affected]:
        pictures[index] = fault(random, pictures[index], view.boxes[index], severity)
    return View(pictures, view.boxes, view.visible and not blind)
