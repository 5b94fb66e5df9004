"""Makes the files that the manual's commands name, in the current folder, from a few generated frames."""

import shutil
from functools import cache
from pathlib import Path

import cv2

from moetrack.runtime.synthetic.scene import aerial_scene
from support.scripted import write_rows
from support.telemetry import enterprise_cue, write_subtitles
from support.videos import write_folder, write_video

FRAMES = 12
"""The fewest that INT8 can be calibrated on."""


@cache
def scene():
    return list(aerial_scene(FRAMES, (320, 240), blinding=False))


def write_pair(folder, visible, thermal):
    folder.mkdir(parents=True, exist_ok=True)
    write_video(folder / "visible.mp4", visible, preset="ultrafast")
    write_video(folder / "thermal.mp4", [cv2.merge([one] * 3) for one in thermal], preset="ultrafast")


def write_unaligned_cameras():
    """Laid out as in the matched points of docs/cameras.md."""
    (frame,) = aerial_scene(1, (1440, 900), blinding=False)
    write_pair(Path(), [frame.rgb] * 2, [frame.tir[290:802, 644:1284]] * 2)


def write_recording(folder):
    write_pair(folder, [frame.rgb for frame in scene()], [frame.tir for frame in scene()])


def write_sequences(root, names, truth="groundtruth.txt", cameras=("rgb", "tir")):
    for name in names:
        write_folder(root / name / cameras[0], [frame.rgb for frame in scene()], ".jpg")
        write_folder(root / name / cameras[1], [frame.tir for frame in scene()], ".jpg")
        write_rows(root / name / truth, [frame.box for frame in scene()])


def stock(word, tiny_weights, tiny_folder):
    """Nothing is made for a word that is not known here, so its command fails unless an earlier one wrote the file."""
    path = Path(word)
    if path.exists():
        return
    match path.parts:
        case ["visible.mp4" | "thermal.mp4"]:
            write_recording(Path())
        case ["det.txt"]:
            write_rows(path, [(1, -1, *scene()[0].box, 0.9)])
        case ["flight.srt"]:
            write_subtitles(path, [enterprise_cue()] * 2)
        case ["thermal"]:
            write_folder(path, [frame.tir for frame in scene()])
        case ["flight"]:
            write_recording(path)
        case ["my-data-set" | "my-sequences" | "DATA" | "DATASET"]:
            write_sequences(path, ["bridge", "flight-7"])
        case ["LasHeR", _]:
            write_sequences(path, ["bridge"], "init.txt", ("visible", "infrared"))
        case ["MOT17", _]:
            write_folder(path / "street/img1", [frame.rgb for frame in scene()], ".jpg")
            write_rows(path / "street/gt/gt.txt", [(n, 1, *one.box, 1, 1, 1) for n, one in enumerate(scene(), 1)])
        case ["results", _]:
            write_rows(path / "bridge.txt", [frame.box for frame in scene()])
        case ["ostrack.safetensors" | "weights.safetensors"]:
            shutil.copy(tiny_weights, path)
        case ["int8-folder" | "MODEL"]:
            shutil.copytree(tiny_folder, path)
