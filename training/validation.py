"""Validation is by really tracking: a falling loss says little about holding on to the right object."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from moetrack.evaluation.datasets import LabelledSequence
from moetrack.evaluation.one_pass import success_by_sequence
from moetrack.model.backend import TorchModel
from moetrack.model.network import MoETrack
from moetrack.runtime.tracker import Tracker
from moetrack.training.data.thermal_camera import ThermalCamera


@dataclass(frozen=True)
class Validation:
    sequences: Sequence[LabelledSequence]
    thermal: ThermalCamera

    def success_of(self, network: MoETrack, trained_on: torch.device) -> float:
        model, device = TorchModel(copy.deepcopy(network).cpu()), "auto" if trained_on.type == "cuda" else "cpu"
        with Tracker(
            model, device=device, alignment=self.thermal.alignment, black_hot=self.thermal.black_hot
        ) as tracker:
            return fmean(success_by_sequence(tracker, self.sequences).values())
