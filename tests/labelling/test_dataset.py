"""From a user's footage to a data set, and on to a model."""

import json
import shutil
import tarfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from moetrack import InputError, ModelError, Tracker
from moetrack.cli.main import app
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.measures import overlap
from moetrack.export.build import BuildRequest, build_engines
from moetrack.runtime.locks import exclusive
from moetrack.runtime.store.folder import ModelFolder
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.labelling.dataset_folder import MANIFEST, SHEET, DatasetFolder
from moetrack.training.labelling.footage import find_clips, spread_out
from moetrack.training.labelling.track_folder import RECORD, read_masks, read_record
from support.footage import FRAMES, frames, label, true_box, write_clip
from support.videos import write_folder

TRACKS = ["card_DJI_0001_MP4-000000-1", "night_b_é-000000-1", "smoke-000000-1"]


def moetrack(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def thermal(pictures):
    return [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in pictures]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """A camera's card at 30 frames a second, 16-bit thermal frames, and a pair whose visible camera is in smoke."""
    root = tmp_path_factory.mktemp("footage")
    write_clip(root / "card/DJI_0001.MP4", [picture for picture in frames(0) for _ in range(3)], fps=30)
    cv2.imwrite(str(root / "card/DJI_0002.JPG"), frames()[0])
    write_folder(root / "covers", frames(count=2))
    write_folder(root / "night <b> é/thermal", [one.astype(np.uint16) * 40 for one in thermal(frames(1))])
    write_clip(root / "smoke/visible.mp4", [cv2.blur(picture, (61, 61)) for picture in frames(2, rows=())])
    write_clip(root / "smoke/IR.mp4", frames(2))
    return root


@pytest.fixture(scope="module")
def labelled(footage, tmp_path_factory):
    label(footage, out := tmp_path_factory.mktemp("labelled"))
    return out


@pytest.fixture
def dataset(labelled, tmp_path):
    return shutil.copytree(labelled, tmp_path / "dataset")


def test_tracks_are_sequences_whose_boxes_and_masks_fit_their_pictures(labelled):
    sequences = open_dataset(labelled).sequences
    assert [(one.name, bool(one.rgb), bool(one.tir)) for one in sequences] == list(
        zip(TRACKS, [True, False, True], [False, True, True], strict=True)
    )
    for sequence in sequences:
        assert overlap(sequence.boxes, np.array([true_box(index) for index in range(FRAMES)], float)).min() > 0.8
        x, y, w, h = sequence.boxes[-1].round().astype(int)
        (picture,) = sequence.cameras()[-1].at([FRAMES - 1])
        mask = cv2.resize(read_masks(sequence.folder, FRAMES)[-1], (w, h)) > 127
        assert np.mean(mask == (picture[y : y + h, x : x + w].min(2) > 200)) > 0.9
    assert read_record(sequences[0].folder).frames == (0, 3 * FRAMES - 2, 3)


def test_the_camera_that_sees_labels_the_other_and_says_if_that_is_blind(labelled, tmp_path):
    assert {read_record(labelled / TRACKS[2]).blind_camera(index) for index in range(FRAMES)} == {"rgb"}
    write_clip(tmp_path / "clear/rgb.mp4", [~np.roll(picture, 2, 1) for picture in frames(3)])
    write_clip(tmp_path / "clear/tir.mp4", [~picture for picture in frames(2)])
    label(tmp_path / "clear", tmp_path / "out", thermal=ThermalCamera(black_hot=True))
    record = read_record(tmp_path / "out/clear-000000-1")
    assert record.followed_in == "tir" and min(record.visibility) > 0.7 and record.blind_camera(0) is None


def test_a_time_budget_and_an_interruption_both_resume_to_the_same_data_set(footage, labelled, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    out = tmp_path / labelled.name
    assert label(footage, out, minutes=1e-9) == 2
    before = (out / MANIFEST).read_bytes()
    with pytest.raises(KeyboardInterrupt):
        label(footage, out, advance=interrupt)
    (out / MANIFEST).write_bytes(before)  # As if it had been killed just after it wrote the tracks.
    written = {file: file.stat().st_ino for file in out.glob("*/*")}
    assert label(footage, out) == 0
    assert all(file.stat().st_ino == inode for file, inode in written.items())
    assert contents(out) | {Path(MANIFEST): b""} == contents(labelled) | {Path(MANIFEST): b""}


def test_a_run_that_stops_early_has_sampled_every_clip_and_all_of_a_long_one(tmp_path):
    for name, count in {"a": 600, "b": 100, "c": 20}.items():
        write_clip(tmp_path / f"{name}.mp4", [np.zeros((16, 16, 3), np.uint8)] * count)
    order = spread_out(find_clips(tmp_path))
    assert sorted(one.clip.name for one in order[:3]) == ["a_mp4", "b_mp4", "c_mp4"]
    long = [one.frames for one in order if one.clip.name == "a_mp4"]
    assert sorted(frame for part in long for frame in part) == list(range(600))
    assert max(part.start for part in long[:3]) >= 300


def test_the_sheets_command_strikes_tracks_out_for_good_until_they_are_restored(footage, dataset, monkeypatch):
    monkeypatch.chdir(dataset)
    assert "tracks: 1," in moetrack("label", "--out", ".", f"--strike={TRACKS[0]}", f"--strike={TRACKS[1]}")
    assert f'value="{TRACKS[0]}" checked' in Path(SHEET).read_text(encoding="utf-8")
    shutil.rmtree(TRACKS[2])
    label(footage, dataset)
    moetrack("label", "--out", ".", f"--restore={TRACKS[1]}")
    assert [sequence.name for sequence in open_dataset(dataset).sequences] == [TRACKS[1]]
    with pytest.raises(InputError, match="no track called"):
        moetrack("label", "--out", ".", "--strike=../dataset")
    with pytest.raises(InputError, match="both --strike and --restore"):
        moetrack("label", "--out", ".", f"--strike={TRACKS[1]}", f"--restore={TRACKS[1]}")
    assert "Struck out: 2\nReview them" in moetrack("label", "--out", ".", f"--strike={TRACKS[1]}")


def test_labels_inside_the_footage_are_not_taken_for_footage(footage, tmp_path):
    root = shutil.copytree(footage / "smoke", tmp_path / "smoke")
    for name in ("first", "first", "second"):
        label(root, root / name)
        assert list(DatasetFolder.existing(root / name).tracks()) == [TRACKS[2]]
    with pytest.raises(InputError, match="folder of its own"):
        label(root, root, overwrite=True)


def test_nothing_of_the_users_or_of_another_run_is_replaced(footage, dataset, tmp_path):
    before = contents(dataset)
    with pytest.raises(InputError, match="another teacher"):
        label(footage, dataset, teacher="larger")
    with pytest.raises(InputError, match="another clip called smoke"):
        label(write_clip(tmp_path / "smoke/video.mp4", frames(5)).parent, dataset)
    with exclusive(dataset), pytest.raises(InputError, match="another run"):
        label(footage, dataset)
    assert contents(dataset) == before

    (notes := tmp_path / "mine/notes.txt").parent.mkdir()
    notes.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        label(footage / "smoke", notes.parent)
    label(footage / "smoke", notes.parent, overwrite=True)
    assert notes.read_text() == "mine" and (notes.parent / TRACKS[2]).is_dir()


@pytest.mark.parametrize(
    ("other", "complaint"), [(frames(count=12), "frame for frame"), ([one[:80] for one in frames()], "align")]
)
def test_cameras_that_do_not_fit_are_refused_before_anything_is_written(tmp_path, other, complaint):
    write_clip(tmp_path / "pair/rgb.mp4", frames())
    write_clip(tmp_path / "pair/tir.mp4", other)
    with pytest.raises(InputError, match=complaint):
        label(tmp_path / "pair", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_stored_data_set_of_format_1_opens_whole_and_a_newer_one_is_refused(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    ((name, record),) = DatasetFolder.existing(tmp_path / "labels").tracks().items()
    (sequence,) = open_dataset(tmp_path / "labels").sequences
    assert (name, record.clip, record.followed_in, record.blind_camera(3)) == (TRACKS[2], "smoke", "tir", "rgb")
    assert len(sequence.rgb) == len(sequence.tir) == len(read_masks(sequence.folder, FRAMES)) == FRAMES
    assert sequence.boxes[5] == pytest.approx(true_box(5), abs=2)

    file = sequence.folder / RECORD
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
    with pytest.raises(ModelError, match="upgrade moetrack"):
        read_record(sequence.folder)


def test_a_users_own_footage_and_the_open_backbone_are_enough_for_an_engine(labelled, tmp_path, monkeypatch):
    printed = moetrack(
        "train", labelled, "--recipe=own", "--steps=2", "--batch=2", "--workers=0", "--out", tmp_path / "run"
    )
    settings = json.loads((tmp_path / "run/run.json").read_text())
    assert settings["starting point"].startswith("timm/") and len(settings["list of sequences"]) == 2
    assert "before" in printed
    moetrack("export", tmp_path / "run/latest.safetensors", "--out", tmp_path / "model")
    with Tracker(tmp_path / "model", policy="paper", threads=1) as tracker:
        tracker.init(frames()[0], None, true_box(0))
        assert np.isfinite(tracker.update(frames()[1], None).box).all()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # A network two steps old would fail a trial on a GPU.
    build_engines(BuildRequest(tmp_path / "model", out=tmp_path / "engines", max_batch=2))
    engines = ModelFolder.open(tmp_path / "engines")
    assert engines.manifest.engine and engines.parts == ModelFolder.open(tmp_path / "model").parts
