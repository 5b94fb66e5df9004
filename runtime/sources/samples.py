"""Converts the sample types that files hold to those that the tracker reads."""

from typing import TypeVar, cast

import numpy as np

from moetrack.runtime.sources.frames import Decoded, Picture

AnyPicture = TypeVar("AnyPicture", bound=Decoded)

_SENSOR_BITS = (10, 12, 14, 16)


def with_readable_samples(picture: Picture) -> Picture:
    """Signed, 32-bit and 64-bit samples become float32, which holds every integer up to 2**24."""
    is_narrow = picture.dtype.kind == "u" and picture.dtype.itemsize <= 2
    return picture.astype(picture.dtype.newbyteorder("=") if is_narrow else np.float32, copy=False)


def as_visible(picture: AnyPicture) -> AnyPicture:
    """With 8-bit samples. Sensors store 10 to 14 bits in 16 without scaling them, so the brightest sets the depth."""
    if not isinstance(picture, np.ndarray) or picture.dtype == np.uint8:
        return picture
    levels = np.nan_to_num(picture.astype(np.float32), posinf=0, neginf=0)
    # Floating-point pictures run to 1 or to 255.
    whites = [1, 255] * (picture.dtype.kind == "f") + [2**bits - 1 for bits in _SENSOR_BITS]
    brightest = float(levels.max())
    white = next((white for white in whites if brightest <= white), brightest)
    return cast(AnyPicture, (levels * (255 / white)).round().clip(0).astype(np.uint8))
