"""Runs a built model's engines on a GPU."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from moetrack.runtime.backends.cuda import Branch, CudaDevice
from moetrack.runtime.backends.gpu import Gpu, undisturbed
from moetrack.runtime.backends.interface import Buffer, Part, Step, output_name
from moetrack.runtime.backends.tensorrt_cache import KernelCache
from moetrack.runtime.backends.tensorrt_library import Library
from moetrack.runtime.errors import DeviceError
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.folder import ModelFolder


def has_fused_attention(folder: ModelFolder, library: Library, gpu: Gpu) -> bool:
    """Whether the engine inspector lists a fused kernel for multi-head attention, such as `_gemm_mha_v2`."""
    with (
        gpu.current(),
        closing(CudaDevice(gpu)) as device,
        closing(TensorRtNetwork(folder, library, device)) as network,
    ):
        return "mha" in network.layers("backbone").lower()


class TensorRtNetwork:
    """TensorRT's objects are never put in local variables, which a traceback would keep alive after `close`."""

    def __init__(self, folder: ModelFolder, library: Library, device: CudaDevice) -> None:
        self._library, self._device = library, device
        self._profiles = folder.manifest.engine.batch_sizes if folder.manifest.engine else None
        self._engines: dict[Part, Any] = {}
        self._contexts: list[Any] = []
        self._runtime = None
        # TensorRT-RTX compiles kernels when an engine first runs. The rest is for that.
        self._configs: dict[Part, Any] = {}
        self._kernels: Any = None
        self._uncompiled: set[int] = set()
        try:
            with undisturbed():
                self._runtime = library.create("Runtime")
                for part in folder.parts:
                    self._engines[part] = self._runtime.deserialize_cuda_engine(folder.read_part(part))
                    if self._engines[part] is None:
                        raise folder.refusal(f"cannot be loaded by {library.product} ({library.explanation()})")
                if library.product == "TensorRT-RTX":
                    self._configure_compilation()
        except BaseException:
            self.close()
            raise

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return self._profiles or ((1, 2) if part == "backbone" else (1,))  # The latter are engines of 0.3.0.

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        # A captured graph holds on to its context's shapes and scratch memory, so each binding gets its own context.
        # They all share the engine's one copy of the weights.
        index = len(self._contexts)
        with undisturbed():
            if part in self._configs:
                self._contexts.append(self._engines[part].create_execution_context(self._configs[part]))
                self._uncompiled.add(index)
            else:
                self._contexts.append(self._engines[part].create_execution_context())
        self._check(self._contexts[index] is not None, f"make a context for the {part} engine")
        if self._profiles and (profile := self._profiles.index(output.shape[0])):  # A context starts in the first.
            chosen = self._contexts[index].set_optimization_profile_async(profile, self._device.stream)
            self._check(chosen, f"choose a batch of {output.shape[0]} for the {part} engine")
        for name, buffer in inputs.items():
            self._check(self._contexts[index].set_input_shape(name, buffer.shape), f"set the shape of {name}")
        for name, buffer in {**inputs, output_name(part): output}.items():
            self._check(self._contexts[index].set_tensor_address(name, buffer.address), f"set the address of {name}")
        enqueue_on = partial(self._execute, part, index)
        return Branch(enqueue_on, self._device.stream) if part in EXPERTS else partial(enqueue_on, self._device.stream)

    def layers(self, part: Part) -> str:
        """As the engine inspector lists them."""
        one_line = self._library.bindings.LayerInformationFormat.ONELINE
        return str(self._engines[part].create_engine_inspector().get_engine_information(one_line))

    def close(self) -> None:
        """Each thing goes before those that it uses."""
        with undisturbed():
            self._device.release_graphs()
            self._contexts.clear()
            self._configs.clear()
            self._kernels = None
            self._engines.clear()
            self._runtime = None

    def _configure_compilation(self) -> None:
        # By default it runs a general kernel while it compiles a fast one, and a graph would capture the general one.
        eager = self._library.bindings.DynamicShapesKernelSpecializationStrategy.EAGER
        for part in self._engines:
            self._configs[part] = self._engines[part].create_runtime_config()
            self._check(self._configs[part] is not None, f"configure the {part} engine")
            self._configs[part].dynamic_shapes_kernel_specialization_strategy = eager
        self._kernels = self._configs["backbone"].create_runtime_cache()
        self._check(self._kernels is not None, "make a cache of kernels")
        self._kernel_cache = KernelCache(self._library, self._device.gpu)
        if self._kernel_cache.stored and not self._kernels.deserialize(self._kernel_cache.stored):
            self._library.errors.clear()  # damaged, or from another driver: they are compiled again
        for part in self._engines:
            self._check(self._configs[part].set_runtime_cache(self._kernels), "attach the cache of kernels")

    def _execute(self, part: Part, index: int, stream: int) -> None:
        self._check(self._contexts[index].execute_async_v3(stream), f"run the {part} engine")
        if index in self._uncompiled:
            self._uncompiled.remove(index)
            self._kernel_cache.save(self._kernels)  # now, since a drone's process seldom ends in good order
            if not self._contexts[index].is_stream_capturable(stream):
                self._device.forgo_graphs(f"{self._library.product} cannot capture the {part} engine")

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise DeviceError(
                f"{self._library.product} failed to {action} ({self._library.explanation()}); "
                "free the GPU's memory if that ran out, or else run `make gpu-check`"
            )
