"""Our INT8 and FP16 graphs beside ONNX Runtime's and ModelOpt's: python -m moetrack.benchmarks.quantisers --help."""

import importlib
import importlib.util
import timeit
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time
from typing import Annotated, Any

import numpy as np
import onnx
import typer
from onnxruntime import quantization

from moetrack.benchmarks.plain_port import TRANSFORMER
from moetrack.benchmarks.report import markdown_table
from moetrack.calibration.clips import Recording, choose_clips, open_recordings
from moetrack.calibration.cpu_graphs import for_cpu
from moetrack.calibration.quantiser import Quantiser
from moetrack.calibration.samples import Sample, map_error, track_and_sample
from moetrack.calibration.watching import Graphs, Harness, Parts, Tensor, runners
from moetrack.export.activations import harsh_frames, measure_peaks
from moetrack.export.exporter import load_graphs
from moetrack.export.fp16 import to_fp16
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.backends.onnx_runtime import open_session
from moetrack.runtime.result import Int8Target
from moetrack.runtime.store.folder import BUILTIN_FOLDER, ModelFolder
from moetrack.runtime.store.probe import read_probe

Feeds = Sequence[Mapping[str, Tensor]]
Library = Callable[[Path, Path, Feeds], object]
"""Converts one file into another, given the inputs to calibrate on."""


class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Feeds) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Mapping[str, Tensor] | None:
        return next(self._feeds, None)


def dynamic(source: Path, out: Path, feeds: Feeds, **options: Any) -> None:
    quantization.quantize_dynamic(source, out, op_types_to_quantize=["MatMul"], **options)


def static(source: Path, out: Path, feeds: Feeds) -> None:
    """On the same layers as ours, with weights that cannot saturate without VNNI."""
    graph = onnx.load(source).graph
    constants = {tensor.name for tensor in graph.initializer}
    products = [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] in constants]
    form, unsigned = quantization.QuantFormat.QOperator, quantization.QuantType.QUInt8
    options = {"per_channel": True, "reduce_range": True, "nodes_to_quantize": products[1:]}
    quantization.quantize_static(source, out, Reader(feeds), form, activation_type=unsigned, **options)


def modelopt_int8(source: Path, out: Path, feeds: Feeds, method: str) -> None:
    data = {name: np.concatenate([one[name] for one in feeds]) for name in feeds[0]}
    options = {"calibration_eps": ["cpu"], "high_precision_dtype": "fp32", "log_level": "ERROR"}
    quantize = importlib.import_module("modelopt.onnx.quantization").quantize
    quantize(str(source), "int8", data, method, output_path=str(out), **options)


def modelopt_fp16(source: Path, out: Path, feeds: Feeds) -> None:
    np.savez(data := out.with_suffix(".npz"), **feeds[0])  # type: ignore[arg-type]
    convert = importlib.import_module("modelopt.onnx.autocast").convert_to_mixed_precision
    onnx.save(convert(str(source), keep_io_types=True, calibration_data=str(data), providers=["cpu"]), out)


def by_library(library: Library, feeds: Mapping[Part, Feeds]) -> Graphs:
    graphs = {}
    with TemporaryDirectory() as scratch:
        for part in TRANSFORMER:
            source, out = Path(scratch, f"{part}.onnx"), Path(scratch, f"{part}-converted.onnx")
            source.write_bytes(ModelFolder.open(BUILTIN_FOLDER).read_part(part))
            library(source, out, feeds[part])
            graphs[part] = onnx.load(out)
    return graphs


def feeds_of(samples: Sequence[Sample], exact: Parts) -> dict[Part, Feeds]:
    """A row at a time, since the libraries' calibrators want every batch alike."""
    rows = [row for one in samples for row in zip(one.crops["templates"], one.crops["search"], strict=True)]
    searches = [{"templates": exact["template"]({"crop": crops})[None], "search": one[None]} for crops, one in rows]
    return {"template": [{"crop": crops[-1:]} for crops, _ in rows], "backbone": searches}


def quantisers(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled sequences.")],
    frames: Annotated[int, typer.Option(min=90, help="A third to calibrate on, and the rest to judge by.")] = 1800,
) -> None:
    """Convert the built-in model's transformer in each way, and print what that costs. The heads stay in float32."""
    folder = ModelFolder.open(BUILTIN_FOLDER)
    config, graphs = folder.manifest.config, load_graphs(folder)
    harness, exact = Harness(config), runners(graphs)
    calibrating, judging = choose_clips(
        [one for one in open_recordings(data, []) if isinstance(one, Recording)], frames
    )
    samples, judged = (track_and_sample(harness, exact, clips)[1] for clips in (calibrating, judging))
    feeds = feeds_of(samples, exact)

    def ours(target: Int8Target) -> Graphs:
        quantiser = Quantiser(graphs, samples, target)
        changed = quantiser.graphs([layer for layer in quantiser.layers if layer[0] in TRANSFORMER])
        return for_cpu(changed, config) if target == "cpu" else changed

    def our_fp16() -> Graphs:
        peaks = measure_peaks(graphs, config, harsh_frames(read_probe(folder)[0]))
        return {part: to_fp16(graphs[part], peaks[part]) for part in TRANSFORMER}

    def library(function: Callable[..., object], **options: Any) -> Callable[[], Graphs]:
        return partial(by_library, partial(function, **options), feeds)

    for_the_cpu: dict[str, Callable[[], Graphs]] = {
        "CPU: moetrack": partial(ours, "cpu"),
        "CPU: quantize_dynamic": library(dynamic),
        "CPU: quantize_dynamic, safe without VNNI": library(dynamic, per_channel=True, reduce_range=True),
        "CPU: quantize_static, safe without VNNI": library(static),
    }
    ways = dict(for_the_cpu)
    ways["TensorRT INT8: moetrack"], ways["FP16: moetrack"] = partial(ours, "tensorrt"), our_fp16
    if importlib.util.find_spec("modelopt"):
        ways |= {f"TensorRT INT8: ModelOpt, {one}": library(modelopt_int8, method=one) for one in ("entropy", "max")}
        ways["FP16: ModelOpt AutoCast"] = library(modelopt_fp16)

    rows = []
    for name, convert in ways.items():
        converted, milliseconds = convert(), ""
        if name in for_the_cpu:
            run = partial(open_session(converted["backbone"].SerializeToString(), 1).run, None, feeds["backbone"][0])
            milliseconds = f"{1000 * min(timeit.repeat(run, timer=thread_time, number=1, repeat=100)):.2f}"
        rows.append([name, f"{map_error(judged, {**exact, **runners(converted)}):.2%}", milliseconds])
    print(markdown_table([f"On {len(judged)} samples", "Error of the maps", "A search, ms"], rows))


if __name__ == "__main__":
    typer.run(quantisers)
