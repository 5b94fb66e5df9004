"""A file past a limit is refused before it is read. The cap on memory is far below what reading it would take."""

import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest

from support.videos import write_video

SIDE = 20_000
CAPPED = """if True:
    import resource, sys
    from pathlib import Path
    import moetrack.runtime.sources.video
    from moetrack.evaluation.attributes import read_attributes
    from moetrack.evaluation.box_files import read_boxes
    from moetrack.runtime.errors import InputError
    from moetrack.runtime.sources.files import open_frames

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (300 << 20),) * 2)
    readers = {".txt": read_boxes, ".csv": lambda path: read_attributes(path, [])}
    for path in map(Path, sys.argv[1:]):
        try:
            readers.get(path.suffix, lambda path: list(open_frames(path)))(path)
        except InputError as error:
            print(error)
"""


def refusals(paths):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces the cap")
    process = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, timeout=90)
    assert (process.returncode, process.stderr) == (0, "")
    lines = process.stdout.splitlines()
    assert len(lines) == len(paths)
    return lines


def with_a_huge_size(suffix):
    """A 77x55 picture whose header is rewritten."""
    data = cv2.imencode(suffix, np.zeros((55, 77), np.float64 if suffix == ".tif" else np.uint8))[1].tobytes()
    small, huge = {
        ".png": (struct.pack(">II", 77, 55), struct.pack(">II", SIDE, SIDE)),
        ".jpg": (struct.pack(">HH", 55, 77), struct.pack(">HH", SIDE, SIDE)),
        ".bmp": (struct.pack("<ii", 77, 55), struct.pack("<ii", SIDE, SIDE)),
        ".pgm": (b"77 55", b"%d %d" % (SIDE, SIDE)),
        ".tif": (struct.pack("<HHIH", 256, 3, 1, 77), struct.pack("<HHIH", 256, 3, 1, SIDE)),
    }[suffix]
    data = data.replace(small, huge)
    return data[:29] + struct.pack(">I", zlib.crc32(data[12:29])) + data[33:] if suffix == ".png" else data


def test_a_picture_or_video_that_is_too_large_is_refused_by_its_header(tmp_path):
    paths = []
    for suffix in (".png", ".jpg", ".bmp", ".pgm", ".tif"):
        paths.append(tmp_path / suffix[1:])
        paths[-1].mkdir()
        (paths[-1] / f"1{suffix}").write_bytes(with_a_huge_size(suffix))
    paths += [tmp_path / "pages.tif", write_video(tmp_path / "wide.mkv", np.zeros((1, 16, SIDE, 3), np.uint8), "ffv1")]
    cv2.imwritemulti(str(tmp_path / "pages.tif"), list(np.zeros((2, 16, SIDE), np.uint8)))
    (tmp_path / "huge.mjpeg").write_bytes(2 * with_a_huge_size(".jpg"))
    *by_header, by_ffmpeg = refusals([*paths, tmp_path / "huge.mjpeg"])
    assert all(f"is {SIDE}x" in line for line in by_header), by_header
    assert "16384 px" in by_ffmpeg


def test_a_table_of_4_gb_is_refused(tmp_path):
    paths = [tmp_path / "boxes.txt", tmp_path / "attributes.csv"]
    for path in paths:
        with path.open("wb") as file:
            file.truncate(4 << 30)
    assert all("over 64 MB" in line for line in refusals(paths))
