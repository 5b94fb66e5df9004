"""The state machine of a track. docs/policy.md draws it."""

from collections.abc import Mapping
from enum import Enum, auto


class Phase(Enum):
    CONFIRMED = auto()
    """Matched on this frame, and known to be the target."""
    COASTING = auto()
    """Not matched, and moving on by prediction."""
    TENTATIVE = auto()
    """Following something that may be a look-alike."""
    LOST = auto()


class Event(Enum):
    RECOGNISED = auto()
    """A match that its place vouches for, or one that has gathered enough evidence."""
    MATCHED = auto()
    """Any other match."""
    MISSED = auto()
    GAVE_UP = auto()
    """Too long without a match, or too much evidence against one."""


TRANSITIONS: Mapping[tuple[Phase, Event], Phase] = {
    (Phase.CONFIRMED, Event.MATCHED): Phase.TENTATIVE,
    (Phase.CONFIRMED, Event.MISSED): Phase.COASTING,
    (Phase.CONFIRMED, Event.GAVE_UP): Phase.LOST,
    (Phase.COASTING, Event.RECOGNISED): Phase.CONFIRMED,
    (Phase.COASTING, Event.MATCHED): Phase.TENTATIVE,
    (Phase.COASTING, Event.GAVE_UP): Phase.LOST,
    (Phase.TENTATIVE, Event.RECOGNISED): Phase.CONFIRMED,
    (Phase.TENTATIVE, Event.GAVE_UP): Phase.LOST,
    (Phase.LOST, Event.MATCHED): Phase.TENTATIVE,
}
"""Any other event leaves the phase as it is."""
