"""Native libraries that cannot load end in one line, and those that can tell nobody."""

import importlib
import os
import subprocess
import sys

import pytest

from moetrack import DeviceError, Tracker
from moetrack.runtime import libraries


@pytest.fixture
def orin_with_cores_off(tmp_path, monkeypatch):
    (cpus := tmp_path / "sys/devices/system/cpu").mkdir(parents=True)
    (cpus / "present").write_text("0-7\n")
    (cpus / "online").write_text("0-3\n")
    monkeypatch.setattr(libraries, "SYSTEM", tmp_path)
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr("moetrack.runtime._native.instruction_sets", list)
    libraries.load_onnx_runtime.cache_clear()


def test_an_onnx_runtime_that_would_abort_is_found_out_first(orin_with_cores_off, tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(DeviceError, match=r"^ONNX Runtime cannot be loaded \(Aborted\); .*nvpmodel.*trt-build"):
        Tracker(device="cpu")


def test_one_that_copes_with_offline_cores_is_used(orin_with_cores_off):
    with Tracker(device="cpu", threads=1) as tracker:
        assert tracker.description.startswith("ONNX Runtime")


def test_only_a_native_librarys_import_error_is_explained(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "av", raising=False)
    explained = {}
    for module in ("av", "not_native"):
        (tmp_path / f"{module}.py").write_text("raise ImportError('libx.so:\\n no such file')")
        importlib.invalidate_caches()
        with pytest.raises(ImportError) as raised:
            importlib.import_module(module)
        explained[module] = libraries.explain_import_error(raised.value)
    assert str(explained["av"]).startswith("PyAV cannot be loaded (libx.so: no such file); run: ")
    assert explained["not_native"] is None


@pytest.mark.parametrize("work", ["moetrack.Tracker(device='cpu'); import onnxruntime", "import onnxsim, onnxruntime"])
def test_no_telemetry_is_queued(tmp_path, work):
    """ONNX Runtime would leave a device id and a queue of events in the cache folder, as soon as it is imported."""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and name != "CI"}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    hub = "import huggingface_hub.constants as hub; assert hub.HF_HUB_DISABLE_TELEMETRY"
    script = f"import os, moetrack; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'; {work}; {hub}"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
