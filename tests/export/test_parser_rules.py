"""Every graph that reaches TensorRT keeps to the rules of the oldest parser that is supported, JetPack 6's 10.3.

That parser cannot run without a GPU, so its rules are restated here, from the importers and the table of operators in
onnx-tensorrt 9.2 and what is reported of 10.3.
"""

from contextlib import closing

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from moetrack.export.build import BuildRequest, build_engines
from moetrack.export.engine_builder import EngineBuilder
from moetrack.export.evaluator import numpy_model
from moetrack.export.exporter import export_model, in_precision, load_graphs, widened
from moetrack.runtime.store.folder import BUILTIN_FOLDER, ModelFolder
from moetrack.runtime.store.probe import probe_error
from support.archives import unpack_release

NEWEST_OPSET, MOST_DIMENSIONS, LARGEST_K = 19, 8, 3840
WITH_AXIS = {"Concat", "Gather", "GatherElements", "LayerNormalization", "ScatterElements", "Softmax", "Split", "TopK"}
QUANTISING = {"QuantizeLinear", "DequantizeLinear"}
SAME_TYPES = {"Add", "Clip", "Concat", "Conv", "Div", "LayerNormalization", "MatMul", "Mul", "Sub"}
OTHERS = {"Cast", "Erf", "Expand", "ReduceMean", "Relu", "Reshape", "Shape", "Sigmoid", "Slice", "Squeeze", "Transpose"}
SUPPORTED = WITH_AXIS | QUANTISING | SAME_TYPES | OTHERS | {"ConstantOfShape", "Unsqueeze"}
CONSTANT_INPUT = {"Conv": 1, "ReduceMean": 1, "Slice": 3, "Squeeze": 1, "TopK": 1, "Unsqueeze": 1}
TYPES = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT8, TensorProto.INT32, TensorProto.INT64}


def check_rules(model):
    ((domain, opset),) = [(entry.domain, entry.version) for entry in model.opset_import]
    assert domain == "" and opset <= NEWEST_OPSET and not model.functions
    graph = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    tensors = {value.name: value.type.tensor_type for value in (*graph.input, *graph.value_info, *graph.output)}
    types = {name: one.elem_type for name, one in tensors.items()} | {t.name: t.data_type for t in graph.initializer}
    assert set(types.values()) <= TYPES and max(len(one.shape.dim) for one in tensors.values()) <= MOST_DIMENSIONS

    for node in graph.node:
        kind, inputs = node.op_type, node.input
        attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
        assert kind in SUPPORTED and "reduction" not in attributes, kind
        assert "axis" in attributes or kind not in WITH_AXIS | QUANTISING, f"{kind} has no axis"
        assert kind not in SAME_TYPES or len({types[name] for name in inputs if name}) == 1, node.name
        if CONSTANT_INPUT.get(kind, len(inputs)) < len(inputs):
            assert inputs[CONSTANT_INPUT[kind]] in constants, node.name
        assert kind != "ConstantOfShape" or types[node.output[0]] == TensorProto.FLOAT
        if kind == "TopK":
            assert constants[inputs[1]].item() <= LARGEST_K
        if "num_outputs" in attributes:  # The parser ignores it, and rounds the parts' size down.
            assert tensors[inputs[0]].shape.dim[attributes["axis"]].dim_value % len(node.output) == 0
        if kind in QUANTISING:
            scale, zero = constants[inputs[1]], constants[inputs[2]]
            assert (scale > 0).all() and zero.dtype == np.int8 and not zero.any() and zero.size == scale.size
        if kind == "QuantizeLinear":
            assert types[inputs[0]] == types[inputs[1]]
            assert scale.size == 1 or constants[inputs[0]].shape[attributes["axis"]] == scale.size


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """What 0.3.0 wrote."""
    return unpack_release("0.3.0", tmp_path_factory.mktemp("0.3.0"))


@pytest.fixture
def built(monkeypatch, tmp_path):
    """Runs `trt-build` without a GPU, and returns the graphs that it gave to the parser."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    graphs, build = [], EngineBuilder.build

    def note(builder, name, graph, *rest):
        graphs.append(onnx.load_from_string(graph))
        return build(builder, name, graph, *rest)

    def run(model, precision):
        graphs.clear()
        build_engines(BuildRequest(model, precision, tmp_path / "engines", max_batch=2))
        assert len(graphs) == len(ModelFolder.open(tmp_path / "engines").parts)
        return graphs

    monkeypatch.setattr(EngineBuilder, "build", note)
    return run


@pytest.mark.parametrize(("name", "precision"), [("fp32", "fp32"), ("fp16", "fp16"), ("int8-tensorrt", "int8")])
def test_folders_of_0_3_0_are_made_to_keep_the_rules(released, built, name, precision):
    for graph in built(released / name, precision):
        check_rules(graph)


def test_the_rules_catch_what_0_3_0_wrote(released):
    with pytest.raises(AssertionError, match="QuantizeLinear has no axis"):
        check_rules(onnx.load(released / "int8-tensorrt/backbone.onnx"))


def test_candidate_elimination_keeps_the_rules_and_runs_in_numpy(released, built, tmp_path):
    export_model(released / "imported.safetensors", tmp_path / "model", "fp32")
    for precision in ("fp32", "fp16"):  # Each is held to its probe in NumPy.
        for graph in built(tmp_path / "model", precision):
            check_rules(graph)


@pytest.mark.parametrize("float32_attention", [False, True])
def test_the_built_in_models_fp16_forms_keep_the_rules(float32_attention, tmp_path):
    folder, _ = in_precision(
        ModelFolder.open(BUILTIN_FOLDER), "fp16", tmp_path / "out", float32_attention=float32_attention
    )
    for graph in load_graphs(folder).values():
        check_rules(graph)


@pytest.mark.parametrize("name", ["fp16", "int8-tensorrt"])
def test_a_rounded_folder_widens_to_plain_float32(released, name, tmp_path):
    folder = widened(ModelFolder.open(released / name), tmp_path / "out")
    graphs = load_graphs(folder)
    for graph in graphs.values():
        check_rules(graph)
        assert not {node.op_type for node in graph.graph.node} & {"Cast", *QUANTISING}
    with closing(numpy_model(graphs, folder.manifest.config).backend()) as backend:
        assert probe_error(folder, backend) < 0.05
