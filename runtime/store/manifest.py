"""The record that makes a folder a model."""

import json
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt, model_validator

from moetrack.runtime.backends.tensorrt_library import Product
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.record import Record, refusal_of, require_known_format
from moetrack.runtime.result import Int8Target, Modality, Precision

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


class EngineBuild(Record):
    product: Product
    version: str
    gpu: str | None
    """None for TensorRT-RTX's engines, which are finished for the GPU that loads them."""
    command: str
    """The command that builds these engines again."""
    batch_sizes: tuple[PositiveInt, ...] | None = None
    """The rows of each engine's optimisation profiles, in order. None for the one open profile of 0.3.0 and earlier."""
    float32_attention: bool = False
    """Attention and layer norms were kept in float32, because in FP16 they missed the probe."""


class TrackingCost(Record):
    """Success in percent, on frames that were not calibrated on."""

    frames: int
    float32: float
    int8: float

    @property
    def points(self) -> float:
        return self.float32 - self.int8


class Calibration(Record):
    """How an INT8 model was made, and how it compared with float32."""

    target: Int8Target
    modalities: tuple[Modality, ...]
    """Those that the calibration data had."""
    budget: float
    layers_in_int8: int
    layers_in_float: tuple[str, ...]
    """Those that were too sensitive, each as its part and the tensor that it writes."""
    tracking: TrackingCost | None
    """None if float32 could not track the data, and `map_error` was judged instead."""
    map_error: float
    probe_error: float
    """What quantising alone does to the probe, which a device must be allowed on top of its own rounding."""
    narrows: bool = False
    """Whether the graphs also take searches that are smaller than the configuration's."""


class Manifest(Record):
    format: Literal["moetrack-model"] = "moetrack-model"
    format_version: int = FORMAT_VERSION
    config: ModelConfig
    precision: Precision
    checksums: dict[str, str]
    """The SHA-256 of every other file of the model."""
    engine: EngineBuild | None = None
    """None for a folder of ONNX graphs."""
    calibration: Calibration | None = None

    @model_validator(mode="after")
    def _int8_is_calibrated(self) -> "Manifest":
        if (self.precision == "int8") != (self.calibration is not None):
            raise ValueError("int8 models, and no others, have a calibration")
        return self


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        require_known_format(folder, fields["format_version"], FORMAT_VERSION)
        return Manifest.model_validate(fields)
    except (KeyError, TypeError, ValueError) as error:
        remedy = "make the folder again with `moetrack export` or `trt-build`"
        raise refusal_of(folder / MANIFEST, error, remedy) from None
