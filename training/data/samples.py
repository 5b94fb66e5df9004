"""One training sample: a scene's templates and search for each modality, and whether the target can be seen."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from moetrack.evaluation.datasets import LabelledSequence
from moetrack.runtime.backends.narrow import can_narrow, narrowed
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Modality
from moetrack.training.data import clicks, faults, splices
from moetrack.training.data.cameras import Cameras
from moetrack.training.data.cutouts import cut_out
from moetrack.training.data.moments import Margin, choose_moments, surroundings_shown
from moetrack.training.data.pasted import PastedScenes
from moetrack.training.data.reticles import burn_reticle
from moetrack.training.data.sequences import Kept, SequenceScenes
from moetrack.training.data.shots import Framing, Moment, Photograph, Random, Scenes, Shot
from moetrack.training.data.still_scenes import StillScenes, any_still
from moetrack.training.data.stills import Still
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.data.views import View, impaired, misaligned, odd_thermal, view_of
from moetrack.training.recipes import Sampling


class Sampler:
    def __init__(
        self,
        config: ModelConfig,
        sampling: Sampling,
        sequences: Sequence[LabelledSequence],
        stills: list[list[Still]],
        thermal: ThermalCamera | None = None,
    ) -> None:
        sampling = sampling if config.point_prompts else sampling.model_copy(update={"clicks": 0})
        self.config, self._sampling = config, sampling
        detail = 1.4 * config.search_size / config.search_factor
        # Pictures made to show one large object are poor as scenery.
        scenery = [group for group in stills if not any(still.mask for still in group)] or stills
        camera, kept = thermal or ThermalCamera(), Kept(surroundings_shown(sampling), detail)
        filmed = SequenceScenes(sequences, camera, sampling, kept) if sequences else None
        self._scenery, self._filmed = scenery, filmed
        objects = [
            [cutout] for still in chain(*stills) for cutout in cut_out(still.photograph(), still.masks(), detail)
        ]
        objects += filmed.objects(detail) if filmed else ()
        self._pasted = PastedScenes(objects, self._background, sampling.sunlit) if objects else None
        boxed = [[still for still in group if still.boxes()] for group in stills] if sampling.clicks else []
        self._objects_in_stills = StillScenes([group for group in boxed if group], 1) if any(boxed) else None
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

    def for_batch(self, random: Random) -> "Sampler":
        """This one, or one for the narrow searches of steady tracking. A batch's searches must be of one size."""
        config, sampling = self.config, self._sampling
        if not (sampling.narrow and can_narrow(config) and random.random() < sampling.narrow):
            return self
        factor = config.search_factor * narrowed(config).search_size / config.search_size
        narrow = copy.copy(self)
        narrow.config = narrowed(config).model_copy(update={"search_factor": factor})
        narrow._sampling = sampling.model_copy(update={"returning": 0, "clicks": 0})
        return narrow

    def sample(self, random: Random, modalities: tuple[Modality, ...]) -> dict[Modality, View]:
        paired = len(modalities) > 1
        sampling = self._sampling
        if random.random() < sampling.clicks:
            shots = self._clicked(random, may_be_thermal=not paired)
            return {modality: view_of(shots, modality, True) for modality in modalities}
        shots, present = self._shots(random, may_be_thermal=not paired)
        views = {modality: view_of(shots, modality, present) for modality in modalities}
        if paired and random.random() < sampling.augmented / 2:
            views["tir"] = misaligned(random, views["tir"], 0.06)
        if "tir" in views and random.random() < sampling.odd_thermal:
            views["tir"] = odd_thermal(random, views["tir"], paired=paired)
        if random.random() < sampling.invalid / (1 if paired else 5):
            victim = modalities[random.integers(len(modalities))]
            views[victim] = impaired(random, views[victim], victim)
        return views

    def _background(self, random: Random) -> Photograph:
        if self._filmed and (not self._scenery or random.random() < 0.15):
            return self._filmed.any_photograph(random)
        return any_still(random, self._scenery).photograph()

    def _any_scenes(self, random: Random) -> Scenes:
        return self._scenes[random.choice(len(self._scenes), p=self._weights)]

    def _clicked(self, random: Random, *, may_be_thermal: bool) -> list[Shot]:
        scenes, augmented = self._any_scenes(random), random.random() < self._sampling.augmented / 2
        # A pasted object's seam outlines it, and a region of a still has no outline at all.
        if isinstance(scenes, StillScenes) or (scenes is self._pasted and random.random() < 0.6):
            scenes = self._objects_in_stills or scenes
        (shot,) = scenes.shoot(random, [clicks.any_scale(random, self.config)], augmented=augmented)
        may_be_thermal &= not shot.blind
        cameras = Cameras(random, augmented=augmented, may_be_thermal=may_be_thermal, soften=scenes is self._pasted)
        shot = replace(shot, pixels=cameras.record(random, shot.pixels, 0))
        return clicks.around_a_point(random, self.config, shot.mirrored() if random.random() < 0.5 else shot)

    def _shots(self, random: Random, *, may_be_thermal: bool) -> tuple[list[Shot], bool]:
        augmented, scenes = random.random() < self._sampling.augmented, self._any_scenes(random)
        moments = choose_moments(random, self.config, self._sampling)
        margin = Margin.any(random) if random.random() < self._sampling.loose else Margin()
        shots, present = self._staged(random, scenes, [margin.inside(one) for one in moments], augmented=augmented)
        if augmented and self._pasted:
            for shot, moment in zip(shots, moments, strict=True):
                if random.random() < 0.3 * (1 - moment.change):
                    self._pasted.occlude(random, shot)
                if moment.change == 0 and scenes is not self._pasted and random.random() < 0.4:
                    self._pasted.distract(random, shot)

        may_be_thermal &= not any(shot.blind for shot in shots)
        cameras = Cameras(random, augmented=augmented, may_be_thermal=may_be_thermal, soften=scenes is self._pasted)
        shots = [
            Shot(cameras.record(random, shot.pixels, moment.change), margin.around(shot.box), shot.blind)
            for shot, moment in zip(shots, moments, strict=True)
        ]
        if random.random() < self._sampling.reticles:
            burn_reticle(random, shots)
        for index, moment in enumerate(moments[:-1]):
            shots[index] = replace(shots[index], box=self._believed_box(random, shots[index], moment))
        if moments[-1].mirrored:
            shots[-1] = shots[-1].mirrored()
        if self.config.recent_template and random.random() < 0.2:  # as before the first refresh, or with none
            shots[1] = shots[0]
        return [shot.mirrored() for shot in shots] if random.random() < 0.5 else shots, present

    def _staged(
        self, random: Random, scenes: Scenes, moments: list[Moment], *, augmented: bool
    ) -> tuple[list[Shot], bool]:
        """The scene's shots, and whether the target is in the search."""
        sampling = self._sampling
        present = random.random() >= sampling.absent
        # A score is never more harmful than on a neighbour who stays, so many empty searches have one.
        if sampling.crowded and random.random() < (sampling.crowded if present else 0.4):
            return self._crowded(random, scenes, moments, present=present, augmented=augmented), present
        spliced = (augmented or not present) and random.random() < sampling.spliced
        shots = scenes.shoot(random, moments, augmented=augmented)
        if present:
            if spliced and scenes is not self._pasted:  # those have look-alikes already
                shots[-1] = splices.confusing_search(random, scenes, moments, shots)
        elif spliced:
            shots = splices.deserted(random, scenes, moments, shots)
        elif random.random() < 0.75:  # some other thing is where the target should be
            shots[-1] = scenes.shoot(random, moments[-1:], augmented=augmented)[0]
        else:
            shots[-1] = replace(shots[-1], pixels=faults.hidden(random, shots[-1].pixels, shots[-1].box, 1))
        return shots, present

    def _crowded(
        self, random: Random, scenes: Scenes, moments: list[Moment], *, present: bool, augmented: bool
    ) -> list[Shot]:
        neighbour = splices.beside(random, moments[-1], *((0.7, 1.6) if present else (0, 0.9)))
        # A still's look-alike cannot be shown as it is, because the target is in the same picture.
        if not present and (scenes is self._pasted or (scenes is self._filmed and random.random() < 0.5)):
            return scenes.shoot(random, [*moments[:-1], neighbour], augmented=augmented)
        if present and random.random() < 0.25:
            return splices.beside_a_blot(random, scenes.shoot(random, moments, augmented=augmented), neighbour)
        *templates, search, other = scenes.shoot(random, [*moments, neighbour], augmented=augmented)
        return [*templates, (splices.together if present else splices.left_behind)(random, search, other)]

    def _believed_box(self, random: Random, shot: Shot, moment: Moment) -> Box:
        """A template is always centred on the box that it was cut for, right or wrong."""
        exact = moment.framing.shift_x == 0
        aspect = shot.box[2] / shot.box[3] * math.exp(random.normal(0, 0.03 if exact else 0.25))
        size = self.config.template_size
        return Framing(size, size / self.config.template_factor).box(aspect)
