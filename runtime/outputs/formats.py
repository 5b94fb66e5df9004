"""The forms in which tracks are written, and the names that choose them."""

from pathlib import Path
from typing import Literal

BoxFormat = Literal["boxes", "mot", "csv", "cvat"]
ExportFormat = Literal[BoxFormat, "video", "dataset", "geojson", "kml"]

DEFAULT_LABEL = "object"
_BY_ENDING: dict[str, BoxFormat] = {".mot": "mot", ".mot.txt": "mot", ".csv": "csv", ".xml": "cvat"}
_EXPORTS_BY_SUFFIX: dict[str, ExportFormat] = {".mp4": "video", "": "dataset", ".geojson": "geojson", ".kml": "kml"}


def one_line(label: str) -> str:
    """Without the control characters, which XML cannot hold even when escaped."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in label).split())


def format_of(path: Path | None) -> BoxFormat:
    name = path.name.lower() if path else ""
    return next((form for ending, form in _BY_ENDING.items() if name.endswith(ending)), "boxes")


def export_format_of(path: Path) -> ExportFormat:
    return _EXPORTS_BY_SUFFIX.get(path.suffix.lower()) or format_of(path)
