"""SAM 2.1 on batches of small crops.

The library's own video session runs one object at a time on whole frames. Here every row of a batch is a different
target in a crop of its own, so this file drives the library's modules itself. A test holds it to the session's masks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import Sam2Model, Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from moetrack.model.hardware import has_bfloat16
from moetrack.model.hub import model_folder
from moetrack.runtime.errors import ModelError
from moetrack.training.labelling.teacher import Masks

SIZE = 224
"""The side of a crop in pixels. SAM's attention windows fit multiples of it."""
CELLS = SIZE // 16
SCENE = 2 * SIZE
"""The side of a picture that is prompted with points. At SIZE, SAM cannot tell which of its masks are objects."""
POINTS_AT_ONCE = 16
RECENT_MEMORIES = 3
"""Frames remembered beside the first."""
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ABSENT = -1024.0
"""The logit of every pixel where SAM says that the object is not there."""

Crops = NDArray[np.uint8]
"""[rows, 3, SIZE, SIZE], in R, G, B order."""


@dataclass(frozen=True)
class Memory:
    """Of the first frame and then the latest ones, oldest first. Tensors are [tokens, rows, channels]."""

    features: tuple[Tensor, ...] = ()
    pointers: tuple[Tensor, ...] = ()
    frames: int = 0

    def of_rows(self, rows: Sequence[int]) -> "Memory":
        features, pointers = (tuple(one[:, list(rows)] for one in part) for part in (self.features, self.pointers))
        return replace(self, features=features, pointers=pointers)


class Sam:
    size, scene_size = SIZE, SCENE

    def __init__(self, name: str, device: torch.device) -> None:
        """`name` is a folder, or a repository on the Hugging Face Hub."""
        self.device = device
        self.dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self._model = load_model(name, Sam2VideoModel, SIZE, self.dtype, device)
        self._scene_model = load_model(name, Sam2Model, SCENE, self.dtype, device)
        self._mean, self._deviation = (
            255 * torch.tensor(one, device=device)[:, None, None] for one in (MEAN, DEVIATION)
        )
        with torch.inference_mode():
            self._grid = self._model.get_image_wide_positional_embeddings()
            blank = torch.zeros(1, 256, CELLS, CELLS, device=device, dtype=self.dtype)
            _, positions = self._model.memory_encoder(blank, blank.new_zeros(1, 1, SIZE, SIZE))
            self._memory_positions = _tokens(positions)

    @torch.inference_mode()
    def at_points(self, scene: NDArray[np.uint8], points: NDArray[Any]) -> Masks:
        """Three readings, from a part to the whole, of what lies at each point of a [3, SCENE, SCENE] picture."""
        features = self._scene_model.get_image_embeddings(self._normalised(scene[None]))
        parts = [
            self._scene_model(image_embeddings=features, input_points=part[None, :, None])
            for part in torch.split(self._tensor(points), POINTS_AT_ONCE)
        ]
        logits = torch.cat([part.pred_masks[0] for part in parts])
        return _masks(_enlarged(logits).flatten(0, 1), torch.cat([part.iou_scores.flatten() for part in parts]))

    @torch.inference_mode()
    def start(self, crops: Crops, corners: NDArray[Any]) -> tuple[Masks, Memory]:
        """The object in each crop's box, which is x1, y1, x2, y2."""
        *fine, coarse = self._encode(crops).fpn_hidden_states
        decoded = self._decode(fine, coarse + self._model.no_memory_embedding, corners=self._tensor(corners)[:, None])
        return self._remember(Memory(), coarse, *decoded)

    @torch.inference_mode()
    def step(self, crops: Crops, memory: Memory) -> tuple[Masks, Memory]:
        """The remembered objects, one frame on."""
        encoded = self._encode(crops)
        *fine, coarse = encoded.fpn_hidden_states
        tokens, positions, pointer_tokens = self._recall(memory)
        attended = self._model.memory_attention(
            coarse, tokens, encoded.fpn_position_encoding[-1], positions, pointer_tokens
        )
        return self._remember(memory, coarse, *self._decode(fine, attended[0].transpose(0, 1)))

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _normalised(self, crops: Crops) -> Tensor:
        return ((torch.from_numpy(crops).to(self.device) - self._mean) / self._deviation).to(self.dtype)

    def _encode(self, crops: Crops) -> Any:
        return self._model.get_image_features(self._normalised(crops), return_dict=True)

    def _decode(
        self, fine: list[Tensor], coarse: Tensor, corners: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each candidate mask's logits, quality and token, and whether the object is there at all."""
        rows = coarse.shape[1]
        no_point = coarse.new_zeros(rows, 1, 1, 2), torch.full((rows, 1, 1), -1, device=self.device)
        sparse, dense = self._model.prompt_encoder(*(no_point if corners is None else (None, None)), corners, None)
        logits, quality, tokens, presence = self._model.mask_decoder(
            image_embeddings=_maps(coarse),
            image_positional_embeddings=self._grid.expand(rows, -1, -1, -1),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=corners is None,
            high_resolution_features=[_maps(level) for level in fine],
        )
        present = presence.flatten() > 0
        return logits[:, 0].where(present[:, None, None, None], ABSENT), quality[:, 0], tokens[:, 0], present

    def _remember(
        self, memory: Memory, coarse: Tensor, logits: Tensor, quality: Tensor, tokens: Tensor, present: Tensor
    ) -> tuple[Masks, Memory]:
        model, best = self._model, (torch.arange(len(logits), device=self.device), quality.argmax(1))
        logits = _enlarged(logits[best][:, None])
        soft = logits.sigmoid() if memory.frames else (logits > 0).float()
        scaled = soft * model.config.sigmoid_scale_for_mem_enc + model.config.sigmoid_bias_for_mem_enc
        features = _tokens(model.memory_encoder(_maps(coarse), scaled.to(self.dtype))[0])
        features = features + ~present[:, None] * model.occlusion_spatial_embedding_parameter
        pointer = model.object_pointer_proj(tokens[best]).where(present[:, None], model.no_object_pointer)
        pointer = pointer.unflatten(1, (-1, model.mem_dim)).transpose(0, 1)
        return _masks(logits[:, 0], quality[best]), Memory(
            _appended(memory.features, features, RECENT_MEMORIES),
            _appended(memory.pointers, pointer, model.config.max_object_pointers_in_encoder - 1),
            memory.frames + 1,
        )

    def _recall(self, memory: Memory) -> tuple[Tensor, Tensor, int]:
        """The memory's tokens, their positions in space and time, and how many of the last are object pointers."""
        model = self._model
        # The first frame has the last temporal encoding; a frame of age n has number n - 1.
        slots = [-1, *range(len(memory.features) - 2, -1, -1)]
        positions = [self._memory_positions + model.memory_temporal_positional_encoding[slot] for slot in slots]
        ages = self._tensor(np.array([memory.frames, *range(len(memory.pointers) - 1, 0, -1)]))
        ages /= model.config.max_object_pointers_in_encoder - 1
        waves = get_1d_sine_pe(ages, model.hidden_dim)  # type: ignore[no-untyped-call]
        times = model.temporal_positional_encoding_projection_layer(waves.to(self.dtype))
        times = times.repeat_interleave(len(memory.pointers[0]), 0)[:, None]
        return torch.cat([*memory.features, *memory.pointers]), torch.cat([*positions, times]), len(times)


def load_model(name: str, kind: Any, size: int, dtype: torch.dtype, device: torch.device) -> Any:
    """With every setting that depends on the picture's size set for `size` px."""
    remedy = "give a SAM 2.1 folder with --teacher"
    with model_folder(name, ["config.json", "*.safetensors"], "the teacher", remedy) as folder:
        config = kind.config_class.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = size
        config.memory_attention_rope_feat_sizes = [size // 16] * 2
        config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
        model, report = kind.from_pretrained(
            folder,
            config=config,
            dtype=dtype,
            # On a CPU the fused kernel is the slower one, at a crop's few tokens.
            attn_implementation="eager" if device.type == "cpu" and size == SIZE else "sdpa",
            use_safetensors=True,
            output_loading_info=True,
        )
    if report["missing_keys"]:  # The library would go on with random weights in their place.
        raise ModelError(f"{name} is not a SAM 2.1 video model; give one with --teacher")
    return model.to(device).eval()


def _appended(kept: tuple[Tensor, ...], new: Tensor, recent: int) -> tuple[Tensor, ...]:
    first, *later = (*kept, new)
    return first, *later[-recent:]


def _tokens(maps: Tensor) -> Tensor:
    return maps.flatten(2).permute(2, 0, 1)


def _maps(tokens: Tensor) -> Tensor:
    side = round(len(tokens) ** 0.5)
    return torch.unflatten(tokens.permute(1, 2, 0), 2, (side, side))


def _enlarged(logits: Tensor) -> Tensor:
    return functional.interpolate(logits.float(), (SIZE, SIZE), mode="bilinear")


def _masks(logits: Tensor, quality: Tensor) -> Masks:
    return Masks((logits > 0).cpu().numpy(), quality.float().cpu().numpy())
