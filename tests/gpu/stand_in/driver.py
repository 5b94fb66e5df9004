"""A stand-in for pycuda.driver, on host memory, and the state behind module.cpp.

Work runs only when its stream is synchronised, so a result that is read too early is wrong. Memory starts and ends
filled with NaN.
"""

import ctypes
import itertools
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np

LEGACY_STREAM = 1
GLOBAL_CAPTURE_MODE, RELAXED_CAPTURE_MODE = 0, 2
ALIGNMENT = 256
TOTAL_MEMORY = 1 << 30
host_alloc_flags = SimpleNamespace(DEVICEMAP=2)
event_flags = SimpleNamespace(DISABLE_TIMING=2)

calls = Counter()
"""How often each kind of call was made."""
faults = []
"""Every rule that was broken, since an exception in a destructor goes unseen."""
live = {}
"""Streams, graphs, memory and TensorRT's objects, by handle."""
allocations_left = float("inf")
capability = 8, 6

_handles = itertools.count(LEGACY_STREAM + 1)
_forks = {}
"""For each stream that has waited for another and not been waited for: that other, and the length of its work then."""


class Error(Exception):
    pass


class MemoryError(Error):
    pass


class _ThisThread(threading.local):
    contexts = 0
    capturing = None
    capture_mode = GLOBAL_CAPTURE_MODE


_thread = _ThisThread()


def require(condition, fault):
    if not condition:
        faults.append(fault)
        raise Error(fault)


def enter(call, *, capturable=False):
    calls[call] += 1
    require(_thread.contexts, f"{call} with no current context")
    require(capturable or _thread.capturing is None, f"{call} during a capture")


def can_allocate():
    global allocations_left
    enter("allocate")
    allocations_left -= 1
    return allocations_left >= 0


def hold(resource, handle=None):
    handle = handle or next(_handles)
    live[handle] = resource
    return handle


def release(handle):
    enter("free")
    require(live.pop(handle, None) is not None, "a second free")


def pending_work():
    """What has been enqueued or captured, and so may still run."""
    return [work for resource in list(live.values()) if isinstance(resource, list) for work in resource]


# The CUDA runtime. A stream and a graph are both lists of work.


def enqueue(call, stream, *work):
    enter(call, capturable=True)
    require(stream in live, f"{call} on a stream that does not exist")
    if stream in _forks:
        calls["on a branch"] += 1
    _work_of(stream).extend(work)


def _work_of(stream):
    if _thread.capturing is None or stream in _forks:
        return live[stream]
    require(_thread.capturing.stream == stream, "work escapes the capture")
    return _thread.capturing.work


def launch_kernel(stream, work):
    enqueue("kernel", stream, work)


def synchronise(stream):
    enter("synchronise")
    while stream != LEGACY_STREAM and live[stream]:
        live[stream].pop(0)()


def begin_capture(stream):
    enter("capture")
    _thread.capturing = SimpleNamespace(stream=stream, work=[])


def end_capture(stream):
    capture, _thread.capturing = _thread.capturing, None
    require(capture and capture.stream == stream, "the end of a capture that did not begin")
    require(all(source != stream for source, _ in _forks.values()), "a capture ends with a branch not joined")
    return hold(capture.work)


def exchange_capture_mode(mode):
    previous, _thread.capture_mode = _thread.capture_mode, mode
    return previous


def query_event():
    """One of the calls that a capturing thread may make only in the relaxed mode."""
    enter("event query", capturable=_thread.capture_mode == RELAXED_CAPTURE_MODE)


def instantiate_graph(graph):
    return hold(list(live[graph]))


def launch_graph(graph, stream):
    enqueue("graph launch", stream, *live[graph])


def device_pointer(address, size=1):
    memory = [block for block in list(live.values()) if isinstance(block, np.ndarray)]
    return address if any(0 <= address - block.ctypes.data <= block.size - size for block in memory) else 0


def view(address, size):
    require(device_pointer(address, size), "an access outside the device's memory")
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (size,))


# PyCUDA.


def init():
    pass


class Context:
    def push(self):
        _thread.contexts += 1

    @staticmethod
    def pop():
        require(_thread.contexts, "a pop with no context")
        _thread.contexts -= 1


class Device:
    def __init__(self, index):
        require(index == 0, "a GPU that does not exist")

    @staticmethod
    def count():
        return 1

    def name(self):
        return "Stand-in GPU"

    def compute_capability(self):
        return capability

    def retain_primary_context(self):
        return Context()


class Stream:
    def __init__(self, flags):
        enter("allocate")
        self.handle = hold([])

    def synchronize(self):
        synchronise(self.handle)

    def wait_for_event(self, event):
        """A branch's work runs as early as its fork allows, and never if it is not joined."""
        enter("wait", capturable=True)
        source, length = event.recorded
        if source in _forks:
            trunk, forked_at = _forks.pop(source)
            require(trunk == self.handle and length == len(live[source]), "a join that leaves work behind")
            _work_of(trunk)[forked_at:forked_at] = live[source]
            live[source].clear()
        else:
            _forks[self.handle] = event.recorded

    def __del__(self):
        require(not live[self.handle], "a stream destroyed with work on it")
        release(self.handle)


class Event:
    def __init__(self, flags):
        enter("allocate")
        self._handle = hold("event")

    def record(self, stream):
        enter("record", capturable=True)
        self.recorded = stream.handle, len(_work_of(stream.handle))

    def __del__(self):
        release(self._handle)


class _Allocation:
    def __init__(self, size):
        if not can_allocate():
            raise MemoryError("cuMemAlloc failed: out of memory")
        spare = np.full(size + ALIGNMENT, 255, np.uint8)
        self._memory = spare[-spare.ctypes.data % ALIGNMENT :][:size]
        self.__array_interface__ = self._memory.__array_interface__
        hold(self._memory, int(self))

    def __int__(self):
        return self._memory.ctypes.data

    get_device_pointer = __int__

    def free(self):
        release(int(self))
        self._memory.fill(255)


mem_alloc = _Allocation


def pagelocked_zeros(shape, dtype, order="C", mem_flags=0):
    require(mem_flags == host_alloc_flags.DEVICEMAP, "pinned memory that kernels cannot reach")
    array = np.asarray(_Allocation(shape * np.dtype(dtype).itemsize))
    array.fill(0)
    return array


def mem_get_info():
    return TOTAL_MEMORY - sum(getattr(resource, "nbytes", 1) for resource in live.values()), TOTAL_MEMORY


def memset_d8_async(dest, data, size, stream):
    enqueue("memset", stream.handle, lambda: view(int(dest), size).fill(data))


def memcpy_htod_async(dest, src, stream):
    enqueue("upload", stream.handle, lambda: np.copyto(view(dest, src.nbytes), np.frombuffer(src, np.uint8)))


def memcpy_dtoh_async(dest, src, stream):
    enqueue("download", stream.handle, lambda: np.copyto(np.frombuffer(dest, np.uint8), view(src, dest.nbytes)))
