"""The per-user folder in which `trt-build` leaves engines and `Tracker` looks for them."""

import os
import re
from pathlib import Path

import platformdirs

from moetrack.runtime.backends.gpu import Gpu


def cache_root() -> Path:
    return Path(os.environ.get("MOETRACK_CACHE") or platformdirs.user_cache_path("moetrack"))


def engine_path(identity: str, gpu: Gpu | None) -> Path:
    """One place for each model and kind of GPU, so the latest build is the one that runs."""
    return cache_root() / "engines" / identity / _folder_name(gpu)


def find_engine(identity: str, gpu: Gpu) -> Path | None:
    return next((path for path in (engine_path(identity, gpu), engine_path(identity, None)) if path.exists()), None)


def has_engines(identity: str) -> bool:
    return any(engine_path(identity, None).parent.glob("[!.]*"))


def timing_cache_path(product: str, version: str, gpu: Gpu | None) -> Path:
    return cache_root() / "timings" / _folder_name(gpu) / f"{product}-{version}.cache"


def _folder_name(gpu: Gpu | None) -> str:
    return re.sub(r"\W+", "-", gpu.label).strip("-") if gpu else "any-gpu"
