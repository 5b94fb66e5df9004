"""One call of each part of the built-in model, in each runtime: python -m moetrack.benchmarks.passes --help."""

from contextlib import closing
from statistics import median
from time import thread_time
from typing import Annotated

import numpy as np
import typer

from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.report import markdown_table
from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.interface import Network, Part, Step, input_shapes
from moetrack.runtime.backends.narrow import narrowed
from moetrack.runtime.backends.native import NativeNetwork
from moetrack.runtime.backends.onnx_runtime import OnnxRuntimeNetwork
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder

CALLS_IN_A_TURN = 5


def bound(network: Network, device: CpuDevice, config: ModelConfig, part: Part) -> Step:
    inputs = {name: device.allocate((1, *shape)) for name, shape in input_shapes(config, part).items()}
    for buffer in inputs.values():
        host_array(buffer)[:] = np.random.default_rng(0).standard_normal(buffer.shape)
    shape = {"template": config.encoding_shape, "backbone": config.features_shape}.get(part, config.maps_shape)
    return network.bind(part, inputs, device.allocate((1, *shape)))


def passes(turns: Annotated[int, typer.Option(min=1, help="Of five calls each.")] = 20) -> None:
    """Print the median processor time of each call on one thread. The runtimes take turns."""
    with closing(CpuDevice()) as device:
        steps: dict[tuple[str, str], Step] = {}
        for folder in map(ModelFolder.open, (BUILTIN_FOR_CPU, BUILTIN_FOLDER)):
            config, precision = folder.manifest.config, folder.manifest.precision
            networks: dict[str, Network] = {"ONNX Runtime": OnnxRuntimeNetwork(folder, 1)}
            networks |= {f"{name} kernels": NativeNetwork(folder, name) for name in _native.instruction_sets()}
            calls: dict[str, tuple[ModelConfig, Part]] = {
                "Search": (config, "backbone"),
                "Narrow search": (narrowed(config), "backbone"),
                "Template": (config, "template"),
                "Head": (config, "rgb"),
            }
            for name, network in networks.items():
                for call, work in calls.items():
                    if call != "Narrow search" or folder.manifest.calibration or isinstance(network, NativeNetwork):
                        steps[f"{precision}, {name}", call] = bound(network, device, *work)
        seconds: dict[tuple[str, str], list[float]] = {key: [] for key in steps}
        for _ in range(turns):
            for key, step in steps.items():
                for _ in range(CALLS_IN_A_TURN):
                    started = thread_time()
                    step()
                    seconds[key].append(thread_time() - started)
    cells = {key: f"{1000 * median(values):.2f}" for key, values in seconds.items()}
    rows = [[name, *(cells.get((name, call), "") for call in calls)] for name in dict.fromkeys(key[0] for key in cells)]
    print(f"{Machine.describe()}\n\n{markdown_table(['One call, ms', *calls], rows)}")


if __name__ == "__main__":
    typer.run(passes)
