"""A small frame and the maps that float32 PyTorch gives for it. Every conversion of a model must reproduce them."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.batching import Mode
from moetrack.runtime.backends.search import SearchInput, SearchRequest
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import EXPERTS, MODALITIES, MODALITIES_OF, Box, Expert, Modality
from moetrack.runtime.store.folder import PROBE, ModelFolder

MODES: tuple[Mode, ...] = (("rgb",), ("tir",), EXPERTS)
KINDS_OF_PLANE = (slice(0, 1), slice(1, 3), slice(3, 5))

EXACT_TOLERANCE = 0.001
ROUNDED_TOLERANCE = 0.05
"""For FP16, and for any engine: GPUs run even float32 matrix products with a 10-bit mantissa."""
ELIMINATION_TOLERANCE = 0.25
"""Rounding can change which tokens are eliminated, and the maps around those cells with them."""


@dataclass(frozen=True)
class ProbeFrame:
    pictures: Mapping[Modality, NDArray[np.uint8]]
    """For each modality, the first picture and the next."""
    box: Box

    def maps(self, backend: Backend, mode: Mode) -> dict[Expert, NDArray[np.float32]]:
        return self.batch_maps(backend, [mode])[0]

    def batch_maps(self, backend: Backend, modes: Sequence[Mode]) -> list[dict[Expert, NDArray[np.float32]]]:
        """The maps of one request for each mode, all run together."""
        config, box = backend.config, self.box
        window, slots = window_around(box, config.search_factor), config.templates_shape[0]
        first, second = ({one: view_picture(pair[at], one) for one, pair in self.pictures.items()} for at in (0, 1))
        cameras = [
            [one for one in MODALITIES if any(one in MODALITIES_OF[expert] for expert in mode)] for mode in modes
        ]
        with backend.device.active():
            # Each row has a template of its own, so that a template encoder's batch is as full as the backbone's.
            templates = iter(backend.make_templates([(one, first[one], box) for some in cameras for one in some]))
            requests = [
                SearchRequest({one: SearchInput(second[one], window, (next(templates),) * slots) for one in some}, mode)
                for some, mode in zip(cameras, modes, strict=True)
            ]
            return backend.maps(requests)


def write_probe(folder: Path, frame: ProbeFrame, oracle: Backend) -> None:
    arrays = {
        "box": np.array(frame.box),
        **{f"{modality}_pictures": pair for modality, pair in frame.pictures.items()},
        **{f"{expert}_maps": maps for expert, maps in frame.maps(oracle, EXPERTS).items()},
    }
    np.savez_compressed(folder / PROBE, **arrays)  # type: ignore[arg-type]


def read_probe(folder: ModelFolder) -> tuple[ProbeFrame, dict[Expert, NDArray[np.float32]]]:
    stored = np.load(io.BytesIO(folder.read(PROBE)))
    frame = ProbeFrame({modality: stored[f"{modality}_pictures"] for modality in MODALITIES}, tuple(stored["box"]))
    return frame, {expert: stored[f"{expert}_maps"] for expert in EXPERTS}


def probe_error(folder: ModelFolder, backend: Backend) -> float:
    """The worst relative error of any expert's scores, offsets or sizes, in any mode and batch. NaN if an output is."""
    frame, expected = read_probe(folder)
    errors = [
        relative_errors(maps, expected[expert])
        for modes in _batches(backend)
        for request in frame.batch_maps(backend, modes)
        for expert, maps in request.items()
    ]
    return float(np.max(errors))


def _batches(backend: Backend) -> list[Sequence[Mode]]:
    """An engine has other kernels for each batch size, so each size is filled once with every expert at work."""
    batches: list[Sequence[Mode]] = [[mode] for mode in MODES]
    if backend.device.pads:
        batches += [[EXPERTS] * (rows // 2) for rows in backend.batch_sizes if rows > 2]
        batches += [[(modality,)] * backend.max_rows for modality in MODALITIES]
    return batches


def relative_errors(maps: NDArray[np.float32], expected: NDArray[np.float32]) -> list[float]:
    """Of one expert's scores, offsets and sizes."""
    return [
        # A map with no peak in it is all but zero, and its rounding noise is no fault.
        float(np.linalg.norm(maps[planes] - expected[planes])) / max(float(np.linalg.norm(expected[planes])), 0.1)
        for planes in KINDS_OF_PLANE
    ]


def tolerance_of(folder: ModelFolder) -> float:
    manifest = folder.manifest
    if manifest.precision == "fp32" and manifest.engine is None:
        return EXACT_TOLERANCE
    rounding = ELIMINATION_TOLERANCE if manifest.config.elimination else ROUNDED_TOLERANCE
    # Twice, because the least change upstream rounds values to other bytes, which draws the error afresh.
    return rounding + (2 * manifest.calibration.probe_error if manifest.calibration else 0)
