"""The alignment that a few pairs of pictures show."""

from collections.abc import Mapping, Sequence

from moetrack.calibration.alignment.fit import Fit, Unsure
from moetrack.calibration.alignment.search import guesses
from moetrack.calibration.alignment.tiles import Pass, refine
from moetrack.calibration.alignment.views import View
from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import MAX_SIDE
from moetrack.runtime.result import MODALITIES, Box, Modality
from moetrack.runtime.sources.frames import Picture

GUESSES = 6
SIFT, JUDGE = Pass(140), Pass(200)
POLISH, POLISH_STRETCHED = (Pass(280, stride=12, tolerance=3, stretch=stretch) for stretch in (False, True))

LEAST_AGREEMENT, LEAST_SPREAD = 0.22, 0.3
"""Unrelated pictures reach about 0.15, because the guess was chosen to suit them."""
STRETCH_MUST_GAIN = 1.2
"""Its two extra unknowns would otherwise only fit parallax."""
LEAST_SIDE, MOST_ASPECT = 32, 8


def align_pictures(pairs: Sequence[tuple[Picture, Picture]], insets: Mapping[Modality, Box] | None = None) -> Fit:
    """From (visible, thermal) pairs, each taken at one moment. Raises `Unsure` rather than guess.

    `insets` are the parts of each picture that show the other camera's, and would match it perfectly.
    """
    visible, thermal = (
        _view([pair[index] for pair in pairs], name, (insets or {}).get(name)) for index, name in enumerate(MODALITIES)
    )
    sifted = [refine(visible, thermal, guess, SIFT) for guess in guesses(visible, thermal, GUESSES)]
    best = refine(visible, thermal, max(sifted, key=lambda one: one.agreeing).matrix, JUDGE)
    evidence = f"{best.agreeing} of {best.tiles} tiles agree"
    if best.agreeing <= LEAST_AGREEMENT * best.tiles or best.spread < LEAST_SPREAD:
        raise Unsure(
            f"no mapping is certain ({evidence}, over {best.spread:.0%} of the shared view); "
            "give several views of a distant scene whose edges both cameras see, or matched points with --points"
        )
    plain, stretched = (refine(visible, thermal, best.matrix, how) for how in (POLISH, POLISH_STRETCHED))
    chosen = stretched if stretched.agreeing > STRETCH_MUST_GAIN * plain.agreeing else plain
    return Fit.of(chosen.matrix, visible.size, thermal.size, evidence)


def _view(pictures: Sequence[Picture], name: str, inset: Box | None) -> View:
    (height, width), *others = {picture.shape[:2] for picture in pictures}
    if others:
        raise InputError(f"the {name} pictures differ in size; give pictures from one camera at one setting")
    short, long = sorted((width, height))
    if short < LEAST_SIDE or long > min(MAX_SIDE, MOST_ASPECT * short):
        raise InputError(
            f"the {name} pictures are {width}x{height}; sides must be {LEAST_SIDE} to {MAX_SIDE} px, "
            f"and one at most {MOST_ASPECT} times the other"
        )
    return View(pictures, inset)
