"""An exported or built model: a manifest, a probe, and an ONNX graph or an engine for each part."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from moetrack.runtime.backends.interface import Part, parts_of
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import ModelError
from moetrack.runtime.result import Precision
from moetrack.runtime.store.identity import digest_of, sha256_of
from moetrack.runtime.store.manifest import MANIFEST, Calibration, EngineBuild, Manifest, read_manifest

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
    digest: str

    @classmethod
    def open(cls, path: Path) -> "ModelFolder":
        digest = digest_of(path)
        return cls(path, read_manifest(path), digest)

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
    def parts(self) -> tuple[Part, ...]:
        return parts_of(self.manifest.config)

    @property
    def size(self) -> int:
        """Of its graphs or engines, in bytes."""
        engine = self.manifest.engine is not None
        return sum((self.path / part_file(part, engine=engine)).stat().st_size for part in self.parts)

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
        if self.path in (BUILTIN_FOLDER, BUILTIN_FOR_CPU):  # Its graphs are made when the package is built.
            return ModelError(f"the built-in model in {self.path} {fault}; install moetrack again")
        return ModelError(f"the model in {self.path} {fault}; copy it again, or make it with `moetrack export`")
