"""Device memory for the templates of any number of targets."""

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.backends.search import Template

SLOTS_IN_A_BLOCK = 32


class TemplateBank:
    """Grows by blocks, which never move, so that a template's address holds for as long as its handle lives."""

    def __init__(self, device: Device, shape: tuple[int, ...]) -> None:
        self._device, self._shape = device, shape
        self._free_slots: list[int] = []
        self._grow()

    def take(self) -> Template:
        """A slot for the caller to fill."""
        if not self._free_slots:
            self._grow()
        return Template(self._free_slots.pop(), self._free_slots)

    def _grow(self) -> None:
        block = self._device.allocate((SLOTS_IN_A_BLOCK, *self._shape))
        self._free_slots.extend(block[slot].address for slot in range(SLOTS_IN_A_BLOCK))
