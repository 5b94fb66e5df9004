"""The record that makes a folder a model."""

from typing import Literal

from moetrack.runtime.backends.tensorrt_library import Product
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.record import Record
from moetrack.runtime.result import Precision

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


class EngineBuild(Record):
    product: Product
    version: str
    gpu: str | None
    """None for TensorRT-RTX's engines, which are finished for the GPU that loads them."""
    command: str
    """The command that builds these engines again."""


class Manifest(Record):
    format: Literal["moetrack-model"] = "moetrack-model"
    format_version: int = FORMAT_VERSION
    config: ModelConfig
    precision: Precision
    checksums: dict[str, str]
    """The SHA-256 of every other file of the model."""
    engine: EngineBuild | None = None
    """None for a folder of ONNX graphs."""
