"""Runs a model's template encoder, so that the bank holds keys and values in place of crops."""

from bisect import bisect_left
from collections.abc import Sequence

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device, Network, Route
from moetrack.runtime.config import ModelConfig


class TemplateEncoder:
    """The caller crops into rows of `crops`, and copies each encoding from the same row of `encodings`."""

    def __init__(self, config: ModelConfig, device: Device, network: Network, max_rows: int) -> None:
        self._config, self._network = config, network
        self._sizes = [size for size in network.batch_sizes("template") if size <= max_rows]
        self.max_rows = self._sizes[-1]
        self.crops = device.allocate((self.max_rows, *config.templates_shape[1:]))
        self.encodings = device.allocate((self.max_rows, *config.encoding_shape))
        self._routes: dict[int, Route] = {}

    def prepare(self, device: Device) -> None:
        for rows in reversed(self._sizes):
            device.prepare(rows, rows, self._config.template_size, self._route(rows))

    def run(self, device: Device, crops: Sequence[_native.Crop]) -> None:
        rows = self._sizes[bisect_left(self._sizes, len(crops))]
        padding = [_native.Crop()] * (rows - len(crops))
        device.run([*crops, *padding], self._config.template_size, self._route(rows))

    def close(self) -> None:
        self._routes.clear()

    def _route(self, rows: int) -> Route:
        if rows not in self._routes:
            step = self._network.bind("template", {"crop": self.crops.rows(0, rows)}, self.encodings.rows(0, rows))
            self._routes[rows] = Route([step], [], self._config.cells)
        return self._routes[rows]
