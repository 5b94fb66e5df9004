"""RGB and thermal tracking with MoETrack."""

from typing import TYPE_CHECKING

from moetrack.runtime.errors import DeviceError, InputError, ModelError, MoETrackError
from moetrack.runtime.result import Result

if TYPE_CHECKING:
    from moetrack.runtime.tracker import Tracker
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and `--help` should not wait for NumPy.
        if name != "Tracker":
            raise AttributeError(f"module 'moetrack' has no attribute {name!r}")
        from moetrack.runtime.tracker import Tracker

        return Tracker


__all__ = ["DeviceError", "InputError", "MoETrackError", "ModelError", "Result", "Tracker"]
