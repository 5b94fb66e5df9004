"""What a figure was measured on; and memory and power, as Linux reports them."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from moetrack.runtime.backends.gpu import Gpu

SENSORS = Path("/sys/bus/i2c/drivers/ina3221")
INPUT_RAILS = ({"VDD_IN"}, {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"})
"""Those that add up to a module's whole draw: on Orin Nano and NX, and on AGX Orin."""
SAMPLE_SECONDS = 0.05
LIBRARIES = ("numpy", "cv2", "onnxruntime", "torch", "tensorrt", "tensorrt_rtx")


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int | None
    gpu: str | None
    power_mode: str | None
    """A Jetson's."""
    versions: dict[str, str]

    @classmethod
    def describe(cls, gpu: Gpu | None = None) -> "Machine":
        """With the versions of the libraries that this process has loaded."""
        board = _text_of("/proc/device-tree/model").strip("\0\n")
        processor = board or _field(_text_of("/proc/cpuinfo"), "model name") or platform.machine()
        loaded = {name: str(sys.modules[name].__version__) for name in LIBRARIES if sys.modules.get(name)}
        versions = {"python": platform.python_version(), **loaded}
        return cls(processor, os.cpu_count(), gpu.name if gpu else None, _power_mode(), versions)

    def __str__(self) -> str:
        hardware = [f"{self.processor}, {self.cores} cores", self.gpu, self.power_mode and f"mode {self.power_mode}"]
        return "; ".join([*filter(None, hardware), ", ".join(map(" ".join, self.versions.items()))])


def memory_megabytes(*, peak: bool = False) -> float | None:
    """This process's resident memory. None off Linux."""
    kilobytes = _field(_text_of("/proc/self/status"), "VmHWM" if peak else "VmRSS")
    return int(kilobytes.split()[0]) * 1024 / 1e6 if kilobytes else None


@dataclass(frozen=True)
class PowerMeter:
    """A Jetson's own monitor of the whole module."""

    rails: tuple[tuple[Path, Path], ...]
    """The files of each rail's millivolts and milliamps."""

    @classmethod
    def find(cls, sensors: Path = SENSORS) -> "PowerMeter | None":
        rails = {
            _text_of(label).strip(): tuple(label.with_name(f"{kind}{label.name[2]}_input") for kind in ("in", "curr"))
            for label in sensors.glob("*/hwmon/hwmon*/in[1-3]_label")
        }
        names = next((names for names in INPUT_RAILS if names <= rails.keys()), None)
        return cls(tuple((rails[name][0], rails[name][1]) for name in names)) if names else None

    def watts(self) -> float:
        return sum(int(volts.read_text()) * int(amps.read_text()) for volts, amps in self.rails) / 1e6

    def mean_watts_during(self, work: Callable[[], object]) -> float:
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(work)
            readings: list[float] = []
            while wait([running], SAMPLE_SECONDS).not_done or not readings:
                readings.append(self.watts())
            running.result()
        return fmean(readings)


def _power_mode() -> str | None:
    command = shutil.which("nvpmodel") or shutil.which("/usr/sbin/nvpmodel")
    if not command:
        return None
    return _field(subprocess.run([command, "-q"], capture_output=True, text=True, check=False).stdout, "NV Power Mode")


def _text_of(path: str | Path) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def _field(text: str, name: str) -> str | None:
    match = re.search(rf"^{name}\s*:\s*(.+)$", text, re.MULTILINE)
    return match[1] if match else None
