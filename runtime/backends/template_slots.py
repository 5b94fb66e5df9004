"""The templates that the backbone reads."""

from collections.abc import Iterable

from moetrack.runtime.backends.interface import Buffer, Device
from moetrack.runtime.config import ModelConfig

FIRST, RECENT = 0, 1


class TemplateSlots:
    """A row for each modality, with its first template and, if the model has one, its recent one.

    The first can stand in for the recent one. It is copied there, because a second buffer would need graphs and
    TensorRT contexts of its own, made at the very moment when a target is being lost.
    """

    def __init__(self, config: ModelConfig, device: Device, rows: int) -> None:
        self._device, self._has_recent = device, config.recent_template
        self.buffer = device.allocate((rows, *config.templates_shape))
        self._set_aside = device.allocate((rows, *config.templates_shape[1:]))
        self._standing_in: set[int] = set()

    def to_fill(self, row: int, *, recent_only: bool) -> list[Buffer]:
        self._standing_in.discard(row)
        return [self.buffer[row][slot] for slot in range(RECENT if recent_only else FIRST, self.buffer.shape[1])]

    def arrange(self, rows: Iterable[int], *, first_only: bool) -> None:
        for row in rows:
            if not self._has_recent or first_only == (row in self._standing_in):
                continue
            slots = self.buffer[row]
            if first_only:
                self._device.copy(slots[RECENT], self._set_aside[row])
            self._device.copy(slots[FIRST] if first_only else self._set_aside[row], slots[RECENT])
            self._standing_in ^= {row}
