"""The built-in model's weights are kept once, and its graphs derived from them."""

import subprocess
import sys

import numpy as np

from moetrack.export.remainders import write_remainders
from moetrack.model import builtin_graphs
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder
from moetrack.runtime.store.identity import sha256_of


def test_the_graphs_follow_from_the_weights_to_the_byte_without_pytorch_or_onnx(tmp_path):
    script = "import runpy, sys; sys.modules.update(torch=None, onnx=None, moetrack=None)"
    script += "; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    subprocess.run([sys.executable, "-c", script, builtin_graphs.__file__, tmp_path], check=True)
    for folder in (BUILTIN_FOLDER, BUILTIN_FOR_CPU):
        derived = {file.name: sha256_of(file) for file in (tmp_path / folder.name).iterdir()}
        assert len(derived) == 5 and derived.items() <= ModelFolder.open(folder).manifest.checksums.items()


def test_the_remainders_can_be_made_again_and_hold_no_second_copy_of_the_weights(tmp_path):
    write_remainders(tmp_path / "again.npz")
    np.testing.assert_equal(dict(np.load(tmp_path / "again.npz")), dict(np.load(builtin_graphs.REMAINDERS)))
    assert builtin_graphs.REMAINDERS.stat().st_size < builtin_graphs.WEIGHTS.stat().st_size / 15
