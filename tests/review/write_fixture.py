"""Writes an example of the current format: PYTHONPATH=tests python tests/review/write_fixture.py. None is replaced."""

import tarfile
import tempfile
from pathlib import Path

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.review.export import export
from moetrack.runtime.review.file import FORMAT_VERSION
from moetrack.runtime.review.setup import Setup
from support.reviews import Script, draw, editing
from support.videos import numbered_picture, write_video

with tempfile.TemporaryDirectory() as name:
    folder, pictures = Path(name), [numbered_picture(number) for number in range(8)]
    for picture in pictures:
        picture[16:] = 90
    video = write_video(folder / "flight.mp4", pictures)
    alignment = Alignment(rgb_size=(96, 64), tir_size=(96, 64), matrix=((1, 0, 2), (0, 1, 0)))
    setup = Setup({"rgb": video, "tir": video}, {"tir": "0,0,96,64"}, 0, alignment, black_hot=True)
    with editing(folder / "flight.review", setup, Script({4: "coasting", 5: "lost"})) as editor:
        editor.name(draw(editor, 2, 1), "vélo")
        draw(editor, 6, 2, track=1)
        editor.undo()
        export(editor.project, folder / "then.csv", "csv", range(8))
        export(editor.project, folder / "dataset", "dataset", range(8))
    with tarfile.open(Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
        for path in folder.iterdir():
            archive.add(path, path.name)
