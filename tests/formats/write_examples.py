"""Saves one small example of every stored format, as the installed release writes it, in tests/formats/RELEASE.tar.xz.

    PYTHONPATH=tests python tests/formats/write_examples.py

Run it for each release that changes what is stored. Never replace an earlier archive: it stands for users' files.
"""

import json
import os
import shutil
import subprocess
import tarfile
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import torch

from moetrack.model.weights import save_weights
from moetrack.runtime.config import Driving, Elimination, ModelConfig, Normalisation
from moetrack.runtime.synthetic.scene import aerial_scene
from support.commands import command_path, succeed
from support.networks import ENCODING, seeded_network
from support.scripted import write_rows
from support.videos import write_folder

SIZE, FRAMES = (96, 72), 12
LIKE_BUILTIN = ENCODING.model_copy(
    update={"depth": 1, "head_channels": (4, 4), "driving": Driving(size_rate=0.4, sweep_zoom=2, refresh_interval=5)}
)
LIKE_IMPORTED = ModelConfig(
    width=64,
    depth=2,
    attention_heads=2,
    template_size=32,
    search_size=64,
    head_channels=(4, 4),
    elimination=Elimination(blocks=(0,)),
    tir_normalisation=Normalisation(mean=(0.4,) * 3, deviation=(0.2,) * 3),
    fused_only=True,
)
INT8 = "--precision int8 --calibration-data data/short --budget 100"
CONVERSIONS = {"fp16": "--precision fp16", "int8": INT8, "int8-tensorrt": f"{INT8} --target tensorrt"}
TRAIN = "train data --from weights.safetensors --steps 20 --batch 2 --save-every 10 --workers 0 --out training-run"
EVALUATIONS = {
    "one-pass": "eval data --model fp32 --device cpu --policy paper",
    "repeated": "eval data/short --model fp32 --device cpu --protocol sre --expert tir --out repeated-run",
}


def moetrack(command):
    return succeed("moetrack", *command.split()).stdout


def write_data():
    scene = list(aerial_scene(FRAMES, SIZE, blinding=False))
    for name, frames in {"short": scene, "shorter": scene[:4]}.items():
        write_folder(Path("data", name, "rgb"), [frame.rgb for frame in frames], ".jpg")
        write_folder(Path("data", name, "tir"), [frame.tir for frame in frames], ".jpg")
        write_rows(Path("data", name, "groundtruth.txt"), [[round(x, 2) for x in frame.box] for frame in frames])
    write_folder(Path("wide-thermal"), [cv2.resize(frame.tir, (48, 36)) for frame in scene[:4]], ".jpg")
    write_rows(Path("points.csv"), [(x, y, x / 2 + 1, y / 2 - 1) for x in (8, 88) for y in (6, 66)])


def write_weights(config, name, dtype):
    network = seeded_network(config)
    with torch.no_grad():
        for parameter in network.parameters():  # few distinct values, so that the archive is small
            parameter.add_(torch.randn_like(parameter) / 64).mul_(16).round_().div_(16)
    save_weights(network, Path(name), dtype)


def write_models():
    write_weights(LIKE_BUILTIN, "weights.safetensors", torch.float16)
    write_weights(LIKE_IMPORTED, "imported.safetensors", torch.float32)
    moetrack("export weights.safetensors --out fp32")
    for name, options in CONVERSIONS.items():
        moetrack(f"export fp32 --out {name} {options}")
    return ["weights.safetensors", "imported.safetensors", "fp32", *CONVERSIONS]


def write_engines(cache):
    """Engines load in only one version of one library, so just a manifest is kept, and where each build went."""

    def build(*model):
        printed = succeed("trt-build", *model, "--json", env=os.environ | {"MOETRACK_CACHE": str(cache)}).stdout
        return Path(json.loads(printed)["path"])

    Path("engines").mkdir()
    shutil.copy(build() / "manifest.json", "engines")  # that of any other model names its absolute path
    return {model: str(build(model).relative_to(cache)) for model in ("weights.safetensors", "fp32")}


def write_interrupted_training():
    with subprocess.Popen([command_path("moetrack"), *TRAIN.split()]) as training:
        while not Path("training-run/state.pt").exists() and training.poll() is None:
            time.sleep(0.005)
        training.kill()
    assert torch.load("training-run/state.pt")["position"]["step"] == 10


def tracked(model, thermal="--tir data/shorter/tir"):
    """Under the paper's policy, which no release may change."""
    sources = f"--rgb data/shorter/rgb {thermal} --box 40,28,16,12"
    command = f"track {sources} --model {model} --device cpu --policy paper --field-of-view 60 --log log.jsonl"
    moetrack(command)
    log = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    Path("log.jsonl").unlink()
    return {"command": command, "log": log}


def evaluated(command):
    before = set(Path().rglob("moetrack-run.json"))
    report = json.loads(moetrack(f"{command} --json"))
    (manifest,) = set(Path().rglob("moetrack-run.json")) - before
    return {"command": command, "folder": str(manifest.parent), "report": report}


def write_examples(cache):
    write_data()
    tracks = {model: tracked(model) for model in write_models()}
    moetrack("align --rgb data/shorter/rgb --tir wide-thermal --points points.csv")
    Path("alignment-overlay.png").unlink()  # large, and only for looking at
    tracks["alignment.json"] = tracked("fp32", "--tir wide-thermal --alignment alignment.json")
    write_interrupted_training()
    results = {
        "tracks": tracks,
        "training": TRAIN,
        "evaluations": {name: evaluated(command) for name, command in EVALUATIONS.items()},
        "cached engines": write_engines(cache),
    }
    Path("results.json").write_text(json.dumps(results, indent=1))


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
    return entry


if __name__ == "__main__":
    destination = Path(__file__).resolve().with_name(f"{version('moetrack')}.tar.xz")
    if destination.exists():
        raise SystemExit(f"{destination} exists, and must stay as that release wrote it")
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache:
        os.chdir(folder)
        write_examples(Path(cache))
        with tarfile.open(destination, "w:xz", preset=9) as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)
