import json
import resource
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from moetrack.runtime.errors import InputError
from support.commands import refusal, succeed
from support.scripted import write_rows
from support.shared import shared

BOX, FAR = (10, 10, 10, 20), (60, 10, 10, 20)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    subprocess.run(["tar", "xf", shared("data/published/benchmarks.tar.xz"), "-C", folder], check=True)
    return folder


@pytest.fixture
def score(moetrack):
    """Scores against two sequences, one of whose names ends in the other's."""
    for name in ("car", "red_car"):
        write_rows(Path("truth", name, "groundtruth.txt"), [BOX] * 4)
    return lambda *arguments: json.loads(moetrack("score", "truth", *arguments, "--json").out)


def write_results(folder, rows=(BOX,) * 4, form="{}.txt"):
    for name in ("car", "red_car"):
        write_rows(Path(folder, form.format(name, name)), rows)


@pytest.mark.parametrize(
    ("benchmark", "tracker", "expected"),
    [
        ("GTOT", "MoETrack", {"precision": 93.631, "success": 78.380}),
        ("GTOT", "APFNet", {"precision": 90.548, "success": 73.654}),
        ("RGBT234", "MoETrack", {"precision": 88.457, "success": 65.389}),
        ("LasHeR", "BAT", {"precision": 70.236, "success": 56.283, "normalised_precision": 66.394}),
    ],
)
def test_published_figures(moetrack, published, benchmark, tracker, expected):
    printed = moetrack("score", published / "truth" / benchmark, published / "results" / benchmark / tracker, "--json")
    report = json.loads(printed.out)
    # Whole-pixel boxes can land exactly on a threshold, and MATLAB's rounding errors then pick a side.
    assert {name: report[name] for name in expected} == approx(expected, abs=0.01)
    assert ("orangeman1.txt has 920 rows for 921 frames" in printed.err) == (benchmark == "RGBT234")


def test_all_of_lasher_takes_under_two_seconds(published):
    """Of the processor's time, which other work on the machine does not stretch."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    truth, results = published / "truth/LasHeR", published / "results/LasHeR/BAT"
    table = succeed("moetrack", "score", truth, results, "--attributes", published / "attributes/lasher.csv").stdout
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before.ru_utime < 2
    assert all(text in table for text in ("245 sequences", "70.24", "56.28", "ARC"))


@pytest.mark.parametrize("form", ["{}.txt", "{}.csv", "Siam_FC_{}.txt", "{}/{}_001.txt"])
def test_results_are_found_by_name(score, form):
    write_results("results", [BOX, BOX, BOX, FAR], form)
    Path("results/car_time.txt").write_text("It took 0.01 seconds a frame.")
    assert score("results")["precision"] == 75


def test_repeats_are_pooled(score):
    write_results("results", [BOX] * 4, "{}/{}_001.txt")
    write_results("results", [FAR] * 4, "{}/{}_002.txt")
    assert score("results")["precision"] == 50


def test_a_missing_sequence_is_named(score):
    write_rows(Path("results/red_car.txt"), [BOX] * 4)
    assert "results has no results for car;" in refusal("moetrack", "score", "truth", "results")
    assert score("results", "--sequence", "red_car")["sequence_count"] == 1


def test_two_trackers_in_one_folder_are_refused(score):
    write_results("results", form="A_{}.txt")
    write_results("results", form="B_{}.txt")
    with pytest.raises(InputError, match=r"results of A_\* and of B_\*"):
        score("results")


@pytest.mark.parametrize("rules", ["general", "LasHeR"])
def test_a_row_count_that_is_off_is_reported(score, rules):
    write_rows(Path("results/car.txt"), [BOX] * 3)
    write_rows(Path("results/red_car.txt"), [BOX] * 4 + [FAR] * 4)
    report = score("results", "--rules", rules)
    assert [one["precision"] for one in report["trackers"][0]["sequences"].values()] == [75, 100]
    assert "car.txt has 3 rows for 4 frames; the frames without a row count as misses" in report["notes"][0]
    assert "red_car.txt has 8 rows for 4 frames; the surplus rows were dropped" in report["notes"][1]


def test_vtuav_scores_every_tenth_row(moetrack):
    for name in ("rgb.txt", "ir.txt"):
        write_rows(Path("bus", name), [BOX, FAR], " ")
    write_rows(Path("mine.txt"), [BOX] * 10 + [FAR] + [BOX] * 6)
    printed = moetrack("score", "bus", "mine.txt", "--json")
    assert json.loads(printed.out)["precision"] == 100
    assert "rows" not in printed.err


def test_two_files(moetrack):
    write_rows(Path("truth.csv"), [BOX, BOX])
    write_rows(Path("mine.csv"), [BOX, FAR])
    assert json.loads(moetrack("score", "truth.csv", "mine.csv", "--json").out)["precision"] == 50


def test_points_stand_beside_boxes_on_the_centre_based_measures(score):
    write_results("boxes")
    write_results("gaze", [(15, 20), (19, 20), (25, 20), ("nan", "nan")])
    boxes, gaze = score("boxes", "gaze", "--html", "page.html")["trackers"]
    assert (gaze["precision"], gaze["normalised_precision"], gaze["centre_in_box"]) == approx((75, 25, 100 / 3))
    assert "success" in boxes
    assert not {"success", "average_overlap", "long_term_f"} & set(gaze)


def test_confidences_beside_the_results_set_the_long_term_threshold(score):
    write_results("results", [BOX, BOX, BOX, FAR])
    write_results("results", [1, 0.9, 0.8, 0.2], "{}_confidence.txt")
    assert score("results")["long_term_f"] == approx(80)


def test_trackers_in_folders_of_one_name_stay_apart(score):
    write_results("old/out")
    write_results("new/out")
    assert [one["name"] for one in score("old/out", "new/out")["trackers"]] == ["old/out", "new/out"]
