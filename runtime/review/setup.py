"""The recording that a review belongs to, how its cameras are paired, and its telemetry."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.geo.position import Accuracy
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.decoders import Decoder
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES
from moetrack.runtime.sources.recording import Recording
from moetrack.runtime.sources.regions import Region


@dataclass(frozen=True)
class TelemetrySetup:
    path: Path
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """Those of `read_telemetry`."""
    accuracy: Accuracy = field(default_factory=Accuracy)


@dataclass(frozen=True)
class Setup:
    paths: Mapping[Modality, Path]
    regions: Mapping[Modality, str] = field(default_factory=dict)
    tir_offset: float = 0
    alignment: Alignment | None = None
    black_hot: bool = False
    telemetry: TelemetrySetup | None = None
    """No position is stored, so this may change from one sitting to the next."""

    def open_recording(self, decoder: Decoder | None = None) -> Recording:
        regions = {modality: Region(text) for modality, text in self.regions.items()}
        return Recording(self.paths, regions, self.tir_offset, decoder)

    def sizes(self) -> dict[Modality, int]:
        """Bytes, which tell one recording from another wherever it is moved. Decoders differ too much for pixels to."""
        return {modality: _size(path) for modality, path in self.paths.items()}

    def option_differing_from(self, other: "Setup") -> str | None:
        differences = {
            "--rgb-region or --tir-region": self.regions != other.regions,
            "--tir-offset": self.tir_offset != other.tir_offset,
            "--alignment": self.alignment != other.alignment,
            "--black-hot": self.black_hot != other.black_hot,
        }
        return next((option for option, differs in differences.items() if differs), None)

    def to_json(self, folder: Path) -> str:
        """The paths are relative to `folder`, so that a review can move together with its recording."""
        fields = asdict(self) | {"alignment": self.alignment and self.alignment.model_dump()}
        return json.dumps(fields, default=lambda path: os.path.relpath(path.resolve(), folder.resolve()))

    @classmethod
    def from_json(cls, text: str, folder: Path) -> "Setup":
        stored = json.loads(text)
        paths = {modality: (folder / path).resolve() for modality, path in stored["paths"].items()}
        alignment = stored["alignment"] and Alignment.model_validate(stored["alignment"])
        if telemetry := stored.get("telemetry"):
            place, accuracy = (folder / telemetry["path"]).resolve(), Accuracy(**telemetry["accuracy"])
            telemetry = TelemetrySetup(place, telemetry["keywords"], accuracy)
        return cls(**stored | {"paths": paths, "alignment": alignment, "telemetry": telemetry})


def _size(path: Path) -> int:
    if not path.is_dir():
        open_frames(path)  # It says what is wrong with a path that holds no recording.
        return path.stat().st_size
    return sum(file.stat().st_size for file in path.glob("[!.]*") if file.suffix.lower() in PICTURE_SUFFIXES)
