"""The per-user folder in which `trt-build` leaves engines and `Tracker` looks for them."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from moetrack.runtime.atomic import staged
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.store.identity import digest_of, identity_of


def cache_root() -> Path:
    return Path(os.environ.get("MOETRACK_CACHE") or platformdirs.user_cache_path("moetrack"))


def engine_path(model: Path, gpu: Gpu | None) -> Path:
    """One place for each model and kind of GPU, so the latest build is the one that runs."""
    return next(_model_folders(model)) / _folder_name(gpu)


def find_engine(model: Path, gpu: Gpu) -> Path | None:
    places = (folder / _folder_name(one) for folder in _model_folders(model) for one in (gpu, None))
    return next((path for path in places if path.exists()), None)


def has_engines(model: Path) -> bool:
    return any(any(folder.glob("[!.]*")) for folder in _model_folders(model))


def adopt_old_engines(model: Path) -> None:
    """Copies those that are kept under the model's digest, which retuning changes, to where they would go today."""
    today, old = _model_folders(model)
    for engines in old.glob("[!.]*"):
        if not (today / engines.name).exists():
            with staged(today / engines.name) as draft:
                shutil.copytree(engines, draft)


def timing_cache_path(product: str, version: str, gpu: Gpu | None) -> Path:
    return cache_root() / "timings" / _folder_name(gpu) / f"{product}-{version}.cache"


def _model_folders(model: Path) -> Iterator[Path]:
    """Where the model's engines go, and then where releases up to 0.3.0 left them, under its digest."""
    for name_of in (identity_of, digest_of):
        yield cache_root() / "engines" / name_of(model)


def _folder_name(gpu: Gpu | None) -> str:
    return re.sub(r"\W+", "-", gpu.label).strip("-") if gpu else "any-gpu"
