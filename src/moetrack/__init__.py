"""RGB and thermal tracking with MoETrack."""

from importlib import import_module
from typing import TYPE_CHECKING

from moetrack.runtime.errors import DeviceError, InputError, ModelError, MoETrackError
from moetrack.runtime.result import Result

if TYPE_CHECKING:
    from moetrack.runtime.detection.detections import Detections
    from moetrack.runtime.detection.detector import Snapshot
    from moetrack.runtime.detection.warm_spots import WarmSpots
    from moetrack.runtime.multi_tracker import MultiTracker
    from moetrack.runtime.tracker import Tracker
    from moetrack.runtime.yuv import YuvPicture
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and `--help` should not wait for NumPy.
        modules = {
            "Detections": "detection.detections",
            "MultiTracker": "multi_tracker",
            "Snapshot": "detection.detector",
            "Tracker": "tracker",
            "WarmSpots": "detection.warm_spots",
            "YuvPicture": "yuv",
        }
        if name not in modules:
            raise AttributeError(f"module 'moetrack' has no attribute {name!r}")
        return getattr(import_module(f"moetrack.runtime.{modules[name]}"), name)


__all__ = [
    "Detections",
    "DeviceError",
    "InputError",
    "MoETrackError",
    "ModelError",
    "MultiTracker",
    "Result",
    "Snapshot",
    "Tracker",
    "WarmSpots",
    "YuvPicture",
]
