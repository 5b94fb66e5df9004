"""How frames cross from a GStreamer pipeline's process to ours."""

import mmap
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.sources.reconnection import SILENCE_TIMEOUT

_SHARED_MEMORY = Path("/dev/shm")
_AREA_BYTES = 512 << 20
"""Only the pages that frames have used take up memory."""
_MOST_HELD_BYTES = _AREA_BYTES // 2
"""Frames beyond these are copied out, so that a reader who keeps many cannot stall the pipeline."""
_COMMAND = struct.Struct("IiNN")
"""shmsink's message, from shmpipe.c: its kind, the area, and two numbers."""
_NEW_AREA, _NEW_BUFFER, _ACKNOWLEDGE = 1, 3, 4


class FrameChannel(Protocol):
    wrapper: Sequence[str]
    """What to run the launcher under."""
    sink: str
    """The end of the pipeline. Its first element is named moetrack."""
    descriptors: Sequence[int]
    """For the launcher to inherit."""

    def connect(self) -> socket.socket:
        """Once the pipeline runs. The socket is readable when a frame is waiting."""

    def receive(self, size: int) -> NDArray[np.uint8] | None:
        """The next frame's bytes, or None if no frame of that size comes."""

    def hang_up(self, process: "subprocess.Popen[str]") -> None:
        """Has the pipeline let go of its camera in good order."""

    def close(self) -> None: ...


def open_channel(share_memory: bool = True) -> FrameChannel:
    """A container's shared memory is often too small for two cameras' areas."""
    fits = share_memory and _has_shmsink() and shutil.disk_usage(_SHARED_MEMORY).free >= 2 * _AREA_BYTES
    return SharedMemoryChannel() if fits else SocketChannel()


class SocketChannel:
    """Needs only GStreamer's core, but the kernel copies each frame twice."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair()
        self.wrapper: Sequence[str] = ()
        self.sink = f"fdsink name=moetrack sync=false fd={self._theirs.fileno()}"
        self.descriptors: Sequence[int] = (self._theirs.fileno(),)

    def connect(self) -> socket.socket:
        self._theirs.close()
        # With the kernel's timeout, and not Python's, a whole frame comes in one call that leaves the GIL free.
        self._ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", int(SILENCE_TIMEOUT), 0))
        return self._ours

    def receive(self, size: int) -> NDArray[np.uint8] | None:
        memory = np.empty(size, np.uint8)
        return memory if self._ours.recv_into(memory.data, 0, socket.MSG_WAITALL) == size else None

    def hang_up(self, process: "subprocess.Popen[str]") -> None:
        self._ours.close()

    def close(self) -> None:
        self._ours.close()
        self._theirs.close()


class SharedMemoryChannel:
    """shmsink copies each frame once, and it is read where it lies. Its place is given back when nothing views it."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="moetrack-", dir=_SHARED_MEMORY)
        self._address = f"{self._folder.name}/frames"
        # shmsink would outlive a killed reader, and keep the camera.
        self.wrapper: Sequence[str] = ("setpriv", "--pdeathsig", "INT")
        # Without drop-allocation a decoder would take its own few buffers from the area, and starve while we held them.
        # The identity also reports the end of the stream, which shmsink holds back until every frame is given back.
        self.sink = (
            "identity name=moetrack drop-allocation=true silent=false ! shmsink sync=false enable-last-sample=false "
            f"socket-path={self._address} shm-size={_AREA_BYTES} perms={0o600}"
        )
        self.descriptors: Sequence[int] = ()
        self._socket = socket.socket(socket.AF_UNIX)
        self._area: mmap.mmap | None = None
        self._held_bytes = 0
        self._released: deque[tuple[int, int, int]] = deque()
        """The area, offset and size of each frame to give back. Any thread may add to it."""

    def connect(self) -> socket.socket:
        self._socket.settimeout(SILENCE_TIMEOUT)
        self._socket.connect(self._address)
        self._folder.cleanup()
        kind, _, size, name_length = self._next_command()
        if kind != _NEW_AREA:
            raise ConnectionError("the pipeline gives no pictures")
        name = self._socket.recv(name_length & 0xFFFFFFFF).strip(b"/\0")  # Its upper half is padding.
        path = _SHARED_MEMORY / os.fsdecode(name)
        with path.open("rb") as file:
            path.unlink()  # Now not even a killed pipeline leaves it behind.
            self._area = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
        return self._socket

    def receive(self, size: int) -> NDArray[np.uint8] | None:
        kind, area, offset, sent = self._next_command()
        if (kind, sent) != (_NEW_BUFFER, size) or self._area is None:
            return None
        memory = np.frombuffer(self._area, np.uint8, size, offset)
        weakref.finalize(memory, self._released.append, (area, offset, size))
        self._held_bytes += size
        if self._held_bytes > _MOST_HELD_BYTES:
            memory = memory.copy()
        while self._released:
            area, offset, size = self._released.popleft()
            self._held_bytes -= size
            self._socket.sendall(_COMMAND.pack(_ACKNOWLEDGE, area, offset, 0))
        return memory

    def hang_up(self, process: "subprocess.Popen[str]") -> None:
        process.send_signal(signal.SIGINT)

    def close(self) -> None:
        self._socket.close()
        self._folder.cleanup()

    def _next_command(self) -> tuple[int, ...]:
        message = self._socket.recv(_COMMAND.size)
        return _COMMAND.unpack(message.ljust(_COMMAND.size, b"\0"))


@cache
def _has_shmsink() -> bool:
    with suppress(OSError):
        is_installed = subprocess.run(["gst-inspect-1.0", "--exists", "shmsink"], capture_output=True).returncode == 0
        return is_installed and _SHARED_MEMORY.is_dir() and shutil.which("setpriv") is not None
    return False
