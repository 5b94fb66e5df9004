"""What a library has learnt about a GPU: TensorRT's kernel timings, or the kernels that TensorRT-RTX has compiled."""

import logging
from contextlib import suppress
from typing import Any

from moetrack.runtime.atomic import staged
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.tensorrt_library import Library
from moetrack.runtime.errors import InputError
from moetrack.runtime.store.engine_cache import timing_cache_path


class KernelCache:
    """It only saves time, so a disk that cannot be read or written stops nothing."""

    def __init__(self, library: Library, gpu: Gpu | None) -> None:
        self._path = timing_cache_path(library.product, library.version, gpu)
        self._writable = True
        self.stored = b""
        with suppress(OSError):
            self.stored = self._path.read_bytes()

    def save(self, cache: Any) -> None:
        """`cache` is the library's timing or runtime cache."""
        serialised = cache.serialize()
        content = b"" if serialised is None else bytes(serialised)
        if content in (b"", self.stored):
            return
        self.stored = content
        if not self._writable:
            return
        try:
            with staged(self._path) as draft:
                draft.write_bytes(content)
        except (InputError, OSError) as error:
            self._writable = False
            logging.getLogger("moetrack").warning(
                "kernels cannot be cached (%s), so next time will be as slow; set MOETRACK_CACHE to a writable folder",
                str(error),  # a log record would keep the traceback, and the library's objects with it
            )
