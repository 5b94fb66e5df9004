"""`moetrack doctor`, on this machine and on a Jetson's files."""

import json
import subprocess
import sys

import cv2
import pytest

from moetrack.runtime import _native
from moetrack.runtime.diagnosis import diagnose
from support.commands import succeed

MODES = "# < POWER_MODEL ID=id_num NAME=mode_name >\n" + "".join(
    f"< POWER_MODEL ID={number} NAME={name} >\nCPU_ONLINE CORE_0 1\n"
    for number, name in enumerate(["15W", "25W", "MAXN_SUPER", "7W"])
)


def on_jetson(root, release="R36 (release), REVISION: 4.3", mode=2, modes=MODES):
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "etc/nv_tegra_release": f"# {release}, GCID: 38968081, BOARD: generic, EABI: aarch64\n",
        "etc/nvpmodel.conf": modes,
        "var/lib/nvpmodel/status": f"pmode:{mode:04}",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {finding.subject: (finding.found, finding.fix) for finding in diagnose(root)}


def test_a_jetson_in_good_order(tmp_path):
    findings = on_jetson(tmp_path)
    assert findings["Board"] == ("NVIDIA Jetson Orin Nano Developer Kit", None)
    assert findings["JetPack"] == ("6 (Jetson Linux 36.4.3)", None)
    assert findings["Power mode"] == ("MAXN_SUPER", None)


@pytest.mark.parametrize(
    ("fault", "subject", "fix"),
    [
        ({"release": "R36 (release), REVISION: 3.0"}, "JetPack", "6.1 or later"),
        ({"release": "R35 (release), REVISION: 6.0"}, "JetPack", "6.1 or later"),
        ({"mode": 0}, "Power mode", "nvpmodel -m 2"),
        ({"mode": 3, "modes": MODES.replace("MAXN_SUPER", "10W")}, "Power mode", "nvpmodel -m 1"),
        ({"modes": ""}, "Power mode", "nvpmodel -q"),
    ],
)
def test_each_fault_of_the_board_has_its_fix(tmp_path, fault, subject, fix):
    assert fix in on_jetson(tmp_path, **fault)[subject][1]


def test_each_missing_library_has_its_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(_native, "WITH_CUDA", False)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:                   NO\n")
    fixes = {subject: fix for subject, (_, fix) in on_jetson(tmp_path).items()}
    assert "export PATH" in fixes["CUDA"] and "install moetrack again" in fixes["Extension"]
    assert "--system-site-packages" in fixes["TensorRT"] and "pip uninstall" in fixes["OpenCV"]
    assert "gstreamer1.0-tools" in fixes["GStreamer"]
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:                   YES (1.20.3)\n")
    assert on_jetson(tmp_path)["OpenCV"][1] is None


def test_it_still_reports_when_opencv_cannot_load(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    command = [sys.executable, "-c", "from moetrack.cli.main import main; main()", "doctor"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "-> pip install 'numpy<2'" in printed


def test_the_command_gives_json():
    findings = {finding["subject"]: finding for finding in json.loads(succeed("moetrack", "doctor", "--json").stdout)}
    assert findings.keys() >= {"Board", "CUDA", "Extension", "PyCUDA", "TensorRT", "GPU", "OpenCV"}
    assert findings["OpenCV"]["found"].startswith(cv2.__version__)
    assert (findings["Extension"]["fix"] is None) == _native.WITH_CUDA
