"""Where operators' threads meet the tracking loop. The loop never waits for them."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import Empty, Queue

from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.pairs import Pair


@dataclass(frozen=True)
class Order:
    target: tuple[Pair, Box] | None
    """A box with the pictures that it was drawn on, since the target may have moved. None means stop."""
    done: Future[None] = field(default_factory=Future)
    """Fails with InputError if the tracker refuses."""


class Desk:
    def __init__(self) -> None:
        self.view: View | None = None
        """The newest, which the loop replaces whether or not anyone has looked."""
        self._orders: Queue[Order] = Queue()  # On Python 3.10, SimpleQueue can overlook a timeout and never return.

    def start(self, view: View, share: Box, modality: Modality) -> Future[None]:
        """Track what lies in `share` of that camera's picture. The view must have a picture."""
        return self._place(Order((view.pair, view.box_of(share, modality))))

    def stop(self) -> Future[None]:
        return self._place(Order(None))

    def next_order(self, wait: float = 0) -> Order | None:
        try:
            return self._orders.get(timeout=wait)
        except Empty:
            return None

    def _place(self, order: Order) -> Future[None]:
        self._orders.put(order)
        return order.done
