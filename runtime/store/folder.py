"""An exported or built model: a manifest, a probe, and an ONNX graph or an engine for each part."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from moetrack.runtime.backends.interface import PARTS, Part
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.record import first_fault, require_known_format
from moetrack.runtime.result import Precision
from moetrack.runtime.store.identity import identity_of, sha256_of
from moetrack.runtime.store.manifest import FORMAT_VERSION, MANIFEST, Calibration, EngineBuild, Manifest

BUILTIN_FOLDER = Path(__file__).parents[1] / "builtin"
"""In float32, which is what conversions start from and engines are found by."""
BUILTIN_FOR_CPU = BUILTIN_FOLDER.with_name("builtin-int8")
PROBE = "probe.npz"


def part_file(part: Part, *, engine: bool) -> str:
    return f"{part}.engine" if engine else f"{part}.onnx"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest
    identity: str

    @classmethod
    def open(cls, path: Path) -> "ModelFolder":
        identity = identity_of(path)
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            require_known_format(path, fields["format_version"], FORMAT_VERSION)
            return cls(path, Manifest.model_validate(fields), identity)
        except (KeyError, TypeError, ValueError) as error:
            cause = first_fault(error) if isinstance(error, ValidationError) else error
            raise ModelError(
                f"{path / MANIFEST} is damaged ({cause}); make the folder again with `moetrack export` or `trt-build`"
            ) from None

    @classmethod
    def seal(
        cls,
        path: Path,
        config: ModelConfig,
        precision: Precision,
        engine: EngineBuild | None = None,
        calibration: Calibration | None = None,
    ) -> "ModelFolder":
        """Write the manifest of the files now in `path`."""
        checksums = {file.name: sha256_of(file) for file in sorted(path.iterdir())}
        manifest = Manifest(
            config=config, precision=precision, checksums=checksums, engine=engine, calibration=calibration
        )
        (path / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls.open(path)

    @property
    def size(self) -> int:
        """Of its graphs or engines, in bytes."""
        engine = self.manifest.engine is not None
        return sum((self.path / part_file(part, engine=engine)).stat().st_size for part in PARTS)

    def read(self, name: str) -> bytes:
        if not (self.path / name).is_file():
            raise self.refusal(f"lacks {name}")
        content = (self.path / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.manifest.checksums.get(name):
            raise self.refusal(f"has a truncated or altered {name}")
        return content

    def read_part(self, part: Part) -> bytes:
        return self.read(part_file(part, engine=self.manifest.engine is not None))

    def refusal(self, fault: str) -> ModelError:
        if self.manifest.engine:
            return ModelError(f"the engine in {self.path} {fault}; rebuild it: {self.manifest.engine.command}")
        return ModelError(f"the model in {self.path} {fault}; copy it again, or make it with `moetrack export`")


def require_replaceable(destination: Path, *, engine: bool) -> None:
    """A new model replaces its destination whole, so that must hold nothing but an earlier one of the same kind."""
    if not destination.exists():
        return
    if not destination.is_dir():
        raise InputError(f"{destination} is a file; give a new or empty folder")
    if destination.resolve() == Path.cwd():
        raise InputError(f"{destination} is the current folder, which cannot be replaced; give a new folder inside it")
    ours = model_files(engine=engine)
    if foreign := sorted(entry.name for entry in destination.iterdir() if entry.name not in ours):
        raise InputError(f"{destination} holds {foreign[0]}, which would be lost; give a new or empty folder")
    if any(destination.iterdir()) and not all((destination / name).exists() for name in (MANIFEST, PROBE)):
        raise InputError(f"{destination} holds files but no whole model; remove it, or give a new or empty folder")


def model_files(*, engine: bool) -> set[str]:
    return {MANIFEST, PROBE, *(part_file(part, engine=engine) for part in PARTS)}
