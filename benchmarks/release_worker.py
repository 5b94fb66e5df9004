"""Runs in another release's Python, so it uses only what every release has. `ReleasedTracker` talks to it."""

import pickle
import sys
from contextlib import suppress
from importlib.metadata import version
from time import perf_counter

import numpy as np

from moetrack import Tracker


def answer(*message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def serve() -> None:
    device, threads = pickle.load(sys.stdin.buffer)
    with Tracker(device=device, threads=threads) as tracker, suppress(EOFError):
        answer(version("moetrack"), tracker.description)
        while True:
            *pictures, first_box = pickle.load(sys.stdin.buffer)
            rgb, tir = (one and np.frombuffer(*one[:2]).reshape(one[2]) for one in pictures)
            if first_box:
                tracker.init(rgb, tir, first_box)
                answer()
            else:
                started = perf_counter()
                result = tracker.update(rgb, tir)
                seconds = perf_counter() - started
                box = result.box and tuple(map(float, result.box))
                answer(box, float(result.confidence), result.expert, result.state, seconds)


if __name__ == "__main__":
    serve()
