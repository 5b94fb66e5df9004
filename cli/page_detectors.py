"""The detectors that a page can ask for."""

from typing import TYPE_CHECKING

from moetrack.cli.detectors import DetectorOptions
from moetrack.runtime.detection.detector import Detector

if TYPE_CHECKING:
    from moetrack.model.owlvit import OwlVit


class PageDetectors:
    """Opens a detector for some words, or for None that of warm spots. All words share one network."""

    def __init__(self, options: DetectorOptions, device: str, threads: int | None) -> None:
        self._options, self._device, self._threads = options, device, threads
        self.network: OwlVit | None = None

    def __call__(self, words: str | None) -> Detector:
        if words is None:
            return self._options.open_warm_spots()
        self.network = self.network or self._options.open_network(self._device, self._threads)
        return self._options.finder(words, self.network)
