"""Real data and reference outputs, which live beside the checkout and are not part of it."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("MOETRACK_SHARED", CHECKOUT.parent / "shared"))


def shared(relative):
    """The path of a shared file or folder; skips the test where it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not in {SHARED} (set MOETRACK_SHARED)")
    return path
