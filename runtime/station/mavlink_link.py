"""Carries MAVLink's bytes over UDP, TCP or a serial port. Writing never waits, and never sends half a message.

pymavlink's own links wait for ever on a full serial port, tear messages on a full TCP one, and hide UDP's errors.
"""

import errno
import fcntl
import ipaddress
import logging
import os
import re
import select
import socket
import sys
import termios
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Protocol

import serial

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT

logger = logging.getLogger("moetrack")

_NETWORK = re.compile(r"(?P<kind>udpin|udpout|tcp):(?P<host>[\w.-]+):(?P<port>\d{1,5})")
_SERIAL = re.compile(r"(?P<device>/dev/[\w/.:-]+),(?P<baud>[1-9]\d{0,7})")
_READ_BYTES = 1 << 16
_BUSY_BYTES = 512
"""About a tenth of a second on a 57600 baud radio."""
_MOST_UNSENT_BYTES = 4096
_MOST_PEERS = 16


class Link(Protocol):
    @property
    def is_busy(self) -> bool:
        """So much is waiting to leave that a message written now would arrive stale."""

    def write(self, message: bytes) -> None: ...

    def read(self, wait: float) -> bytes:
        """Whatever arrives within `wait` seconds. Raises OSError once the link has failed."""


def link_opener(endpoint: str) -> Callable[[], AbstractContextManager[Link]]:
    if found := _SERIAL.fullmatch(endpoint):
        return partial(_open_serial, found["device"], int(found["baud"]))
    if (found := _NETWORK.fullmatch(endpoint)) and 0 < int(found["port"]) < 1 << 16 and _is_host(found["host"]):
        address = found["host"], int(found["port"])
        if found["kind"] == "tcp":
            return partial(_open_tcp, address)
        return partial(_open_udp, address, listens=found["kind"] == "udpin")
    raise InputError(
        f"--mavlink {endpoint!r} is not an endpoint; give udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT "
        "or /dev/DEVICE,BAUD"
    )


def _is_host(name: str) -> bool:
    try:
        name.encode("idna")  # As the socket module will.
    except UnicodeError:
        return False
    return True


@contextmanager
def _open_serial(device: str, baud: int) -> Iterator[Link]:
    try:
        port = serial.Serial(device, baud)
    except ValueError:
        raise InputError(f"{device} cannot run at {baud} baud; give the rate that the autopilot's port has") from None
    except termios.error as error:
        raise OSError(*error.args) from None
    with port:
        try:
            yield _ByteStream(port.fileno())
        finally:
            with suppress(termios.error):  # Closing would wait for what a stalled port still holds.
                port.reset_output_buffer()


@contextmanager
def _open_tcp(address: tuple[str, int]) -> Iterator[Link]:
    with socket.create_connection(address, SILENCE_TIMEOUT) as channel:
        channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Otherwise a peer that vanishes without a word is noticed after a quarter of an hour.
        channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * OPEN_TIMEOUT))
        yield _ByteStream(channel.fileno())


@contextmanager
def _open_udp(address: tuple[str, int], *, listens: bool) -> Iterator[Link]:
    with socket.socket(type=socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        if listens:
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            channel.bind(address)
            yield _Datagrams(channel, None)
            return
        peer = socket.gethostbyname(address[0]), address[1]
        if peer[0] == "0.0.0.0":  # Linux sends this to loopback, and the answers come from there.
            peer = "127.0.0.1", peer[1]
        if ipaddress.ip_address(peer[0]).is_loopback:
            channel.bind(("127.0.0.1", 0))
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        yield _Datagrams(channel, peer)


def _names_a_group(peer: tuple[str, int]) -> bool:
    """Whether it is a multicast or a broadcast address. Only the kernel knows the latter, and this sends nothing."""
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        return trial.connect_ex(peer) == errno.EACCES or ipaddress.ip_address(peer[0]).is_multicast


class _ByteStream:
    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor, self._unsent = descriptor, bytearray()

    @property
    def is_busy(self) -> bool:
        in_kernel = int.from_bytes(fcntl.ioctl(self._descriptor, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
        return bool(self._unsent) or in_kernel > _BUSY_BYTES

    def write(self, message: bytes) -> None:
        if len(self._unsent) < _MOST_UNSENT_BYTES:  # Any MAVLink peer must expect to lose messages.
            self._unsent += message
        self._flush()

    def read(self, wait: float) -> bytes:
        self._flush()
        if not select.select([self._descriptor], [], [], wait)[0]:
            return b""
        if not (data := os.read(self._descriptor, _READ_BYTES)):
            raise ConnectionError("the other end hung up")
        return data

    def _flush(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError):
                del self._unsent[: os.write(self._descriptor, self._unsent)]


class _Datagrams:
    """Writes to `peer` and hears no one else. Without one, it writes to those that it has heard most recently."""

    is_busy = False

    def __init__(self, channel: socket.socket, peer: tuple[str, int] | None) -> None:
        self._channel, self._listens = channel, peer is None
        self._peers = deque([peer] if peer else [], _MOST_PEERS)
        self._reported: set[int | None] = set()
        self._has_heard_stranger = False

    def write(self, message: bytes) -> None:
        for peer in self._peers:
            try:
                self._channel.sendto(message, peer)
            except OSError as error:  # The socket is still good, and a new one would have another port.
                if error.errno not in self._reported:
                    self._reported.add(error.errno)
                    logger.warning("a MAVLink message to %s:%d was lost (%s); carrying on", *peer, error)

    def read(self, wait: float) -> bytes:
        if not select.select([self._channel], [], [], wait)[0]:
            return b""
        try:
            data, sender = self._channel.recvfrom(_READ_BYTES)
        except BlockingIOError:  # The datagram failed its checksum.
            return b""
        if self._listens:
            if sender in self._peers:
                self._peers.remove(sender)
            self._peers.append(sender)
        elif sender not in self._peers and not _names_a_group(self._peers[0]):
            self._report_stranger(sender)
            return b""
        return data

    def _report_stranger(self, sender: tuple[str, int]) -> None:
        if not self._has_heard_stranger:
            self._has_heard_stranger = True
            logger.warning("MAVLink from %s:%d is ignored, because --mavlink names %s:%d", *sender, *self._peers[0])
