"""Reading ahead, so that decoding overlaps tracking. OpenCV and FFmpeg release the GIL while they work."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def prefetch(items: Iterable[T], depth: int = 4) -> Generator[T, None, None]:
    """The same items and exceptions in the same order, made on another thread at most `depth` ahead.

    Closing or dropping the generator stops the thread.
    """
    iterator = iter(items)

    def take_one() -> list[T]:
        return list(islice(iterator, 1))

    worker = ThreadPoolExecutor(1, thread_name_prefix="prefetch")
    try:
        ahead = deque(worker.submit(take_one) for _ in range(depth))
        while taken := ahead.popleft().result():
            ahead.append(worker.submit(take_one))
            yield taken[0]
    finally:
        worker.shutdown(cancel_futures=True)
