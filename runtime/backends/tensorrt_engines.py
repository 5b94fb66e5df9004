"""Runs a built model's engines on a GPU."""

from collections.abc import Mapping
from typing import Any

from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.interface import PARTS, Buffer, Part, Step, output_name
from moetrack.runtime.backends.tensorrt_library import Library
from moetrack.runtime.errors import DeviceError
from moetrack.runtime.store.folder import ModelFolder


class TensorRtNetwork:
    def __init__(self, folder: ModelFolder, library: Library, device: CudaDevice) -> None:
        self._library, self._stream = library, device.stream
        self._contexts: list[Any] = []
        self._engines: dict[Part, Any] = {}
        self._runtime = library.bindings.Runtime(library.logger)
        try:
            for part in PARTS:
                self._engines[part] = self._runtime.deserialize_cuda_engine(folder.read_part(part))
                if self._engines[part] is None:
                    raise folder.refusal(f"cannot be loaded by {library.product} ({library.explanation()})")
        except BaseException:
            self.close()
            raise

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        # A captured graph holds on to its context's shapes and scratch memory, so each binding gets its own context.
        # They all share the engine's one copy of the weights.
        context = self._engines[part].create_execution_context()
        self._check(context is not None, f"make a context for the {part} engine")
        for name, buffer in inputs.items():
            self._check(context.set_input_shape(name, buffer.shape), f"set the shape of {name}")
        for name, buffer in {**inputs, output_name(part): output}.items():
            self._check(context.set_tensor_address(name, buffer.address), f"set the address of {name}")
        # Steps hold an index, so that `close` alone decides when contexts go: before their engines.
        index = len(self._contexts)
        self._contexts.append(context)
        return lambda: self._check(self._contexts[index].execute_async_v3(self._stream), f"run the {part} engine")

    def close(self) -> None:
        self._contexts.clear()
        self._engines.clear()
        self._runtime = None

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise DeviceError(f"{self._library.product} failed to {action}: {self._library.explanation()}")
