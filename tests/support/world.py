"""A simulated world that stands in for the network, to test the policy with."""

import math

from moetrack.runtime.config import Driving, ModelConfig
from moetrack.runtime.geometry import Peak, centre_of
from moetrack.runtime.policy.health import HEALTHY
from moetrack.runtime.policy.track import Track

BOTH = ("rgb", "tir")
CONFIG = ModelConfig(recent_template=True, driving=Driving(refresh_interval=5))
START = (300, 200, 20, 20)
CLUTTER = Peak(0.05, 0.6, 0.6, 0.9, 0.9)


class World:
    """Experts notice what is in their window, and otherwise give a large box, weakly."""

    def __init__(self, policy="field", pinned=None, first=BOTH, config=CONFIG, box=START, size=(640, 480), **options):
        self.track = Track(box, size, first, config, policy, pinned, **options)

    def frame(self, target=START, available=BOTH, rgb=0.8, tir=0.7, fused=0.75, health=HEALTHY, decoy=None, fails=None):
        """`decoy` is a look-alike's box and the experts' sureness of it. The template that `fails` finds nothing."""
        self.searches, noticed = [], {}
        sureness = {"rgb": rgb, "tir": tir, "fused": fused}

        def search(window, experts, first_only):
            self.searches.append(experts)
            for one in experts:
                things = [(target, sureness[one])] if target and fails != ("first" if first_only else "recent") else []
                noticed[one] = [peak for thing in things + [decoy] * bool(decoy) for peak in seen(window, *thing)]
            return {one: max(map(dimmed, noticed[one]), default=CLUTTER) for one in experts}

        def summits(expert, floor):
            return [peak for peak in noticed[expert] if peak.confidence >= floor]

        result, self.cuts = self.track.step(available, search, summits, health)
        return result

    def lose(self, frames=20, **shown):
        self.frame()
        return [self.frame(None, **shown) for _ in range(frames)]


def seen(window, box, sureness):
    x, y = ((centre - start) / window.side for centre, start in zip(centre_of(box), window[:2], strict=True))
    return [Peak(sureness, x, y, box[2] / window.side, box[3] / window.side)] if 0 < x < 1 and 0 < y < 1 else []


def dimmed(peak):
    hann = (math.sin(math.pi * peak.centre_x) * math.sin(math.pi * peak.centre_y)) ** 2
    return peak._replace(confidence=peak.confidence * hann)
