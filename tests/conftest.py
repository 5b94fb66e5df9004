import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test sees or touches the user's engines."""
    os.environ["MOETRACK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    # Imported here, as below, so that the GPU checks can run where there is no PyTorch.
    from moetrack.model.weights import save_weights
    from support.networks import TINY, seeded_network

    path = tmp_path_factory.mktemp("tiny") / "tiny modèle.safetensors"
    save_weights(seeded_network(TINY), path)
    return path


@pytest.fixture(scope="session")
def tiny_folder(tiny_weights):
    from moetrack.export.exporter import export_model

    export_model(tiny_weights, tiny_weights.with_name("exported"), "fp32")
    return tiny_weights.with_name("exported")
