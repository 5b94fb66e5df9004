"""A simulated scene and network, to test the policy with."""

import math
from dataclasses import dataclass, field, replace
from itertools import count
from types import SimpleNamespace

import numpy as np

from moetrack.runtime.backends.search import Response
from moetrack.runtime.config import Driving, ModelConfig
from moetrack.runtime.geometry import Peak, box_at, centre_of, centre_point, iou
from moetrack.runtime.result import MODALITIES_OF
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.paper import PaperTrack
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.step import start, step, update_templates
from moetrack.runtime.tracking.track import Track

BOTH = ("rgb", "tir")
DRIVING = Driving(refresh_interval=5, return_margin=0.08, sweep_zoom=2.3)
CONFIG = ModelConfig(recent_template=True, driving=DRIVING)
START = (300, 200, 20, 20)
NOTHING = Peak(0.02, 0.6, 0.6, 0.9, 0.9)


def driven(**changes):
    return CONFIG.model_copy(update={"driving": DRIVING.model_copy(update=changes)})


@dataclass(frozen=True)
class Thing:
    box: tuple = START
    name: str = "target"
    rgb: float = 0.8
    tir: float = 0.7
    fused: float = 0.75
    likeness: float = 0.75
    """The share of its score that it gets from another thing's templates."""
    thermal_shift: tuple = (0, 0)
    thermal_scale: float = 1
    boxed: float = 1
    """The network's sides, over those of `box`."""
    colour: tuple = (40, 40, 200)
    unknown_to: str | None = None
    """The template, "first" or "recent", that does not find it."""

    def seen_by(self, modality):
        if modality == "rgb":
            return self.box
        centre = centre_point(self.box) + complex(*self.thermal_shift)
        return box_at(centre, self.box[2] * self.thermal_scale, self.box[3] * self.thermal_scale)


@dataclass(frozen=True)
class Template:
    name: str | None
    serial: int = field(default_factory=count().__next__)


class Picture:
    keep = None
    native = SimpleNamespace(gain=1)

    def exposed_for(self, box):
        return self


class World:
    """As the real network does, an expert reports only the likeliest thing in its window."""

    def __init__(self, *things, config=CONFIG, policy="field", pinned=None, size=(640, 480), rate=30, **first):
        self.config, self.size, self.interval, self.time = config, size, 1 / rate, 0.0
        self.settings, self.made, resting = Settings.for_model(config), [], first.pop("resting", True)
        self.has_pixels = first.pop("pixels", False)
        self.things = things or (Thing(),)
        frame = self._frame(**first)
        self.tracks = [
            Track(thing.box, frame, self.settings, pinned, resting=resting)
            if policy == "field"
            else PaperTrack(thing.box, frame, config, pinned)
            for thing in self.things
        ]
        self.rounds = []
        start(self.tracks, frame, self) if policy == "field" else update_templates(self.tracks, self)

    def show(self, *things, **frame):
        """One frame of these things, and the result of each target."""
        self.things, self.rounds, self.made = things, [], []
        self.time += self.interval
        return step(self.tracks, self._frame(**frame), self, self.settings)

    def frame(self, *things, **frame):
        (result,) = self.show(*things, **frame)
        return result

    def run(self, frames, *things, **frame):
        return [self.frame(*things, **frame) for _ in range(frames)]

    def lose(self, frames=20, *things, **frame):
        self.run(3, Thing(), *things)
        return self.run(frames, *things, **frame)

    @property
    def rows(self):
        return sum(len(request.inputs) for requests in self.rounds for request in requests)

    def search(self, requests):
        self.rounds.append(requests)
        return [{expert: self._respond(expert, request) for expert in request.experts} for request in requests]

    def make_templates(self, wanted):
        self.made += [modality for modality, _, _ in wanted]
        return [Template(self._name_at(modality, box)) for modality, _, box in wanted]

    def sample_colours(self, picture, region, columns, rows):
        """Each thing is a plain rectangle on grey, and the first is in front."""
        x, y, w, h = region
        xs, ys = np.meshgrid(x + (np.arange(columns) + 0.5) * w / columns, y + (np.arange(rows) + 0.5) * h / rows)
        colours = np.full((rows, columns, 3), 128, np.uint8)
        for thing in reversed(self.things):
            left, top, width, height = thing.box
            colours[(left <= xs) & (xs < left + width) & (top <= ys) & (ys < top + height)] = thing.colour
        return colours

    def sample(self, picture, region, columns, rows, **_):
        """In grey, each thing is a patch of a pattern that goes with its name, and the first is in front."""
        x, y, w, h = region
        places = np.add.outer(
            1j * (y + (np.arange(rows) + 0.5) * h / rows), x + (np.arange(columns) + 0.5) * w / columns
        )
        samples = np.zeros((rows, columns), np.float32)
        for thing in reversed(self.things):
            away = (places - centre_point(thing.box)) * 2 / thing.box[2]
            waves = np.random.default_rng(list(thing.name.encode())).normal(0, 5, (2, 6, 1, 1))
            opacity = np.clip(5 - 5 * abs(away), 0, 1)
            samples += opacity * (np.sin(waves[0] * away.real + waves[1] * away.imag).sum(0) - samples)
        return samples

    def _frame(self, available=BOTH, **changes):
        changes["device"] = self if self.has_pixels else None
        return replace(Frame(dict.fromkeys(available, Picture()), self.size, self.time, self.interval), **changes)

    def _name_at(self, modality, box):
        nearest = max(self.things, key=lambda thing: iou(thing.seen_by(modality), box))
        return nearest.name if iou(nearest.seen_by(modality), box) > 0.1 else None

    def _respond(self, expert, request):
        modality = MODALITIES_OF[expert][0]
        _, window, templates, masked = request.inputs[modality]
        way, peaks = "first" if templates[0] is templates[-1] else "recent", []
        for thing in self.things:
            box = thing.seen_by(modality)
            x, y = ((centre - start) / window.side for centre, start in zip(centre_of(box), window, strict=False))
            if 0 < x < 1 and 0 < y < 1 and thing.unknown_to != way and not (masked and iou(masked, box) > 0.5):
                score = getattr(thing, expert) * (1 if templates[-1].name == thing.name else thing.likeness)
                peaks.append(Peak(score, x, y, *(thing.boxed * side / window.side for side in box[2:])))
        best = max(peaks, default=NOTHING)
        hann = (math.sin(math.pi * best.centre_x) * math.sin(math.pi * best.centre_y)) ** 2
        return Response(best._replace(confidence=best.confidence * hann), [best] * (best.confidence >= 0.05))
