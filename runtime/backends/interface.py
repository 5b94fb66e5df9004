"""The two halves of a back end, and the memory that passes between them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Expert

Part = Literal["template", "backbone"] | Expert
"""The network comes in parts, each with a leading batch axis and float32 tensors:

template    crop -> encoding, only in a model with encoded templates
backbone    templates, search -> features
rgb, tir    the modality's features, under its name -> maps
fused       rgb, tir -> maps
"""
ALL_PARTS: tuple[Part, ...] = ("template", "backbone", *EXPERTS)

Step = Callable[[], None]
"""Runs one part on fixed buffers. On CUDA it only enqueues work on the device's stream."""


def parts_of(config: ModelConfig) -> tuple[Part, ...]:
    return ALL_PARTS if config.encoded_templates else ALL_PARTS[1:]


def input_shapes(config: ModelConfig, part: Part) -> dict[str, tuple[int, ...]]:
    """Without the batch axis."""
    if part == "template":
        return {"crop": config.templates_shape[1:]}
    if part == "backbone":
        return {"templates": (config.templates_shape[0], *config.stored_template_shape), "search": config.search_shape}
    return dict.fromkeys(MODALITIES_OF[part], config.features_shape)


def output_name(part: Part) -> str:
    return {"template": "encoding", "backbone": "features"}.get(part, "maps")


@dataclass(frozen=True)
class Buffer:
    """Contiguous float32 memory, owned by the device that allocated it."""

    address: int
    shape: tuple[int, ...]

    @property
    def bytes(self) -> int:
        return 4 * math.prod(self.shape)

    def rows(self, first: int, count: int = 1) -> "Buffer":
        return Buffer(self.address + 4 * first * math.prod(self.shape[1:]), (count, *self.shape[1:]))

    def __getitem__(self, index: int) -> "Buffer":
        return Buffer(self.rows(index).address, self.shape[1:])


Region = tuple[float, float, float, float]
"""Left, top, width and height, in the same pixels as boxes and windows."""
Decoded = Sequence[tuple[float, ...]]
"""The fields of a `Peak` for one set of maps: first the windowed peak's, and then each local maximum's."""


@dataclass(frozen=True, eq=False)
class Route:
    """All that follows the crops in a round: the network's steps, then the maps to decode."""

    steps: Sequence[Step]
    maps: Sequence[int]
    cells: int


ANY_BATCH = range(1, 129)


class Network(Protocol):
    def batch_sizes(self, part: Part) -> Sequence[int]:
        """The numbers of rows that `part` can be bound to, ascending and from 1."""

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step: ...

    def close(self) -> None: ...


class Device(Protocol):
    """Every call but `close` must be made inside `active()`, and has finished its work when it returns."""

    max_rows: int
    """The largest batch that is worth running."""
    pads: bool
    """Whether each route is costly to prepare, so that rounds are padded to a few that are prepared at the start."""

    def active(self) -> AbstractContextManager[None]: ...

    def allocate(self, shape: tuple[int, ...]) -> Buffer: ...

    def allocate_table(self, size: int) -> NDArray[np.uint8]:
        """Zeroed host memory that kernels can read at the same address. It is reused once the array is dropped."""

    def read(self, buffer: Buffer) -> NDArray[np.float32]: ...

    def admit(self, picture: PictureView) -> None:
        """Refuse a picture that this device cannot read, and wait for one that is still being written."""

    def sample(
        self,
        picture: PictureView,
        region: Region,
        columns: int,
        rows: int,
        *,
        supersampled: bool = False,
        invalid: float = 0.0,
        clean: bool = False,
    ) -> NDArray[np.float32]:
        """A [rows, columns] copy of the region's brightness before gain, at a cost that follows its own size.

        Each sample is the pixel nearest to its cell's centre, or if `supersampled` the mean of four spread over the
        cell. Beyond the picture its edge repeats. A sample that is not finite becomes `invalid`.
        An overlay is left in, unless `clean`.
        """

    def sample_colours(self, picture: PictureView, region: Region, columns: int, rows: int) -> NDArray[np.uint8]:
        """The B, G, R that an 8-bit picture shows, as [rows, columns, 3]. The region is in its own pixels."""

    def crop(self, crops: Sequence[_native.Crop], size: int) -> None: ...

    def prepare(self, rows: int, crop_count: int, size: int, route: Route) -> None:
        """Make ready to run that many crops, of which `rows` read a picture. Prepare the largest route first."""

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> Sequence[Decoded]: ...

    def close(self) -> None: ...
