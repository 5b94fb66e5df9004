"""Saves a run of each evaluation protocol, as the installed release writes it, in RELEASE.tar.xz beside this file.

    python tests/formats/evaluation_runs/write_runs.py

Run it for each release that changes what is stored. Never replace an earlier archive: it stands for users' files.
"""

import io
import json
import os
import tarfile
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np

from moetrack.cli.main import app
from moetrack.runtime.synthetic.scene import aerial_scene

SIZE = (96, 72)
EVALUATIONS = {
    "tre": "short --protocol tre",
    "oper": "long --protocol oper",
    "srer": "short --protocol srer --failure-overlap 0.3",
    "r-ope": "long --protocol r-ope",
    "anchors": "short --protocol anchors --eao-frames 5 20",
    "latency": "short --protocol latency --fps 1000",
}


def write_sequence(folder, frames):
    """The target is absent for two frames. From frame 24 the truth is elsewhere, so that runs are restarted."""
    scene = list(aerial_scene(frames, SIZE, blinding=False))
    folder.mkdir()
    video = cv2.VideoWriter(str(folder / "rgb.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 30, SIZE)
    for frame in scene:
        video.write(cv2.blur(frame.rgb, (3, 3)))  # Without noise, the video is small.
    video.release()
    boxes = np.array([frame.box for frame in scene])
    boxes[8:10], boxes[24:, 1] = 0, 2
    np.savetxt(folder / "groundtruth.txt", boxes, "%.2f", ",")


def evaluated(arguments):
    before = set(Path().glob("runs/*"))
    with redirect_stdout(io.StringIO()) as printed, patch("platform.node", return_value="drone"):
        app(["eval", *arguments.split(), "--device=cpu", "--threads=1", "--json"], standalone_mode=False)
    (folder,) = set(Path().glob("runs/*")) - before
    return {"arguments": arguments, "folder": str(folder), "report": json.loads(printed.getvalue())}


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
    return entry


if __name__ == "__main__":
    destination = Path(__file__).resolve().with_name(f"{version('moetrack')}.tar.xz")
    if destination.exists():
        raise SystemExit(f"{destination} exists, and must stay as that release wrote it")
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_sequence(Path("short"), 23)
        write_sequence(Path("long"), 100)
        Path("results.json").write_text(json.dumps({name: evaluated(one) for name, one in EVALUATIONS.items()}))
        with tarfile.open(destination, "w:xz", preset=9) as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)
