"""OWL-ViT, with its text and image encoders run apart so that a description is encoded only once."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from transformers import CLIPTokenizer, OwlViTForObjectDetection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from moetrack.model.hardware import has_bfloat16, torch_device
from moetrack.model.hub import model_folder
from moetrack.runtime.detection.tiling import Tile, in_picture
from moetrack.runtime.errors import DeviceError, InputError, ModelError
from moetrack.runtime.store.identity import NAME_LENGTH, digest_of

DEFAULT_MODEL = "google/owlvit-base-patch32"
FILES = ["*.json", "merges.txt", "*.safetensors"]
GPU_BATCH = 8
"""Tiles at once. On a CPU a batch is no faster than its tiles one by one."""


@dataclass(frozen=True)
class Regions:
    """The boxes that the model proposes in a picture, which do not depend on the words."""

    boxes: NDArray[np.float64]
    """[N, 4] as x, y, w, h in the picture's pixels."""
    features: Tensor
    """[N, channels]."""


class OwlVit:
    """`model` is a folder, or a repository on the Hugging Face Hub. `threads` is set for all of PyTorch."""

    def __init__(
        self, model: str | os.PathLike[str] = DEFAULT_MODEL, *, device: str = "auto", threads: int | None = None
    ) -> None:
        self.name, self.device = os.fspath(model), torch_device(device, "--find-device")
        self.dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        if threads:
            torch.set_num_threads(threads)
        remedy = "give an OWL-ViT folder with --find-model"
        with model_folder(self.name, FILES, "the detector", remedy) as self._folder:
            loaded: Any = OwlViTForObjectDetection.from_pretrained(
                self._folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
            )
            network, report = loaded
            self._tokenizer = CLIPTokenizer.from_pretrained(self._folder)
            self._network = network.to(self.device).eval()
        # The library would go on with random weights, or with an empty vocabulary.
        if report["missing_keys"] or len(self._tokenizer) != network.config.text_config.vocab_size:
            raise ModelError(f"{self.name} is not an OWL-ViT detector with its tokenizer; {remedy}")
        # The heads stay in float32, since bfloat16 would place a box only to 3 px of a tile.
        network.owlvit.vision_model.to(self.dtype)
        network.layer_norm.to(self.dtype)
        self._side: int = network.config.vision_config.image_size
        self._most_tokens: int = network.config.text_config.max_position_embeddings
        self._mean, self._deviation = (
            255 * torch.tensor(one, device=self.device)[:, None, None] for one in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        )

    @property
    def description(self) -> str:
        place = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "the CPU"
        return f"{self.name} in {self._precision} on {place}"

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the weights, the precision and the kind of device, but not with where the weights are kept."""
        digests = "".join(map(digest_of, sorted(self._folder.glob("[!.]*.safetensors"))))
        return f"{hashlib.sha256(digests.encode()).hexdigest()[:NAME_LENGTH]}/{self._precision}/{self.device.type}"

    @property
    def _precision(self) -> str:
        return "bf16" if self.dtype == torch.bfloat16 else "fp32"

    def shortened(self, text: str) -> str:
        """Its first words, as many as the model reads."""
        words = text.split()
        while words[self._most_tokens :] or len(self._tokenizer(" ".join(words)).input_ids) > self._most_tokens:
            words = words[: min(len(words) - 1, self._most_tokens)]
        return " ".join(words)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """[texts, channels]."""
        tokens = self._tokenizer(list(texts), padding=True, return_tensors="pt")
        if tokens.input_ids.shape[1] > self._most_tokens:
            raise InputError(f"the description is too long: the detector reads only {self.shortened(texts[0])!r}")
        queries: Tensor = self._network.owlvit.get_text_features(**tokens.to(self.device)).pooler_output
        return queries

    @torch.inference_mode()
    def regions(self, picture: NDArray[np.uint8], tiles: Sequence[Tile]) -> Regions:
        """`picture` is [height, width, 3] in B, G, R order."""
        size, batch = (picture.shape[1], picture.shape[0]), GPU_BATCH if self.device.type == "cuda" else 1
        boxes, features = [], []
        for first in range(0, len(tiles), batch):
            some = tiles[first : first + batch]
            for tile, relative, own in zip(
                some, *self._run([self._enlarged(picture, one) for one in some]), strict=True
            ):
                placed, whole = in_picture(relative, tile, size)
                boxes.append(placed[whole])
                features.append(own[torch.from_numpy(whole)])
        return Regions(np.concatenate(boxes), torch.cat(features))

    @torch.inference_mode()
    def scores(self, regions: Regions, queries: Tensor) -> NDArray[np.float32]:
        """[regions, texts], from 0 to 1."""
        logits, _ = self._network.class_predictor(regions.features, queries)
        return np.asarray(logits.sigmoid().cpu())

    def _enlarged(self, picture: NDArray[np.uint8], tile: Tile) -> NDArray[np.uint8]:
        """As the library's processor does it, which needs torchvision."""
        x, y, w, h = tile
        part = Image.fromarray(picture[y : y + h, x : x + w])
        return np.asarray(part.resize((self._side, self._side), Image.Resampling.BICUBIC))

    def _run(self, tiles: Sequence[NDArray[np.uint8]]) -> tuple[NDArray[np.float32], Tensor]:
        """Each patch's box, as centre, width and height in fractions of its tile; and its features."""
        try:
            pixels = torch.from_numpy(np.stack(tiles)).to(self.device).permute(0, 3, 1, 2).flip(1)
            grid = self._network.image_embedder(((pixels - self._mean) / self._deviation).to(self.dtype))[0].float()
            features = grid.flatten(1, 2)
            return self._network.box_predictor(features, grid).cpu().numpy(), features
        except torch.OutOfMemoryError:
            raise DeviceError("the GPU has no room for the detector; free some, or give --find-device cpu") from None
