"""Batches of network inputs. Each depends only on the seed and its number, so a resumed run sees the same ones."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from moetrack.runtime import _native
from moetrack.runtime.crops import Cropper
from moetrack.runtime.errors import MoETrackError
from moetrack.runtime.geometry import Window, centre_of
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.training.data.samples import Sampler
from moetrack.training.data.views import View
from moetrack.training.recipes import Rows


class Batch(NamedTuple):
    """Rows are in this order: lone RGB, the pairs' RGB, the pairs' thermal, lone thermal."""

    templates: Tensor
    search: Tensor
    boxes: Tensor
    """Centre x, centre y, w, h as fractions of the search crop."""
    visible: Tensor


class Batches(Dataset[Batch | MoETrackError]):
    def __init__(self, sampler: Sampler, rows: Rows, seed: int) -> None:
        self._sampler, self._seed = sampler, seed
        self._kinds = [MODALITIES[:1]] * rows.rgb + [MODALITIES] * rows.pairs + [MODALITIES[1:]] * rows.tir

    def __getitem__(self, index: int) -> Batch | MoETrackError:
        """An error is returned, since one raised in a loader's worker would arrive wrapped in its traceback."""
        random = np.random.default_rng([self._seed, index])
        sampler = self._sampler.for_batch(random)
        config, cropper = sampler.config, Cropper(sampler.config)
        try:
            samples = [sampler.sample(random, modalities) for modalities in self._kinds]
        except MoETrackError as error:
            return error
        rows = [(modality, sample[modality]) for modality in MODALITIES for sample in samples if modality in sample]
        templates = torch.empty(len(rows), *config.templates_shape)
        search = torch.empty(len(rows), *config.search_shape)
        for row, (modality, view) in enumerate(rows):
            _normalise(cropper, view, modality, templates[row], search[row])
        boxes = torch.tensor(
            [(*centre_of(view.boxes[-1]), *view.boxes[-1][2:]) for _, view in rows], dtype=torch.float32
        )
        visible = torch.tensor([bool(view.visible) for _, view in rows])
        return Batch(templates, search, boxes / config.search_size, visible)


def _normalise(cropper: Cropper, view: View, modality: Modality, templates: Tensor, search: Tensor) -> None:
    # A crop never reads a picture's last row and column, so each gets one to spare.
    pictures = [
        view_picture(cv2.copyMakeBorder(one, 0, 1, 0, 1, cv2.BORDER_CONSTANT), modality) for one in view.pictures
    ]
    whole_template, whole_search = Window(0, 0, templates.shape[-1]), Window(0, 0, search.shape[-1])
    crops = [
        cropper.template(picture, modality, whole_template, box, out.data_ptr())
        for picture, box, out in zip(pictures, view.boxes, templates, strict=False)
    ]
    _native.crop([*crops, cropper.search(pictures[-1], modality, whole_search, search.data_ptr())])
