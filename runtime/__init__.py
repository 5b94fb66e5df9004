"""The tracker, its back ends, pictures in and results out. Never imports PyTorch."""

import os

# These libraries report to their makers unless told otherwise before they load, and others import them unasked.
# Every part of moetrack imports this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
