"""What a user gets: the wheel, and a track through real video."""

import os
import subprocess
import sys
import zipfile

import numpy as np

from support.commands import succeed
from support.shared import CHECKOUT, shared


def test_a_wheel_built_without_nvcc_holds_the_model_and_tracks_without_pytorch(tmp_path):
    build = ["wheel", "--quiet", "--no-deps", "--config-settings=cmake.define.CMAKE_CUDA_COMPILER=OFF"]
    subprocess.run([sys.executable, "-m", "pip", *build, "--wheel-dir", tmp_path, CHECKOUT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "moetrack/model/builtin.safetensors" in wheel.namelist()
        assert max(entry.file_size for entry in wheel.infolist()) <= 16e6
        assert not [name for name in wheel.namelist() if not name.startswith("moetrack") or "__pycache__" in name]
    script = """
import sys
sys.modules["torch"] = None
from moetrack.runtime import _native
assert _native.__file__.startswith(sys.argv.pop(1)) and not _native.WITH_CUDA
from moetrack.cli.main import main
main()
"""
    # Without `site`, the checkout's editable install stays out of the way.
    packages = [str(tmp_path / "site"), *(path for path in sys.path if path.endswith("site-packages"))]
    command = [sys.executable, "-S", "-c", script, tmp_path, "demo", "--frames", "30"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": os.pathsep.join(packages)}, check=True)
    assert len(np.loadtxt(tmp_path / "moetrack-demo/boxes.txt", delimiter=",")) == 30


def test_the_built_in_model_follows_a_person_that_it_never_saw(tmp_path):
    sequence = shared("data/rgbt/GTOT/Quarreling")
    sources = ["--rgb", sequence / "v", "--tir", sequence / "i"]
    succeed("moetrack", "track", *sources, "--box", "199,108,17,45", "--out", tmp_path / "boxes.txt")
    boxes, truth = np.loadtxt(tmp_path / "boxes.txt", delimiter=","), np.loadtxt(sequence / "init.txt")
    far = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
    common = (far - np.maximum(boxes[:, :2], truth[:, :2])).clip(0).prod(1)
    assert np.mean(common / (boxes[:, 2:].prod(1) + truth[:, 2:].prod(1) - common)) >= 0.5
