"""`moetrack doctor`, on this machine and on a Jetson's files."""

import json
import os
from importlib.metadata import version

import pytest

from moetrack.runtime import _native, diagnosis
from moetrack.runtime.diagnosis import diagnose
from support.commands import succeed

MODES = "# < POWER_MODEL ID=id_num NAME=mode_name >\n" + "".join(
    f"< POWER_MODEL ID={number} NAME={name} >\nCPU_ONLINE CORE_0 1\n"
    for number, name in enumerate(["15W", "25W", "MAXN_SUPER", "7W"])
)
GPU, CPU = "sys/class/devfreq/17000000.gpu", "sys/devices/system/cpu"


@pytest.fixture
def check_only(monkeypatch):
    """Each check of a library takes a process, so tests name those that they need."""
    every = diagnosis.CHECKS
    monkeypatch.setattr(diagnosis, "CHECKS", {})
    return lambda *modules: diagnosis.CHECKS.update({module: every[module] for module in modules})


def on_jetson(root, release="R36 (release), REVISION: 4.3", mode=2, modes=MODES, lowest="1020000000", online="0-5"):
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "etc/nv_tegra_release": f"# {release}, GCID: 38968081, BOARD: generic, EABI: aarch64\n",
        "etc/nvpmodel.conf": modes,
        "var/lib/nvpmodel/status": f"pmode:{mode:04}",
        f"{GPU}/min_freq": lowest,
        f"{GPU}/max_freq": "1020000000\n",
        f"{CPU}/cpu0/cpufreq/scaling_min_freq": "1728000\n",
        f"{CPU}/cpu0/cpufreq/scaling_max_freq": "1728000\n",
        f"{CPU}/present": "0-5",
        f"{CPU}/online": online,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {finding.subject: (finding.found, finding.fix) for finding in diagnose(root)}


def test_a_jetson_in_good_order(tmp_path, check_only):
    findings = on_jetson(tmp_path)
    assert findings["Board"] == ("NVIDIA Jetson Orin Nano Developer Kit", None)
    assert findings["JetPack"] == ("6 (Jetson Linux 36.4.3)", None)
    assert findings["Power mode"] == ("MAXN_SUPER", None)
    assert findings["Clocks"] == ("fixed at their highest", None)


@pytest.mark.parametrize(
    ("fault", "subject", "fix"),
    [
        ({"release": "R36 (release), REVISION: 3.0"}, "JetPack", "6.1 or later"),
        ({"release": "R35 (release), REVISION: 6.0"}, "JetPack", "6.1 or later"),
        ({"mode": 0}, "Power mode", "nvpmodel -m 2"),
        ({"mode": 3, "modes": MODES.replace("MAXN_SUPER", "10W")}, "Power mode", "nvpmodel -m 1"),
        ({"modes": ""}, "Power mode", "nvpmodel -q"),
        ({"lowest": "306000000"}, "Clocks", ": sudo jetson_clocks"),
        ({"lowest": ""}, "Clocks", "jetson_clocks --show"),
    ],
)
def test_each_fault_of_the_board_has_its_fix(tmp_path, check_only, fault, subject, fix):
    assert fix in on_jetson(tmp_path, **fault)[subject][1]


def test_each_missing_library_has_its_fix(tmp_path, check_only, monkeypatch):
    check_only("tensorrt", "cv2")
    monkeypatch.setenv("PATH", str(tmp_path))
    fixes = {subject: fix for subject, (_, fix) in on_jetson(tmp_path).items()}
    assert "export PATH" in fixes["CUDA"] and "gstreamer1.0-tools" in fixes["GStreamer"]
    assert "--system-site-packages" in fixes["TensorRT"] and "pip uninstall" in fixes["OpenCV"]
    (tmp_path / "cv2.py").write_text("__version__, getBuildInformation = '4.8.0', lambda: 'GStreamer:  YES (1.20.3)'")
    monkeypatch.syspath_prepend(tmp_path)
    assert on_jetson(tmp_path)["OpenCV"] == ("4.8.0 with GStreamer", None)


def test_a_jetson_without_its_hardware_decoder_is_told_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "nvidia-l4t-gstreamer" in diagnosis.CHECKS["av"]("av", True)[-1].fix
    (tmp_path / "gst-inspect-1.0").symlink_to("/bin/true")
    assert diagnosis.CHECKS["av"]("av", True)[-1] == diagnosis.Finding("Decoder", "nvv4l2decoder")


def test_a_library_that_aborts_with_cores_offline_gets_the_power_mode_as_its_fix(tmp_path, check_only, monkeypatch):
    check_only("onnxruntime")
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert "nvpmodel" in on_jetson(tmp_path, online="0-3")["ONNX Runtime"][1]
    assert "pip install" in on_jetson(tmp_path)["ONNX Runtime"][1]


def test_the_command_survives_broken_libraries_and_reports_the_rest(tmp_path):
    broken = {
        "cv2": "raise ImportError('numpy.core.multiarray failed to import')",
        "av": "raise OSError('libavcodec.so.62: cannot open shared object file')",
        "torch": "import os; os.abort()",
    }
    for module, source in broken.items():
        (tmp_path / f"{module}.py").write_text(source)
    printed = succeed("moetrack", "doctor", "--json", env=os.environ | {"PYTHONPATH": str(tmp_path)}).stdout
    findings = {finding["subject"]: finding for finding in json.loads(printed)}
    assert "'numpy<2' scipy ml_dtypes" in findings["OpenCV"]["fix"]
    assert "libavcodec.so.62" in findings["PyAV"]["found"] and "--force-reinstall" in findings["PyAV"]["fix"]
    assert "Aborted" in findings["PyTorch"]["found"]
    assert findings["ONNX Runtime"] == {"subject": "ONNX Runtime", "found": version("onnxruntime"), "fix": None}
    assert findings.keys() >= {"Board", "CUDA", "PyCUDA", "TensorRT", "GPU", "NumPy", "SciPy"}
    assert (findings["Extension"]["fix"] is None) == _native.WITH_CUDA
