"""Builds moetrack from this checkout and gpu-pack/, checks the GPU, and writes report.md. Needs no network.

It installs only into build/gpu-check/, and a second run reuses PyCUDA from there.
"""

import argparse
import ctypes
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

CHECKOUT = Path(__file__).resolve().parents[3]
PACK, WORK = CHECKOUT / "gpu-pack", CHECKOUT / "build/gpu-check"
SITES = {name: WORK / name for name in ("moetrack", "pycuda", "wheels")}
INSTALL = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
LOWEST_IOU = 0.75
LINES_KEPT = 120


class Report:
    """It is written after each step, so that a run which is cut short still leaves one."""

    def __init__(self, file):
        self.file, self.steps = file, []

    def add(self, title, passed, seconds, text):
        print(f"{'passed' if passed else 'FAILED'}: {title} ({seconds:.0f} s)", flush=True)
        self.steps.append((title, passed, seconds, text))
        rows = [f"| {name} | {'passed' if ok else '**failed**'} | {took:.0f} |" for name, ok, took, _ in self.steps]
        details = [f"\n## {name}\n\n```\n{printed}\n```" for name, _, _, printed in self.steps]
        lines = ["# GPU report\n", "| Step | Outcome | Seconds |", "|---|---|---|", *rows, *details]
        self.file.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return passed

    def run(self, title, *command):
        return self.add(title, *execute(*command))


def execute(*command):
    """Returns whether it succeeded, the seconds that it took, and the end of what it printed."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, SITES.values())),
        "PATH": os.pathsep.join([str(SITES["moetrack"] / "bin"), os.environ["PATH"]]),
        "MOETRACK_CACHE": str(WORK / "cache"),
    }
    words, started = list(map(str, command)), time.monotonic()
    try:
        process = subprocess.run(
            words, cwd=CHECKOUT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        )
    except OSError as error:
        return False, 0, str(error)
    printed = [f"$ {shlex.join(words)}", *process.stdout.splitlines()[-LINES_KEPT:]]
    return process.returncode == 0, time.monotonic() - started, "\n".join(printed)


def install(site, *what):
    shutil.rmtree(SITES[site], ignore_errors=True)
    return execute(*INSTALL, "--target", SITES[site], *what)


def build_pycuda():
    """PyCUDA guesses wrongly where nvcc is a link or a script, and where the driver has no plain libcuda.so."""
    if (SITES["pycuda"] / "pycuda").is_dir():
        return True, 0, "Built by an earlier run."
    toolkit = re.search(r"#\$ TOP=(.+)", execute("nvcc", "--dryrun", "-E", "-x", "cu", os.devnull)[2])
    if not toolkit:
        return False, 0, "There is no nvcc on PATH."
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return False, 0, f"NVIDIA's driver cannot be loaded: {error}"
    driver = re.search(r"/\S*libcuda\.so\S*", Path("/proc/self/maps").read_text())[0]

    shutil.rmtree(WORK / "pycuda-source", ignore_errors=True)
    shutil.unpack_archive(next((PACK / "pycuda").iterdir()), WORK / "pycuda-source")
    (source,) = (WORK / "pycuda-source").iterdir()
    (source / "libcuda.so").symlink_to(driver)
    settings = {"CUDA_ROOT": toolkit[1], "CUDA_ENABLE_CURAND": False, "CUDADRV_LIB_DIR": [str(source)]}
    (source / "siteconf.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    return install("pycuda", source)


def build(report):
    if not report.add("Install the wheels", *install("wheels", *(PACK / "wheels").iterdir())):
        return False
    with ThreadPoolExecutor() as threads:
        pycuda = threads.submit(build_pycuda)
        has_moetrack = report.add("Build moetrack", *install("moetrack", CHECKOUT))
        return report.add("Build PyCUDA", *pycuda.result()) and has_moetrack


def track(report, title, boxes_file, *options):
    sequence = WORK / "sequence"
    truth = np.loadtxt(sequence / "init.txt")
    first_box = ",".join(f"{value:g}" for value in truth[0])
    sources = ["--rgb", sequence / "v", "--tir", sequence / "i", "--box", first_box]
    passed, seconds, text = execute("moetrack", "track", *sources, *options, "--out", boxes_file, "--overwrite")
    if passed:
        boxes = np.loadtxt(boxes_file, delimiter=",")
        far = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
        common = (far - np.maximum(boxes[:, :2], truth[:, :2])).clip(0).prod(1)
        iou = np.mean(common / (boxes[:, 2:].prod(1) + truth[:, 2:].prod(1) - common))
        title, passed = f"{title}: mean IoU {iou:.3f}, of {LOWEST_IOU} needed", iou >= LOWEST_IOU
    report.add(title, passed, seconds, text)


def check(report, out):
    report.run("doctor", "moetrack", "doctor")
    shutil.rmtree(WORK / "sequence", ignore_errors=True)
    shutil.unpack_archive(PACK / "sequence.tar.xz", WORK / "sequence")
    track(report, "Track on the CPU", WORK / "boxes.txt", "--device", "cpu")
    has_tensorrt = any(map(importlib.util.find_spec, ("tensorrt", "tensorrt_rtx")))
    if has_tensorrt:
        report.run("Build engines", "trt-build", "--precision", "fp16", "--device", "cuda")
    weights = [] if has_tensorrt else [CHECKOUT / "model/builtin.safetensors"]
    title = f"Track on the GPU with {'TensorRT' if has_tensorrt else 'PyTorch'}"
    track(report, title, out / "boxes.txt", "--device", "cuda", *(f"--model={file}" for file in weights))
    report.run("gpu-check", sys.executable, "-m", "pytest", "tests/gpu", "--real-gpu", "--confcutdir=tests/gpu", "-q")
    report.run("bench", "moetrack", "bench", *weights, "--device", "cuda", "--size", "1920x1080")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WORK / "report", help="the folder for report.md and boxes.txt")
    out = parser.parse_args().out.resolve()
    if not (PACK / "sequence.tar.xz").exists():
        parser.error(f"{PACK} is missing; run `make gpu-pack` where there is a network, and bring that folder")
    out.mkdir(parents=True, exist_ok=True)
    if out != WORK / "report" and (taken := [name for name in ("report.md", "boxes.txt") if (out / name).exists()]):
        parser.error(f"{out} already holds {taken[0]}; give another folder")
    report = Report(out / "report.md")
    report.run("The GPU", "nvidia-smi")
    if build(report):
        check(report, out)
    print(f"The report is {report.file}")
    sys.exit(0 if all(passed for _, passed, _, _ in report.steps) else 1)


if __name__ == "__main__":
    main()
