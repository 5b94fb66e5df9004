"""MOTChallenge data: the measures against TrackEval's, the files, and what `eval` does with a crowd."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from moetrack.evaluation.datasets import open_dataset, open_datasets
from moetrack.evaluation.mot.files import read_rows
from moetrack.runtime.errors import InputError
from support.scripted import ScriptedCrowd, sliding, write_frames, write_rows, write_sequence
from support.shared import shared

FRAMES = 40


def write_crowd(folder, rows, frames=FRAMES, rate=25):
    write_rows(folder / "gt/gt.txt", rows)
    write_rows(folder / "seqinfo.ini", ["[Sequence]", f"frameRate={rate}", f"seqLength={frames}"])


def walkers(random, with_classes):
    """They cross one another. Whole pixels make overlaps that fall exactly on a threshold."""
    rows = []
    for person in random.permutation(14) + 1:
        first, place, step = random.integers(1, 20), random.uniform(0, 50, 2), random.uniform(-1, 1, 2)
        kind = random.choice([1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12]) if person > 2 else 1
        for frame in range(first, first + random.integers(5, 20)):
            marked = int(random.random() > 0.1 and (kind == 1 or person % 2))
            rest = (kind, 1) if with_classes else (*random.uniform(-9, 9, 2), 0)
            rows.append((frame, person, *(place + frame * step).round(), 12, 24, marked, *rest))
    return rows


def imperfect(random, truth):
    """Boxes are jittered or missed, tracks break and swap, and some follow nobody."""
    rows = {}
    for frame, person, *box in np.array(truth)[:, :6]:
        track = person + 100 * (frame > 15 + person) if frame < 30 or person > 4 else 5 - person
        if random.random() > 0.15 and frame % 17:
            rows[frame, track] = box + random.normal(0, 2, 4).round()
        if random.random() < 0.1:
            rows[frame + 1, 500 + person] = box + random.normal(0, 1, 4)
    return [(*key, *box, 0.5, -1, -1, -1) for key, box in rows.items()]


def trackevals(benchmark, names):
    trackeval = pytest.importorskip("trackeval")
    quiet = {"PRINT_CONFIG": False}
    places = {"GT_FOLDER": "truth", "TRACKERS_FOLDER": "trackers", "SKIP_SPLIT_FOL": True}
    data = trackeval.datasets.MotChallenge2DBox(
        quiet | places | {"BENCHMARK": benchmark, "SEQ_INFO": dict.fromkeys(names)}
    )
    prepared = {one: data.get_preprocessed_seq_data(data.get_raw_seq_data("mine", one), "pedestrian") for one in names}
    fields = {name: {} for name in [*names, "all"]}
    for metric in (trackeval.metrics.HOTA(), trackeval.metrics.Identity(quiet), trackeval.metrics.CLEAR(quiet)):
        each = {name: metric.eval_sequence(one) for name, one in prepared.items()}
        for name, values in (each | {"all": metric.combine_sequences(each)}).items():
            fields[name] |= values
    shares = ("HOTA", "DetA", "AssA", "IDF1", "MOTA")
    return {
        name: {key.lower(): 100 * np.mean(one[key]) for key in shares} | {"id_switches": one["IDSW"]}
        for name, one in fields.items()
    }


def assert_equals_trackeval(moetrack, benchmark, names):
    report = json.loads(moetrack("score", "truth", "trackers/mine", "--json").out)
    assert report["rules"] == benchmark and report["id_switches"] > 0
    ours = report["trackers"][0]["sequences"] | {"all": report}
    for name, theirs in trackevals(benchmark, names).items():
        assert {key: ours[name][key] for key in theirs} == approx(theirs, abs=1e-9), name


@pytest.mark.parametrize("benchmark", ["MOT15", "MOT17", "MOT20"])
def test_the_measures_equal_trackevals(moetrack, benchmark):
    random, names = np.random.default_rng(0), [f"{benchmark}-{number:02}" for number in range(8)]
    for name in names:
        truth = walkers(random, with_classes=benchmark != "MOT15")
        write_crowd(Path("truth", name), truth)
        write_rows(Path("trackers/mine/data", f"{name}.txt"), imperfect(random, truth) if name != names[-1] else [])
    assert_equals_trackeval(moetrack, benchmark, names)


def test_ties_are_broken_as_trackeval_breaks_them(moetrack):
    """Everyone stands in one of two places, so many pairings are equally good."""
    random = np.random.default_rng(0)
    for path in ("truth/ties/gt/gt.txt", "trackers/mine/data/ties.txt"):
        present = np.argwhere(random.random((FRAMES, 6)) < 0.6) + 1
        write_rows(Path(path), [(*key, random.choice([5, 50]), 5, 12, 24, 1, -1, -1, -1) for key in present])
    write_rows(Path("truth/ties/seqinfo.ini"), ["[Sequence]", f"seqLength={FRAMES}"])
    assert_equals_trackeval(moetrack, "MOT15", ["ties"])


def test_they_do_on_a_real_crowd(moetrack):
    truth = np.loadtxt(shared("data/crowd/pets09-s2l1/gt.txt"), delimiter=",")
    write_crowd(Path("truth/pets"), truth, frames=401)
    write_rows(Path("trackers/mine/data/pets.txt"), imperfect(np.random.default_rng(0), truth))
    assert_equals_trackeval(moetrack, "MOT15", ["pets"])


TWO = [(frame, person, 10, 30 * person - 25, 10, 20, 1, 1, 1) for frame in (1, 2) for person in (1, 2)]


@pytest.mark.parametrize("named", ["data", "data/street", "data/street/gt", "data/street/gt/gt.txt"])
def test_a_sequence_is_found_from_any_level(moetrack, named):
    write_crowd(Path("data/street"), TWO)
    write_rows(Path("mine/street.txt"), TWO[:2])
    lines = [line.split() for line in moetrack("score", named, "mine", "--html", "page.html").out.splitlines()]
    assert ["IDF1", "66.67"] in lines and ["Identity", "switches", "0"] in lines
    assert "IDF1</th><td>66.67" in Path("page.html").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "3,7,9,9,9,9\n\n2,7,1,2,3,4\n",
        "2 7 1 2 3 4 1 -1 -1 -1\r\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z,note\n2,7,1,2,3,4,1,-1,-1,-1,seen\n",
        "ID;Frame;W;H;X;Y;Label\n7;2;3;4;1;2;walker\n",
    ],
)
def test_a_row_is_read_however_it_is_laid_out(tmp_path, text):
    (tmp_path / "rows.txt").write_text(text)
    rows = read_rows(tmp_path / "rows.txt")
    assert [rows.frames[0], rows.ids[0], *rows.boxes[0], rows.confidence[0]] == [2, 7, 1, 2, 3, 4, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([TWO[0], TWO[0]], "frame 1, id 1 appears twice"),
        ([(0, 1, 1, 2, 3, 4)], "frame 0, id 1 needs whole numbers for both, with frames from 1"),
        ([(1, -1, 1, 2, 3, 4)], "a detector's file"),
        ([(1, 1, np.nan, 2, 3, 4)], "not finite|nan"),
        ([(1, 2, 3, 4)], "has 4 numbers in a row"),
        ([(FRAMES + 1, 1, 1, 2, 3, 4)], "has a box on frame 41"),
    ],
)
def test_results_that_cannot_be_scored_are_refused(moetrack, rows, message):
    write_crowd(Path("street"), TWO)
    with pytest.raises(InputError, match=message):
        moetrack("score", "street", write_rows(Path("mine.txt"), rows))


def test_crowds_and_single_targets_are_kept_apart(tmp_path):
    write_crowd(tmp_path / "street", TWO)
    write_rows(tmp_path / "one/gt.txt", ["frame,id,x,y,w,h", "1,5,1,2,3,4", "2,5,1,2,3,4"])
    assert open_dataset(tmp_path / "one", crowds=True).sequences[0].boxes.tolist() == [[1, 2, 3, 4]] * 2
    with pytest.raises(InputError, match="only score and eval read"):
        open_dataset(tmp_path / "street")
    with pytest.raises(InputError, match="one kind at a time"):
        open_datasets([tmp_path / "street", tmp_path / "one"], crowds=True)


@pytest.fixture
def tracker(moetrack, monkeypatch):
    """Person 4 stands through frames 1 to 8. Person 9 comes on 2, and on 6 steps aside for person 3."""
    rows = [(frame, 4, 10, 10, 10, 20) for frame in range(1, 9)]
    rows += [(frame, 9, 40 if frame < 6 else 70, 10, 10, 20) for frame in range(2, 8)]
    rows += [(frame, 3, 40, 10, 10, 20) for frame in range(6, 9)]
    write_crowd(Path("street"), rows, frames=9, rate=4)
    write_frames(Path("street/img1"), 9)
    scripted = ScriptedCrowd()
    monkeypatch.setattr("moetrack.cli.eval.open_multi_tracker", lambda *_, **__: scripted)
    return scripted


def test_eval_starts_each_person_after_entering_and_ends_them_when_they_leave(moetrack, tracker):
    report = json.loads(moetrack("eval", "street", "--start-after=1", "--out=run", "--json").out)
    changes = [call for call in tracker.calls if call[0] != "update"]
    assert changes == [("add", 0.25), ("add", 0.5), ("add", 1.5), ("remove", 2), ("remove", 1), ("remove", 3)]
    assert [time for name, time in tracker.calls if name == "update"] == [0.5, 0.75, 1, 1.25, 1.5, 1.75]
    assert Path("run/street.txt").read_text().splitlines()[-1] == "8,3,40,10,10,20,0.9,-1,-1,-1"
    # Of 6 + 4 + 1 tracked frames, track 9 is on person 3 for two. On one of the 7 frames, track 3 is there too.
    expected = {"on_right_person": 900 / 11, "false_tracking": 200 / 11, "two_on_one_person": 100 / 7}
    assert {key: report[key] for key in expected} == approx(expected)
    assert report["success"] == approx(2000 / 21 * 2.5 / 3)
    later = json.loads(moetrack("score", "street", "run", "--json").out)
    assert later["trackers"][0] == report["trackers"][0] | {"name": "run"}


def test_several_processes_write_the_same_files(moetrack, tracker, monkeypatch):
    shutil.copytree("street", "square")
    command = "eval", "street", "square", "--start-after=0"
    moetrack(*command, "--out=one")
    monkeypatch.setattr("moetrack.cli.eval.partial", lambda *_, **__: ScriptedCrowd)
    moetrack(*command, "--out=two", "--workers=2")
    assert (
        Path("two/square.txt").read_text() == Path("two/street.txt").read_text() == Path("one/street.txt").read_text()
    )


def test_eval_refuses_what_does_not_fit_a_crowd(moetrack, tracker):
    write_sequence(Path("one/street"), sliding(2))
    moetrack("eval", "street", "--start-after=1", "--out=run")
    for arguments, message in {
        ("eval", "street", "--start-after=2", "--out=run"): "another protocol",
        ("eval", "street"): "nobody stays long enough",
        ("eval", "street", "--protocol=tre"): "only --protocol mot fits",
        ("eval", "one", "--protocol=mot"): "needs MOTChallenge data",
        ("score", "one", "run"): "another kind of data",
    }.items():
        with pytest.raises(InputError, match=message):
            moetrack(*arguments)
