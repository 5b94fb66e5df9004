"""How far positions are from the truth on a rendered flight: python -m moetrack.benchmarks.position --help."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from moetrack.benchmarks.flight import Flight
from moetrack.benchmarks.report import markdown_table
from moetrack.geo import Accuracy, Locator, Position
from moetrack.runtime.geo.attitude import Vector, zoomed
from moetrack.runtime.result import Box
from moetrack.runtime.telemetry.recorded import RecordedTelemetry
from moetrack.runtime.tracker import Tracker

FPS = 30
_METRES_A_DEGREE = 111_200


@dataclass(frozen=True)
class Trial:
    flight: Flight
    columns: Mapping[str, Vector]
    """The true telemetry, ten times a second."""

    @classmethod
    def of(cls, flight: Flight, seconds: float) -> "Trial":
        rows = [flight.telemetry(time) for time in np.arange(-1, seconds + 1, 0.1)]
        return cls(flight, {name.removeprefix("camera_"): np.array([row[name] for row in rows]) for name in rows[0]})

    def exact(self, boxes: Mapping[float, Box]) -> Iterator[tuple[float, Position]]:
        """The error in metres, and the position, for the box at each time."""
        return self._located(boxes, dict(self.columns))

    def noisy(self, boxes: Mapping[float, Box], random: np.random.Generator) -> Iterator[tuple[float, Position]]:
        """With one flight's errors, of the default sizes. They are mostly a bias, as a real sensor's are."""
        true, accuracy = self.columns, Accuracy()

        def error(deviation: float) -> Vector:
            return deviation * (0.95 * random.normal() + 0.31 * random.normal(size=len(true["time"])))

        degrees = accuracy.position / _METRES_A_DEGREE
        errors = {"latitude": degrees, "longitude": degrees / np.cos(np.radians(true["latitude"][0]))}
        errors |= {"height": accuracy.height, "yaw": accuracy.yaw, "pitch": accuracy.tilt, "roll": accuracy.tilt}
        columns = {name: true[name] + error(deviation) for name, deviation in errors.items()}
        columns["time"] = true["time"] + accuracy.time * random.normal()
        columns["field_of_view"] = zoomed(true["field_of_view"], 1 + accuracy.lens * random.normal())
        return self._located(boxes, columns)

    def _located(self, boxes: Mapping[float, Box], columns: dict[str, Vector]) -> Iterator[tuple[float, Position]]:
        locator = Locator(RecordedTelemetry(columns))
        for time, box in boxes.items():
            if position := locator.locate(box, self.flight.size, time):
                yield self.flight.error(time, position.latitude, position.longitude), position


def tracked(tracker: Tracker, flight: Flight, times: Vector) -> dict[float, Box]:
    pictures, boxes = flight.pictures(times), {}
    tracker.init(next(pictures), None, flight.box(times[0]), time=times[0])
    for time, picture in zip(times[1:].tolist(), pictures, strict=True):
        result = tracker.update(picture, None, time=time)
        if result.box and result.state == "tracking":
            boxes[time] = result.box
    return boxes


def measure(
    seconds: Annotated[float, typer.Option(min=3, help="The length of each flight.")] = 10,
    flights: Annotated[int, typer.Option(min=1, help="How many times the telemetry's errors are drawn.")] = 400,
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Track a car from 100 m up at three angles, and locate it with exact telemetry and with noisy."""
    times, random, rows = np.arange(round(seconds * FPS)) / FPS, np.random.default_rng(0), []
    with Tracker(model, threads=threads) as tracker:
        for pitch in (-90, -60, -30):
            trial = Trial.of(flight := Flight(pitch), seconds)
            boxes = tracked(tracker, flight, times)
            errors, positions = zip(*trial.exact(boxes), strict=True)
            true_speed = np.hypot(*(flight.car(times[-1]) - flight.car(times[-1] - 2))) / 2
            few = dict(list(boxes.items())[::FPS])
            noisy = np.array(
                [(error, at.error_radius) for _ in range(flights) for error, at in trial.noisy(few, random)]
            )
            figures = [
                f"{len(boxes)} of {len(times) - 1}",
                *(f"{value:.2f}" for value in (np.median(errors), max(errors), abs(positions[-1].speed - true_speed))),
                *(f"{value:.1f}" for value in (*np.median(noisy, axis=0), 100 * np.mean(noisy[:, 0] <= noisy[:, 1]))),
            ]
            rows.append([str(pitch), *figures])
    heading = [
        "Pitch",
        "Frames",
        "Exact: median, m",
        "worst, m",
        "speed, m/s",
        "Noisy: median, m",
        "radius, m",
        "held, %",
    ]
    print(markdown_table(heading, rows))


if __name__ == "__main__":
    typer.run(measure)
