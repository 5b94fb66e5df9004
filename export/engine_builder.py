"""One ONNX graph to one TensorRT engine. Networks are strongly typed: the graph alone says what runs in FP16."""

import threading
from collections.abc import Callable
from typing import Any

from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.tensorrt_cache import KernelCache
from moetrack.runtime.backends.tensorrt_library import Library
from moetrack.runtime.errors import ModelError

OnProgress = Callable[[float], None]
"""Told the share of one engine that is built, possibly from TensorRT's own threads."""

TURING = (7, 5)


def batch_sizes_up_to(largest: int) -> tuple[int, ...]:
    """1, 2, 4 and so on, so that a batch is never more than half padding."""
    return (*(1 << power for power in range((largest - 1).bit_length())), largest)


class EngineBuilder:
    """With a GPU, its context must be current throughout."""

    def __init__(self, library: Library, gpu: Gpu | None) -> None:
        self._library, self._trt = library, library.bindings
        self._timing_cache = KernelCache(library, gpu)
        self._on_turing = gpu is not None and gpu.capability == TURING
        self.cancelled = threading.Event()
        """Set from any thread to abandon the build."""

    def build(self, name: str, graph: bytes, max_batch: int, on_progress: OnProgress) -> bytes:
        trt = self._trt
        builder = self._library.create("Builder")
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self._library.logger)
        if not parser.parse(graph):
            errors = "; ".join(" ".join(str(parser.get_error(index)).split()) for index in range(parser.num_errors))
            raise self._failure(f"parse the {name} graph", errors)

        config = builder.create_builder_config()
        # Each profile fixes every dimension, because TensorRT 10.3 can miscompute transformers that have open ones.
        # The profiles share one copy of the weights.
        for rows in batch_sizes_up_to(max_batch):
            profile = builder.create_optimization_profile()
            for tensor in map(network.get_input, range(network.num_inputs)):
                shape = (rows, *tuple(tensor.shape)[1:])
                profile.set_shape(tensor.name, shape, shape, shape)
            if config.add_optimization_profile(profile) < 0:
                raise self._failure(f"set the batch of the {name} graph", self._library.explanation())
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED  # Or the inspector does not name fused kernels.
        config.progress_monitor = self._monitor(on_progress)
        timings = None
        if self._library.product == "TensorRT":
            timings = self._attach_timings(config)
        else:  # TensorRT-RTX times nothing
            self._configure_rtx(config)

        engine = builder.build_serialized_network(network, config)
        if engine is None:
            raise self._failure(f"build the {name} engine", self._library.explanation())
        if timings is not None:
            self._timing_cache.save(timings)
        return bytes(engine)

    def _configure_rtx(self, config: Any) -> None:
        # Without the flag an engine allocates as it runs, which a graph cannot capture.
        config.set_flag(self._trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
        if self._on_turing:  # Unless told otherwise, it builds for Ampere and later.
            config.num_compute_capabilities = 1
            if not config.set_compute_capability(self._trt.ComputeCapability.SM75, 0):
                raise self._failure("build for a Turing GPU", self._library.explanation())

    def _attach_timings(self, config: Any) -> Any:
        """Kernel timings from earlier builds. They only save time, so ones that TensorRT rejects are started afresh."""
        for stored in (self._timing_cache.stored, b""):
            timings = config.create_timing_cache(stored)
            if timings is not None and config.set_timing_cache(timings, ignore_mismatch=False):
                self._library.errors.clear()
                return timings
        raise self._failure("make a timing cache", self._library.explanation())

    def _monitor(self, on_progress: OnProgress) -> Any:
        outermost: dict[str, int] = {}
        cancelled = self.cancelled

        class Monitor(self._trt.IProgressMonitor):  # type: ignore[misc, name-defined]
            def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
                if not parent_phase:
                    outermost[phase_name] = max(num_steps, 1)

            def step_complete(self, phase_name: str, step: int) -> bool:
                if phase_name in outermost:
                    on_progress((step + 1) / outermost[phase_name])
                return not cancelled.is_set()

            def phase_finish(self, phase_name: str) -> None:
                outermost.pop(phase_name, None)

        return Monitor()

    def _failure(self, action: str, reason: str) -> ModelError:
        remedy = "free the GPU's memory if that ran out, or else use a version listed in docs/gpu.md"
        if "Turing" in reason:  # on which TensorRT-RTX has no float32 matrix product
            remedy = "on this GPU, build with --precision fp16, or with TensorRT"
        return ModelError(f"{self._library.product} {self._library.version} cannot {action} ({reason}); {remedy}")
