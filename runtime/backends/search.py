"""What a track asks of the back end, and what it gets back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moetrack.runtime.geometry import Peak, Window
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box, Expert, Modality


class Template:
    """An immutable handle to one template crop in a back end's bank. Dropping the last reference frees its slot."""

    __slots__ = ("_free_slots", "address")

    def __init__(self, address: int, free_slots: list[int]) -> None:
        self.address, self._free_slots = address, free_slots

    def __del__(self) -> None:
        # This may run on any thread, even during a graph capture, so it must not call CUDA.
        self._free_slots.append(self.address)

    def __deepcopy__(self, memo: object) -> "Template":
        """A second handle would free the slot twice."""
        return self


class SearchInput(NamedTuple):
    """One row of the backbone's batch."""

    picture: PictureView
    window: Window
    templates: tuple[Template, ...]
    """As many as the model takes: the first frame's, then the recent one. The first may stand in for both."""
    masked: Box | None = None
    """Shown as the mean colour. It is in the same pixels as the window."""


class SearchRequest(NamedTuple):
    inputs: Mapping[Modality, SearchInput]
    """Those that none of the experts reads cost nothing."""
    experts: tuple[Expert, ...]
    narrow: bool = False
    """The middle three quarters of each window are enough. A network that cannot save by that searches all of it."""


class Response(NamedTuple):
    """One expert's answer to a request. Boxes are in fractions of the search window."""

    peak: Peak
    """The best cell after the Hann window."""
    maxima: Sequence[Peak]
    """Up to 8 local maxima of the scores before the window, best first, that reach 0.05."""
