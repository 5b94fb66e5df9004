"""What this machine has of all that tracking needs, and how to mend what it lacks.

This process imports no native library. Each is tried in a process of its own, because a broken one may abort.
"""

import importlib
import importlib.metadata
import importlib.util
import json
import platform
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from moetrack.runtime.backends.tensorrt_library import installed_products, load_library
from moetrack.runtime.errors import DeviceError, install_command
from moetrack.runtime.libraries import NATIVE, remedy_for, run_apart, start_onnx_runtime

TEGRA_RELEASE = "etc/nv_tegra_release"
JETPACK_OF_L4T = {32: 4, 34: 5, 35: 5, 36: 6, 38: 7, 39: 7}
OLDEST_L4T = (36, 4)
"""JetPack 6.1, the first with TensorRT 10."""
SEE_JETPACK = "sudo apt install nvidia-jetpack, and make the environment with venv --system-site-packages"


@dataclass(frozen=True)
class Finding:
    subject: str
    found: str
    fix: str | None = None
    """None if all is well."""


def diagnose(root: Path = Path("/")) -> list[Finding]:
    """`root` is where the system's files are."""
    release = _text(root / TEGRA_RELEASE)
    board = _text(root / "proc/device-tree/model") or platform.machine()
    on_jetson = bool(release)
    with ThreadPoolExecutor(4) as threads:
        libraries = [finding for found in threads.map(partial(_check_apart, root), CHECKS) for finding in found]
    return [
        Finding("Board", board if on_jetson else f"{board}, not a Jetson"),
        *([_jetpack(release), _power_mode(root), _clocks(root)] if on_jetson else []),
        _toolkit(on_jetson),
        *libraries,
        _gstreamer(),
    ]


def require_tensorrt(root: Path = Path("/")) -> None:
    if not installed_products():
        raise DeviceError(f"TensorRT is not installed; run: {_how_to_get_tensorrt((root / TEGRA_RELEASE).exists())}")


def _jetpack(release: str) -> Finding:
    if not (version := re.search(r"R(\d+) \(release\), REVISION: ((\d+)[\d.]*)", release)):
        return Finding("JetPack", "unknown", "flash JetPack 6.1 or later")
    major, minor = int(version[1]), int(version[3])
    found = f"{JETPACK_OF_L4T.get(major, 'unknown')} (Jetson Linux {major}.{version[2]})"
    return Finding("JetPack", found, None if (major, minor) >= OLDEST_L4T else "flash JetPack 6.1 or later")


def _power_mode(root: Path) -> Finding:
    modes = re.findall(r"^< POWER_MODEL ID=(\d+) NAME=(\S+) >", _text(root / "etc/nvpmodel.conf"), re.MULTILINE)
    names = {int(number): name for number, name in modes}
    status = re.search(r"pmode:(\d+)", _text(root / "var/lib/nvpmodel/status"))
    if not status or (current := int(status[1])) not in names:
        return Finding("Power mode", "unknown", "look at sudo nvpmodel -q")

    def power(number: int) -> tuple[bool, bool, int]:
        watts = re.search(r"(\d+)W", names[number])
        return "MAXN" in names[number], "SUPER" in names[number], int(watts[1]) if watts else 0

    fastest = max(names, key=power)
    fix = f"{names[fastest]} is faster, if the supply and cooling allow it: sudo nvpmodel -m {fastest}"
    return Finding("Power mode", names[current], fix if power(current) < power(fastest) else None)


def _clocks(root: Path) -> Finding:
    """`jetson_clocks` raises each lowest frequency to the highest, and leaves the governors' names as they were."""
    gpus = [(one / "min_freq", one / "max_freq") for one in root.glob("sys/class/devfreq/*gpu*")]
    cpu = root / "sys/devices/system/cpu/cpu0/cpufreq"
    ranges = [(_text(low), _text(high)) for low, high in [*gpus, (cpu / "scaling_min_freq", cpu / "scaling_max_freq")]]
    if not gpus or not all(low and high for low, high in ranges):
        return Finding("Clocks", "unknown", "look at sudo jetson_clocks --show")
    if all(low == high for low, high in ranges):
        return Finding("Clocks", "fixed at their highest")
    fix = "they may fall between frames; to hold them up until the next boot, at a cost in power: sudo jetson_clocks"
    return Finding("Clocks", "scaled with the load", fix)


def _toolkit(on_jetson: bool) -> Finding:
    if not shutil.which("nvcc"):
        install = "sudo apt install nvidia-jetpack" if on_jetson else "install the CUDA toolkit"
        return Finding(
            "CUDA", "no nvcc on PATH", f"to install moetrack: {install}; export PATH=/usr/local/cuda/bin:$PATH"
        )
    printed = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"release ([\d.]+)", printed)
    return Finding("CUDA", version[1]) if version else Finding("CUDA", "nvcc fails", "install the CUDA toolkit again")


def _gstreamer() -> Finding:
    if launcher := shutil.which("gst-launch-1.0"):
        return Finding("GStreamer", launcher)
    fix = "for gst: sources: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good"
    return Finding("GStreamer", "no gst-launch-1.0 on PATH", fix)


def _check_apart(root: Path, module: str) -> list[Finding]:
    printed, failure = run_apart(_print_check, module, str(root))
    if failure:
        return [Finding(NATIVE[module], f"cannot be used ({failure})", remedy_for(module, failure, root))]
    return [Finding(*fields) for fields in json.loads(printed.splitlines()[-1])]


def _print_check(module: str, root: str) -> None:
    """Runs in the library's own process, as does everything that `CHECKS` names."""
    findings = CHECKS[module](module, Path(root, TEGRA_RELEASE).exists())
    print("\n" + json.dumps([astuple(finding) for finding in findings]))


def _version(module: str, on_jetson: bool) -> list[Finding]:
    return [Finding(NATIVE[module], importlib.import_module(module).__version__)]


def _version_if_installed(module: str, on_jetson: bool) -> list[Finding]:
    return _version(module, on_jetson) if importlib.util.find_spec(module) else []


def _scipy(module: str, on_jetson: bool) -> list[Finding]:
    importlib.import_module("scipy.optimize")  # The package alone loads almost nothing native.
    return _version(module, on_jetson)


def _video(module: str, on_jetson: bool) -> list[Finding]:
    pyav = _version(module, on_jetson)
    from moetrack.runtime.sources.decoders import JETSON, hardware_decoder

    decoder, inspector = hardware_decoder(), shutil.which("gst-inspect-1.0")
    if decoder == JETSON and not (inspector and subprocess.run([inspector, "--exists", JETSON]).returncode == 0):
        fix = "sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-bad nvidia-l4t-gstreamer"
        return [*pyav, Finding("Decoder", f"the CPU, because GStreamer has no {JETSON}", fix)]
    return [*pyav, Finding("Decoder", decoder or "the CPU")]


def _onnx_runtime(module: str, on_jetson: bool) -> list[Finding]:
    start_onnx_runtime()
    return _version(module, on_jetson)


def _extension(module: str, on_jetson: bool) -> list[Finding]:
    if importlib.import_module(module).WITH_CUDA:
        return [Finding("Extension", "built with CUDA")]
    return [Finding("Extension", "built for the CPU only", "put nvcc on PATH and install moetrack again")]


def _gpu(module: str, on_jetson: bool) -> list[Finding]:
    try:
        pycuda = Finding("PyCUDA", importlib.metadata.version(module))
    except importlib.metadata.PackageNotFoundError:
        pycuda = Finding("PyCUDA", "not installed", f"with nvcc on PATH: {install_command('cuda')}")

    from moetrack.runtime.backends.gpu import find_gpu

    try:
        gpu = find_gpu(0)
    except DeviceError as error:
        return [pycuda, _from_error("GPU", error)]
    try:
        from moetrack.runtime.store.engine_cache import find_engine
        from moetrack.runtime.store.folder import BUILTIN_FOLDER
    except ImportError:  # The fault is another library's, which has its own finding.
        return [pycuda, Finding("GPU", gpu.label)]
    engine = find_engine(BUILTIN_FOLDER, gpu)
    missing = Finding("Engine", "none for the built-in model", "trt-build --precision fp16")
    return [pycuda, Finding("GPU", gpu.label), Finding("Engine", str(engine)) if engine else missing]


def _tensorrt(module: str, on_jetson: bool) -> list[Finding]:
    # TensorRT-RTX does not run on an Orin.
    products = [product for product in installed_products() if product == "TensorRT" or not on_jetson]
    if not products:
        return [Finding("TensorRT", "not installed", _how_to_get_tensorrt(on_jetson))]
    try:
        return [Finding("TensorRT", ", ".join(f"{product} {load_library(product).version}" for product in products))]
    except DeviceError as error:
        return [_from_error("TensorRT", error)]


def _opencv(module: str, on_jetson: bool) -> list[Finding]:
    if not importlib.util.find_spec(module):
        return [Finding("OpenCV", "not installed", SEE_JETPACK if on_jetson else "pip install opencv-python-headless")]
    cv2 = importlib.import_module(module)
    has_gstreamer = re.search(r"GStreamer:\s+YES", cv2.getBuildInformation())
    found = f"{cv2.__version__} {'with' if has_gstreamer else 'without'} GStreamer"
    hidden = "pip's build hides JetPack's: pip uninstall opencv-python opencv-python-headless opencv-contrib-python"
    return [Finding("OpenCV", found, hidden if on_jetson and not has_gstreamer else None)]


CHECKS: dict[str, Callable[[str, bool], list[Finding]]] = {
    "moetrack.runtime._native": _extension,
    "pycuda": _gpu,
    "tensorrt": _tensorrt,
    "numpy": _version,
    "scipy": _scipy,
    "lap": _version,
    "pydantic_core": _version,
    "safetensors": _version,
    "cv2": _opencv,
    "av": _video,
    "onnxruntime": _onnx_runtime,
    "onnx": _version_if_installed,
    "torch": _version_if_installed,
}


def _how_to_get_tensorrt(on_jetson: bool) -> str:
    return SEE_JETPACK if on_jetson else f"{install_command('tensorrt')}, or the same with [tensorrt-rtx]"


def _from_error(subject: str, error: DeviceError) -> Finding:
    cause, _, remedy = str(error).rpartition("; ")
    return Finding(subject, cause, remedy)


def _text(path: Path) -> str:
    return path.read_text().strip("\0\n") if path.is_file() else ""
