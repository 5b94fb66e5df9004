"""A box or a point on the command line, as typed or as pasted from a file or from Python. The tracker judges values."""

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box


def parse_box(text: str) -> Box:
    try:
        x, y, w, h = map(float, _fields(text))
    except ValueError:
        raise InputError(
            f"the box {text!r} is not four numbers; give x,y,w,h in pixels, as in 199,108,17.5,45"
        ) from None
    return x, y, w, h


def parse_point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, _fields(text))
    except ValueError:
        raise InputError(f"the point {text!r} is not two numbers; give x,y in pixels, as in 207.5,130") from None
    return x, y


def _fields(text: str) -> list[str]:
    inner = text.strip().strip("()[]")
    # One kind of separator at a time, so that the decimal commas of "1,5 2,5" are not taken for four numbers.
    return inner.split(",") if "," in inner else inner.replace(";", " ").split()
