import fcntl
import os

import pytest
from hypothesis import settings

import moetrack  # noqa: F401 (it turns telemetry off, before a test imports ONNX Runtime for itself)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

LONGEST_GROUPS = ["model.test_reference", "live", "calibration", "training", "evaluation", "runtime.test_portability"]
"""These start first, so that none of them runs alone at the end."""


def group_of(item):
    """A file runs on one worker, and so does a folder with fixtures of its own, so that no fixture is built twice."""
    folder = item.path.parent
    has_fixtures = folder.name != "tests" and (folder / "conftest.py").exists()
    return folder.name if has_fixtures else f"{folder.name}.{item.path.stem}"


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    ranks = {group: rank for rank, group in enumerate(LONGEST_GROUPS)}
    items.sort(key=lambda item: ranks.get(group_of(item), len(ranks)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test sees or touches the user's engines."""
    os.environ["MOETRACK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Returns the path `name`, on which the first worker to ask has called `make`."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "made-once"
    shared.mkdir(exist_ok=True)

    def path_of(name, make):
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (shared / name).exists():
                make(shared / name)
        return shared / name

    return path_of


@pytest.fixture(scope="session")
def tiny_weights(made_once):
    # Imported here, as below, so that the GPU checks can run where there is no PyTorch.
    from moetrack.model.weights import save_weights
    from support.networks import TINY, seeded_network

    return made_once("tiny modèle.safetensors", lambda path: save_weights(seeded_network(TINY), path))


@pytest.fixture(scope="session")
def tiny_folder(made_once, tiny_weights):
    from moetrack.export.exporter import export_model

    return made_once("exported", lambda path: export_model(tiny_weights, path, "fp32"))
