"""Native libraries can fail to load, or abort the process as they do. This turns either into one line."""

import importlib
import platform
import shlex
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from moetrack.runtime.errors import DeviceError

NATIVE = {
    "av": "PyAV",
    "cv2": "OpenCV",
    "lap": "lap",
    "moetrack.runtime._native": "Extension",
    "numpy": "NumPy",
    "onnx": "ONNX",
    "onnxruntime": "ONNX Runtime",
    "pycuda": "PyCUDA",
    "pydantic_core": "pydantic-core",
    "safetensors": "safetensors",
    "scipy": "SciPy",
    "tensorrt": "TensorRT",
    "torch": "PyTorch",
}
"""Each library's module, and its name for users."""
SYSTEM = Path("/")
PATIENCE_SECONDS = 120


def run_apart(function: Callable[..., object], *arguments: str) -> tuple[str, str | None]:
    """Calls a module's function in a new process. Returns what it printed, and why it failed if it did."""
    call = f"from {function.__module__} import {function.__name__} as function; function(*sys.argv[1:])"
    command = [sys.executable, "-c", f"import sys; sys.path[:] = {sys.path!a}; {call}", *arguments]
    try:
        process = subprocess.run(command, capture_output=True, errors="replace", timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return "", f"no answer in {PATIENCE_SECONDS} s"
    if process.returncode == 0:
        return process.stdout, None
    last_words = process.stderr.strip().splitlines()[-1:]
    ending = [signal.strsignal(-process.returncode) or "killed"] if process.returncode < 0 else []
    return process.stdout, ": ".join(ending + last_words) or f"exit status {process.returncode}"


@cache
def load_onnx_runtime() -> Any:
    """It is imported only when needed, because a GPU needs none of it, and on some boards it aborts."""
    if cores_are_offline(SYSTEM) and (failure := run_apart(start_onnx_runtime)[1]):
        raise _unusable("onnxruntime", failure)
    try:
        onnxruntime = importlib.import_module("onnxruntime")
    except (ImportError, OSError) as error:
        raise _unusable("onnxruntime", str(error)) from None
    onnxruntime.disable_telemetry_events()  # A program may have imported it before moetrack.
    return onnxruntime


def start_onnx_runtime() -> None:
    """Some versions first look at the cores on import, and others on opening a session."""
    example = importlib.import_module("onnxruntime.datasets").get_example("sigmoid.onnx")
    importlib.import_module("onnxruntime").InferenceSession(example, providers=["CPUExecutionProvider"])


def cores_are_offline(root: Path) -> bool:
    """As in an Orin's lower power modes, where the aarch64 builds of ONNX Runtime 1.19 to 1.23 abort."""
    lists = [root / "sys/devices/system/cpu" / name for name in ("present", "online")]
    return platform.machine() == "aarch64" and len({file.read_text() for file in lists if file.is_file()}) > 1


def explain_import_error(error: BaseException) -> DeviceError | None:
    """None unless `error` came from importing a native library."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == "<module>"]
    names = [*(frame.f_globals.get("__name__") for frame in frames), getattr(error, "name", None)]
    module = next((module for name in names for module in NATIVE if f"{name}.".startswith(f"{module}.")), None)
    return _unusable(module, str(error)) if module else None


def remedy_for(module: str, failure: str, root: Path) -> str:
    pip = shlex.join([sys.executable, "-m", "pip", "install"])
    if module == "onnxruntime" and cores_are_offline(root):
        return (
            "it needs every core online, so choose such a power mode (sudo nvpmodel -q --verbose lists them), "
            "or do without it: trt-build --precision fp16, and track on the GPU"
        )
    if module != "numpy" and "numpy" in failure.lower():
        # Naming these lets pip move them to versions that accept NumPy 1.
        return f"it may be built for another NumPy; on a Jetson, run: {pip} 'numpy<2' scipy ml_dtypes"
    if module in ("cv2", "pycuda", "tensorrt"):
        return f"install {NATIVE[module]} again, as docs/gpu.md or docs/jetson.md describes"
    if module.startswith("moetrack"):
        return "install moetrack again"
    metadata = importlib.import_module("importlib.metadata")  # Too slow to import at every start.
    try:  # The same version, because a later one may need a later NumPy.
        return f"run: {pip} --force-reinstall --no-deps {module}=={metadata.version(module)}"
    except metadata.PackageNotFoundError:
        return f"run: {pip} {module}"


def _unusable(module: str, failure: str) -> DeviceError:
    failure = " ".join(failure.split())
    return DeviceError(f"{NATIVE[module]} cannot be loaded ({failure}); {remedy_for(module, failure, SYSTEM)}")
