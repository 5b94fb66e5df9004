"""The choice of detections that start targets. The command line reads it without loading NumPy."""

from typing import Literal

Start = Literal["all", "best", "none"]
