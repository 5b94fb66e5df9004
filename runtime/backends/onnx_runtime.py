"""Runs an exported model's parts on the CPU."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from moetrack.runtime.backends.interface import ANY_BATCH, Buffer, Part, Step, output_name
from moetrack.runtime.libraries import load_onnx_runtime
from moetrack.runtime.store.folder import ModelFolder

ERRORS_ONLY = 3
SLOWER_WHEN_FUSED = ["SkipLayerNormFusion"]
"""Its kernel takes four times as long as the addition and the norm that it replaces."""


def open_session(model: bytes, threads: int | None = None) -> Any:
    onnxruntime = load_onnx_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = ERRORS_ONLY
    # Each part has its own threads, which would otherwise spin on the cores that the next part needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Graphs quantised for TensorRT are run as written. Fused, their 8-bit weights would saturate without VNNI.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], disabled_optimizers=SLOWER_WHEN_FUSED
    )


class OnnxRuntimeNetwork:
    def __init__(self, folder: ModelFolder, threads: int | None) -> None:
        self._parts = {part: open_session(folder.read_part(part), threads) for part in folder.parts}

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return ANY_BATCH

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        session = self._parts[part]
        binding = session.io_binding()
        for name, buffer in inputs.items():
            binding.bind_input(name, "cpu", 0, np.float32, buffer.shape, buffer.address)
        binding.bind_output(output_name(part), "cpu", 0, np.float32, output.shape, output.address)
        return lambda: session.run_with_iobinding(binding)

    def close(self) -> None:
        self._parts.clear()
