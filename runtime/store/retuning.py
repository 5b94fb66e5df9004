"""Copies a model with other tuned values. The copy has the same identity, and so the same engines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import claimed
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.store.destination import new_model_folder
from moetrack.runtime.store.engine_cache import adopt_old_engines
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.weights_header import SUFFIX, copy_with_config


@contextmanager
def retuned_copy(model: Path, out: Path, *, overwrite: bool = False) -> Iterator[Callable[[ModelConfig], None]]:
    """Holds `out`, which may be `model` itself, and yields the function that writes the copy."""
    if model.is_dir():
        folder = ModelFolder.open(model)
        manifest = folder.manifest
        with new_model_folder(out, engine=manifest.engine is not None, overwrite=overwrite) as draft:

            def write_folder(config: ModelConfig) -> None:
                adopt_old_engines(model)
                draft.mkdir()
                for name in manifest.checksums:
                    (draft / name).write_bytes(folder.read(name))
                ModelFolder.seal(draft, config, manifest.precision, manifest.engine, manifest.calibration)

            yield write_folder
        return

    def write_weights(config: ModelConfig) -> None:
        adopt_old_engines(model)
        with staged(out) as draft:
            copy_with_config(model, draft, config)

    if out.suffix != SUFFIX:
        raise InputError(f"{model} is a file of weights, and so will its copy be; give a name that ends in {SUFFIX}")
    with claimed([out], "calibrate", overwrite=overwrite or out.resolve() == model.resolve()):
        yield write_weights
