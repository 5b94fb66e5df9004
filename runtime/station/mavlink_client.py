"""Parts that use the MAVLink camera's link for work of their own, on its thread."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any, Protocol

from pymavlink.dialects.v20 import common as mav

_WINDOW = 2.0
"""Seconds over which a message's rate is counted, and between two requests for it."""
_PATIENCE = 30.0
"""Seconds between requests, once a few have not helped."""
_EAGER_REQUESTS = 3


class Client(Protocol):
    """Times are by `time.monotonic`, and `protocol` is pymavlink's, which writes to the link."""

    def hear(self, message: Any, now: float) -> None:
        """Any message from another component of our vehicle."""

    def send_what_is_due(self, protocol: Any, now: float) -> None: ...

    def leave(self, protocol: Any, now: float) -> bool:
        """The link is about to close. Returns whether it sent anything."""


def send_command(protocol: Any, component: int, command: int, *parameters: float) -> None:
    protocol.command_long_send(protocol.srcSystem, component, command, 0, *parameters, *[0] * (7 - len(parameters)))


class Subscriptions:
    """Asks for the messages that come too seldom. Others may share the link, so it never asks for a lower rate."""

    def __init__(self, rates: Mapping[int, float]) -> None:
        """`rates` is in messages a second, by id."""
        self._rates = rates
        self._arrivals = {
            message: deque[float](maxlen=math.ceil(_WINDOW * rate / 2)) for message, rate in rates.items()
        }
        self._senders: dict[int, int] = {}
        self._due: dict[int, float] = {}
        self._requests: dict[int, int] = defaultdict(int)

    def hear(self, message: Any, now: float) -> None:
        if (number := message.get_msgId()) in self._rates:
            self._arrivals[number].append(now)
            self._senders[number] = message.get_srcComponent()

    def renew(self, protocol: Any, component: int, now: float) -> None:
        """`component` is asked as well as a message's sender, since it may be passing the message on."""
        for message, arrivals in self._arrivals.items():
            if now < self._due.setdefault(message, now + _WINDOW):
                continue
            if len(arrivals) == arrivals.maxlen and now - arrivals[0] < _WINDOW:
                self._requests[message] = 0
            else:
                self._requests[message] += 1
                interval = 1e6 / self._rates[message]
                for asked in sorted({component, self._senders.get(message, component)}):
                    send_command(protocol, asked, mav.MAV_CMD_SET_MESSAGE_INTERVAL, message, interval)
            self._due[message] = now + (_WINDOW if self._requests[message] < _EAGER_REQUESTS else _PATIENCE)
