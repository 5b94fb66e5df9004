"""A PyTorch network's parts as float32 ONNX graphs. The only step of a conversion that needs PyTorch."""

import logging
import math
import warnings
from typing import Any

import onnx
import onnxscript
import onnxsim
import torch

from moetrack.model.network import MoETrack
from moetrack.runtime.backends.interface import Part, input_shapes, output_name

OPSET = 18
"""Has LayerNormalization, and TensorRT 10.3 parses it."""
KEEP_MATMUL = ["fuse_matmul_add_bias_into_gemm", "fuse_matmul_add_bias_into_gemm_batched"]
"""As Gemm, each linear layer would sit between two reshapes, which hide it from the runtimes' own fusions."""


def trace(network: MoETrack, part: Part) -> onnx.ModelProto:
    """With a free batch axis, constants folded and batch norm merged into the convolutions."""
    examples = {name: torch.zeros(2, *shape) for name, shape in input_shapes(network.config, part).items()}
    batch = torch.export.Dim("batch")
    # The exporter reports on its own internals and on torchvision, neither of which concerns the user.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.part(part).eval(),
            kwargs=examples,
            input_names=list(examples),
            output_names=[output_name(part)],
            dynamic_shapes={name: {0: batch} for name in examples},
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.gelu.default: _gelu},
            verbose=False,
        )
    assert program is not None
    simplified: onnx.ModelProto = onnxsim.simplify(program.model_proto, skipped_optimizers=KEEP_MATMUL)[0]
    _strip_provenance(simplified.graph)
    return simplified


def _gelu(x: Any) -> Any:
    """In the order that ONNX Runtime recognises and runs as one pass. The exporter's own order takes five."""
    op: Any = onnxscript.opset18
    root_two, one, half = (op.Constant(value_float=value) for value in (math.sqrt(2), 1.0, 0.5))
    return op.Mul(op.Mul(x, op.Add(op.Erf(op.Div(x, root_two)), one)), half)


def _strip_provenance(graph: onnx.GraphProto) -> None:
    """The exporter records stack traces, and with them the paths of the machine that it ran on."""
    for item in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
