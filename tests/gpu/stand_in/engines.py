"""A stand-in for TensorRT and TensorRT-RTX. The real RTX parser reads the graph, and ONNX Runtime executes it.

A plan is a line of JSON and then the ONNX graph. Caches are lines that name the graphs that they have seen.
"""

import functools
import json
import math
import weakref
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np
import onnx
import onnxruntime
import tensorrt_rtx as real
from gpu.stand_in import driver
from gpu.stand_in.driver import require
from gpu.stand_in.signatures import like_the_real_one

VERSIONS = {"TensorRT": "10.3.0", "TensorRT-RTX": real.__version__}
SHARED = [
    "ILogger",
    "IProgressMonitor",
    "LayerInformationFormat",
    "NetworkDefinitionCreationFlag",
    "ProfilingVerbosity",
]
RTX_ONLY = ["BuilderFlag", "ComputeCapability", "DynamicShapesKernelSpecializationStrategy"]
CACHE_MAGIC = b"cache"
capturable = True
product = "TensorRT-RTX"
_parsed = weakref.WeakKeyDictionary()


def miscompute(graph, output):
    """Tests replace this with a fault of TensorRT's, which changes `output` in place."""


@functools.lru_cache(8)
def _session(graph):
    """Apart from moetrack's own use of ONNX Runtime, so that a test can take that away."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(graph, options)


@functools.lru_cache(8)
def operators(graph):
    """The name of the tensor that the last node of each kind writes."""
    return {node.op_type: node.output[0] for node in onnx.load_from_string(graph).graph.node}


def attention_is_fp16(graph):
    return operators(graph).get("Softmax", "").endswith("/fp16")


def bindings(name):
    global product
    product = name
    module = ModuleType(f"stand-in for {name}")
    module.__spec__, module.__version__ = ModuleSpec(module.__name__, None), VERSIONS[name]
    module.Builder, module.OnnxParser, module.Runtime = Builder, OnnxParser, Runtime
    rtx_only = RTX_ONLY if name == "TensorRT-RTX" else []
    for shared in [*SHARED, *rtx_only]:
        setattr(module, shared, getattr(real, shared))
    return module


class _Cache:
    def __init__(self):
        self._seen = {CACHE_MAGIC}

    def _load(self, blob):
        if valid := blob.startswith(CACHE_MAGIC):
            self._seen.update(blob.split())
        return valid

    def _learn(self, work, graph):
        key = b"graph-%d" % zlib.crc32(graph)
        driver.calls[work] += key not in self._seen
        self._seen.add(key)

    def serialize(self):
        return b"\n".join(sorted(self._seen))


@like_the_real_one
class ITimingCache(_Cache):
    serialize = _Cache.serialize


@like_the_real_one
class IRuntimeCache(_Cache):
    serialize = _Cache.serialize

    def deserialize(self, blob):
        driver.enter("load")
        return self._load(blob)


class _Subclass:
    def __del__(self):
        """The bindings' own only warns that it is deprecated."""


class OnnxParser(_Subclass, real.OnnxParser):
    def __init__(self, network, logger):
        super().__init__(network, logger)
        self._network = weakref.ref(network)

    def parse(self, model):
        _parsed[self._network()] = model
        return super().parse(model)


@like_the_real_one
class IBuilderConfig:
    def __init__(self):
        self._flags, self._timings, self._targets, self._profiles = [], None, [], []

    def add_optimization_profile(self, profile):
        self._profiles.append(profile)
        return len(self._profiles) - 1

    def set_flag(self, flag):
        self._flags.append(flag.name)

    def set_compute_capability(self, compute_capability, index):
        self._targets.append(compute_capability.name)
        return index < getattr(self, "num_compute_capabilities", 0)

    def create_timing_cache(self, serialized_timing_cache):
        cache = ITimingCache()
        return cache if not serialized_timing_cache or cache._load(serialized_timing_cache) else None

    def set_timing_cache(self, cache, ignore_mismatch):
        self._timings = cache
        return True


@like_the_real_one
class Builder(_Subclass, real.Builder):
    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        require(network.get_flag(real.NetworkDefinitionCreationFlag.STRONGLY_TYPED), "a weakly typed network")
        graph = _parsed[network]
        if product == "TensorRT":
            driver.enter("build")
            config._timings._learn("time kernels", graph)
        config.progress_monitor.phase_start("build", None, 1)
        goes_on = config.progress_monitor.step_complete("build", 0)
        config.progress_monitor.phase_finish("build")
        names = [network.get_input(index).name for index in range(network.num_inputs)]
        profiles = [
            {name: [list(shape) for shape in one.get_shape(name)] for name in names} for one in config._profiles
        ]
        header = {"version": VERSIONS[product], "size": len(graph), "flags": config._flags, "profiles": profiles}
        header |= {"targets": config._targets, "verbosity": config.profiling_verbosity.name}
        return json.dumps(header).encode() + b"\n" + graph if goes_on else None


class _OnGpu:
    """Must be made and destroyed with a context current, and never during a capture."""

    def __init__(self):
        driver.enter("allocate")
        self._handle = driver.hold(type(self).__name__)

    def __del__(self):
        driver.release(self._handle)


@like_the_real_one
class Runtime(_OnGpu):
    def __init__(self, logger):
        super().__init__()
        self._logger = logger

    def deserialize_cuda_engine(self, serialized_engine):
        line, _, graph = serialized_engine.partition(b"\n")
        header = json.loads(line)
        if (header["version"], header["size"]) != (VERSIONS[product], len(graph)):
            return self._logger.log(real.ILogger.ERROR, "Serialization assertion failed")
        # TensorRT-RTX builds for Ampere and later unless it is given its targets.
        targets, this_gpu = header["targets"], "SM{}{}".format(*driver.capability)
        if product == "TensorRT-RTX" and not (this_gpu in targets if targets else driver.capability >= (8, 0)):
            return self._logger.log(real.ILogger.ERROR, "The engine is not for this compute capability")
        return ICudaEngine(self, header, graph)


@like_the_real_one
class IRuntimeConfig:
    dynamic_shapes_kernel_specialization_strategy = real.DynamicShapesKernelSpecializationStrategy.LAZY

    def create_runtime_cache(self):
        return IRuntimeCache()

    def set_runtime_cache(self, cache):
        self._cache = weakref.ref(cache)
        return True


@like_the_real_one
class EngineInspector:
    def __init__(self, engine):
        self._engine = engine

    def get_engine_information(self, format):
        """The fused kernel has the name that it has in TensorRT-RTX's real plans."""
        is_shown = self._engine._header["verbosity"] == "DETAILED" and attention_is_fp16(self._engine._graph)
        return "Name: _gemm_mha_v2_myl0_3, LayerType: kgen" if is_shown else "Name: __myl_MaxSubExpSum, LayerType: kgen"


@like_the_real_one
class ICudaEngine(_OnGpu):
    def __init__(self, runtime, header, graph):
        super().__init__()
        self._runtime, self._header, self._graph = runtime, header, graph

    def create_engine_inspector(self):
        return EngineInspector(self)

    def create_runtime_config(self):
        require(product == "TensorRT-RTX", "TensorRT 10.3 has no runtime configuration")
        return IRuntimeConfig()

    def create_execution_context(self, runtime_config=None):
        if not driver.can_allocate():
            return self._runtime._logger.log(real.ILogger.ERROR, "Cuda Runtime (out of memory)")
        return IExecutionContext(self, runtime_config)


@like_the_real_one
class IExecutionContext(_OnGpu):
    """Like the real one, it keeps its engine alive but not its configuration."""

    def __init__(self, engine, config):
        super().__init__()
        self._engine, self._config = engine, config and weakref.ref(config)
        self._shapes, self._addresses, self._has_run = {}, {}, False
        self._work = functools.partial(_execute, engine._graph, self._shapes, self._addresses)
        self._profile = engine._header["profiles"][0]

    def set_optimization_profile_async(self, profile_index, stream_handle):
        driver.enter("allocate")
        require(not self._shapes, "changing the profile forgets the shapes")
        self._profile = self._engine._header["profiles"][profile_index]
        return True

    def set_input_shape(self, name, shape):
        smallest, _, largest = self._profile[name]
        self._shapes[name] = shape
        return all(low <= side <= high for low, side, high in zip(smallest, shape, largest, strict=True))

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return memory % driver.ALIGNMENT == 0

    def is_stream_capturable(self, stream):
        require(product == "TensorRT-RTX", "only TensorRT-RTX has is_stream_capturable")
        return capturable and "REQUIRE_USER_ALLOCATION" in self._engine._header["flags"]

    def execute_async_v3(self, stream_handle):
        is_rtx = product == "TensorRT-RTX"
        if not self._has_run or (is_rtx and not self.is_stream_capturable(stream_handle)):
            driver.enter("allocate")
        if is_rtx and not self._has_run:
            strategy = self._config().dynamic_shapes_kernel_specialization_strategy
            require(strategy.name == "EAGER", "a graph would capture the slow general kernels")
            self._config()._cache()._learn("compile kernels", self._engine._graph)
        self._has_run = True
        driver.enqueue("engine", stream_handle, self._work)
        return True

    def __del__(self):
        super().__del__()
        require(self._work not in driver.pending_work(), "a context destroyed before a graph or stream that uses it")
        require(not self._config or (self._config() and self._config()._cache()), "a context outlived its settings")


def _execute(graph, shapes, addresses):
    def tensor(name, shape):
        return driver.view(addresses[name], 4 * math.prod(shape)).view(np.float32).reshape(shape)

    session = _session(graph)
    (output,) = session.run(None, {name: tensor(name, shape) for name, shape in shapes.items()})
    miscompute(graph, output)
    np.copyto(tensor(session.get_outputs()[0].name, output.shape), output, casting="no")
