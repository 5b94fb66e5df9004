"""The baseline that a researcher would run: eager float32 PyTorch, with crops normalised on the device."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from moetrack.benchmarks.baseline import Baseline
from moetrack.model.network import MoETrack
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import MODALITIES, MODALITIES_OF, Expert
from moetrack.runtime.sources.frames import Picture


def open_pytorch_baseline(config: ModelConfig, gpu_index: int | None, threads: int | None) -> Baseline:
    """With seeded weights, since an exported folder holds none and their values do not change the time."""
    if threads:
        torch.set_num_threads(threads)
    torch.manual_seed(0)
    return Baseline(config, lambda experts: EagerNetwork(MoETrack(config), experts, gpu_index), tracks=False)


class EagerNetwork:
    def __init__(self, network: MoETrack, experts: Sequence[Expert], gpu_index: int | None) -> None:
        self._device = torch.device("cpu" if gpu_index is None else f"cuda:{gpu_index}")
        self._network, self._experts = network.to(self._device).eval(), experts
        place = "the CPU" if gpu_index is None else torch.cuda.get_device_name(gpu_index)
        self.description = f"PyTorch, fp32, on {place}"
        self._normalisations = [
            torch.tensor([one.mean, one.deviation], device=self._device)[..., None, None]
            for one in map(network.config.normalisation, MODALITIES)
        ]

    def load_templates(self, templates: NDArray[np.float32]) -> None:
        self._templates = torch.from_numpy(templates).to(self._device)

    def load_searches(self, crops: Sequence[Picture]) -> None:
        self._searches = [
            (torch.from_numpy(np.atleast_3d(levels)).to(self._device).permute(2, 0, 1).flip(0) / 255 - mean) / deviation
            for levels, (mean, deviation) in zip(crops, self._normalisations, strict=True)
        ]
        self._wait()

    @torch.inference_mode()
    def run_backbone(self) -> None:
        self._features = {
            modality: self._network.features(templates[None], search[None])
            for modality, templates, search in zip(MODALITIES, self._templates, self._searches, strict=True)
        }
        self._wait()

    @torch.inference_mode()
    def run_experts(self) -> NDArray[np.float32]:
        maps = [
            self._network.heads[expert](**{name: self._features[name] for name in MODALITIES_OF[expert]})
            for expert in self._experts
        ]
        return torch.cat(maps).cpu().numpy()

    def close(self) -> None:
        del self._network

    def _wait(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.current_stream(self._device).synchronize()
