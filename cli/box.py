"""A box on the command line."""

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box


def parse_box(text: str) -> Box:
    """Four numbers, as typed or as pasted from a ground-truth file or from Python. The tracker judges their values."""
    inner = text.strip().strip("()[]")
    # One kind of separator at a time, so that the decimal commas of "1,5 2,5" are not taken for four numbers.
    fields = inner.split(",") if "," in inner else inner.replace(";", " ").split()
    try:
        x, y, w, h = map(float, fields)
    except ValueError:
        raise InputError(
            f"the box {text!r} is not four numbers; give x,y,w,h in pixels, as in 199,108,17.5,45"
        ) from None
    return x, y, w, h
