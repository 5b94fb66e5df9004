"""The review's own file, and its exports."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from moetrack import InputError, ModelError
from moetrack.cli.main import app
from moetrack.evaluation.datasets import open_dataset
from moetrack.runtime.review.export import export
from moetrack.runtime.review.setup import Setup
from moetrack.training.data.sequences import Kept, SequenceScenes
from moetrack.training.data.shots import Framing, Moment
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.hold_out import held_out_of
from moetrack.training.recipes import Sampling
from support.live import until
from support.reviews import Script, draw, editing, story
from support.videos import number_of, numbered_picture, read_with_opencv, write_folder, write_video

DOUBTS = {8: "coasting", 9: "lost", 11: "lost"}


def review(*arguments):
    app(["review", *map(str, arguments)], standalone_mode=False)


@pytest.fixture
def saved(path, setup):
    with editing(path, setup, Script(DOUBTS)) as editor:
        editor.trim(draw(editor, 4, 1), 15, 1)
    return path


def test_a_review_and_a_data_set_of_format_1_open_whole(tmp_path):
    """`write_fixture.py` made them."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    review(tmp_path / "flight.review", "--out", tmp_path / "now.csv")
    assert (tmp_path / "now.csv").read_bytes() == (tmp_path / "then.csv").read_bytes()
    with editing(tmp_path / "flight.review") as editor:
        assert editor.project.setup.black_hot and editor.project.setup.alignment.tir_size == (96, 64)
        assert editor.project.store.labels() == {1: "vélo"}
        assert [story(editor), editor.redo().action, story(editor)] == ["..111-11", "correction", "..111-22"]
    sequences = open_dataset(tmp_path / "dataset").sequences
    assert held_out_of(sequences, [sequences[0].name], 0) == {"flight-1-000002", "flight-1-000006"}


def test_a_review_follows_its_recording_and_no_other(saved, setup, tmp_path):
    before, other = saved.read_bytes(), write_video(tmp_path / "other.mp4", [*map(numbered_picture, range(1, 21))])
    for given, cause in [(Setup({"rgb": other}), "another recording"), (replace(setup, black_hot=True), "--black-hot")]:
        with pytest.raises(InputError, match=cause), editing(saved, given):
            pass
    assert saved.read_bytes() == before

    moved = Path(shutil.copy(setup.paths["rgb"], tmp_path / "moved.mp4"))
    with editing(saved, Setup({"rgb": moved})), pytest.raises(InputError, match="another run"), editing(saved):
        pass
    moved.unlink()
    with pytest.raises(InputError, match=r"moved\.mp4, which is gone"), editing(saved):
        pass


def test_a_file_that_is_no_review_of_this_release_is_refused_and_left_alone(saved, setup, tmp_path):
    (cut := tmp_path / "cut.review").write_bytes(saved.read_bytes()[:5000])
    (notes := tmp_path / "notes.txt").write_text("my notes " * 100)
    with closing(sqlite3.connect(saved)) as database:
        database.execute("PRAGMA user_version = 2")
    for file, cause in [(saved, "upgrade"), (cut, "damaged"), (notes, "not a review"), (setup.paths["rgb"], "input")]:
        before = file.read_bytes()
        with pytest.raises((InputError, ModelError), match=cause), editing(file, setup):
            pass
        assert file.read_bytes() == before


def test_only_looking_leaves_no_file(path, setup):
    with editing(path, setup):
        pass
    assert list(path.parent.iterdir()) == []


def test_the_name_chooses_the_export(saved, tmp_path):
    for name in ("t.txt", "t.xml", "t.mp4"):
        review(saved, "--out", tmp_path / name)
    expected = [frame if 4 <= frame <= 15 and frame not in (9, 11) else 0 for frame in range(20)]
    assert np.loadtxt(tmp_path / "t.txt", delimiter=",")[:, 0].tolist() == expected
    boxes = ElementTree.parse(tmp_path / "t.xml").iter("box")
    assert [int(box.get("frame")) for box in boxes if box.get("outside") == "1"] == [9, 11, 16]
    assert len(read_with_opencv(tmp_path / "t.mp4")) == 12

    review(saved, "--out", tmp_path / "t.txt", "--format=mot", "--start=0.4", "--end=0.56")
    assert np.loadtxt(tmp_path / "t.txt", delimiter=",")[:, [0, 2]].tolist() == [[11, 10], [13, 12], [14, 13]]
    (tmp_path / "mine.csv").write_text("mine")
    for name, cause in [("mine.csv", "already exists"), (saved, "damage an input"), (".", "already holds")]:
        with pytest.raises(InputError, match=cause):
            review(saved, "--out", tmp_path / name)


def test_the_page_exports_beside_earlier_exports(saved):
    with editing(saved) as editor:
        for count in (1, 2):
            editor.start_export("csv")
            until(lambda count=count: len(editor.news) == count)
    assert [Path(line).name for line in editor.news] == ["vol 1-tracks.csv", "vol 1-tracks-2.csv"]


def test_training_reads_trusted_stretches_which_say_where_they_came_from(path, setup, tmp_path):
    thermal = [np.full((64, 96), 7000 + number, np.uint16) for number in range(20)]
    pair = Setup({**setup.paths, "tir": write_folder(tmp_path / "thermal", thermal)})
    with editing(path, pair, Script(DOUBTS)) as editor:
        draw(editor, 4, 20)
        export(editor.project, tmp_path / "data", "dataset", range(20))
    dataset = open_dataset(tmp_path / "data")
    for sequence, frames in zip(dataset.sequences, ([4, 5, 6, 7], [*range(12, 20)]), strict=True):
        assert sequence.boxes[:, 0].tolist() == [*map(number_of, sequence.rgb)] == frames
        assert [picture.max() - 7000 for picture in sequence.tir] == frames
    record = json.loads((dataset.sequences[0].folder / "reviewed.json").read_text())
    assert (record["origin"], record["drawn_frames"]) == ("tracker output, reviewed by the user", [4])
    assert "tracker output" in next(dataset.caveats())

    scenes = SequenceScenes(dataset.sequences, ThermalCamera(), Sampling(), Kept(9, 64))
    (shot,) = scenes.shoot(np.random.default_rng(0), [Moment(Framing(128, 48), 0)], augmented=False)
    assert shot.box[2:] == pytest.approx((48, 48), abs=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "nothing to review"), (["absent.review"], "no review called"), (["--rgb=gst:videotestsrc"], "recordings")],
)
def test_the_command_says_what_it_lacks(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        review(*arguments)
