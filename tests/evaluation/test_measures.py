import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from moetrack.evaluation import measures
from moetrack.evaluation.challenges import challenge_curve, frame_attributes, frame_correlations, weaknesses
from moetrack.evaluation.comparison import compare
from moetrack.evaluation.curves import benchmark_curves, benchmark_figures, pooled_figures
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.fusion import PAPER_SCORES, modality_balance, shares_won
from moetrack.evaluation.long_term import long_term_curve, long_term_figures
from moetrack.evaluation.rules import GENERAL, RULES
from moetrack.evaluation.tracks import Track
from support.scripted import compared, sliding, write_rows, write_sequence
from support.videos import numbered_picture, write_folder

seeded = settings(derandomize=True, deadline=None, max_examples=50)
whole_boxes = st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.integers(1, 30))

BOX, HALF, FAR, NONE = (10, 10, 10, 20), (10, 10, 10, 10), (60, 10, 10, 20), (0, 0, 0, 0)
PERFECT = 20 / 21


def rows(*boxes):
    return np.array(boxes, float)


def test_one_box_by_hand():
    box, truth = rows((3, 4, 10, 20)), rows((0, 0, 10, 20))
    assert measures.overlap(box, truth) == approx([7 * 16 / (400 - 7 * 16)])
    assert measures.centre_error(box, truth) == [5]
    assert measures.normalised_error(box, truth) == approx([np.hypot(0.3, 0.2)])


def test_n_pre_by_hand():
    """The truth's centre is (10, 10). The far corner (40, 50) is 50 from it, and 20 by 30 from the box."""
    points = rows((10, 10, 0, 0), (15, 10, 0, 0), (30, 10, 0, 0), (40, 50, 0, 0))
    errors = measures.picture_normalised_error(points, rows(*[(0, 0, 20, 20)] * 4), (40, 50))
    assert errors == approx(np.array([0, 5, 20 + 10, 50 + 1300**0.5]) / (50 + 1300**0.5))


@seeded
@given(whole_boxes, whole_boxes)
def test_overlap_counts_pixels(first, second):
    a, b = ({(i, j) for i in range(x, x + w) for j in range(y, y + h)} for x, y, w, h in (first, second))
    assert measures.overlap(rows(first), rows(second)) == approx([len(a & b) / len(a | b)])


@seeded
@given(whole_boxes, whole_boxes, st.floats(0.1, 10), st.floats(-100, 100))
def test_overlap_and_normalised_error_ignore_scale_and_place(first, second, scale, shift):
    a, b = (rows(box) * scale + [shift, shift, 0, 0] for box in (first, second))
    assert measures.overlap(b, a) == approx(measures.overlap(rows(first), rows(second)), abs=1e-9)
    assert measures.normalised_error(a, b) == approx(measures.normalised_error(rows(first), rows(second)), abs=1e-9)
    assert 1 - 1e-9 < measures.overlap(a, a) <= 1


@seeded
@given(st.lists(st.tuples(whole_boxes, whole_boxes), min_size=1, max_size=8))
def test_curves_match_a_plain_count(tmp_path_factory, pairs):
    truth, boxes = zip(*pairs, strict=True)
    curves = benchmark_curves([compared(tmp_path_factory.mktemp("a"), truth, boxes)], GENERAL)
    overlaps, errors = measures.overlap(rows(*boxes), rows(*truth)), measures.centre_error(rows(*boxes), rows(*truth))
    assert curves["success"].y == approx([100 * np.mean(overlaps > step / 20) for step in range(21)])
    assert curves["precision"].y == approx([100 * np.mean(errors <= pixels) for pixels in range(51)])


EDGE = (0, 10, 10, 20)


@pytest.mark.parametrize(
    ("rules", "truth", "boxes", "precision", "success"),
    [
        ("general", [BOX, BOX], [BOX, HALF], 1, (20 + 10) / 42),
        ("general", [BOX, BOX], [BOX, (30, 10, 10, 20)], 1, PERFECT / 2),  # 20 pixels is a hit...
        ("GTOT", [BOX, BOX], [BOX, (15, 10, 10, 20)], 1 / 2, (49.5 + 16.5) / 100),  # ...but 5 is not.
        ("general", [BOX, NONE, (1, 1, 5, 5)], [BOX, FAR, NONE], 1 / 2, PERFECT / 2),
        ("general", [BOX, BOX], [FAR, BOX], 1 / 2, PERFECT / 2),
        ("RGBT210", [BOX, BOX], [FAR, BOX], 1, PERFECT),
        ("OTB", [BOX, BOX], [FAR, BOX], 1, PERFECT),
        ("LasHeR", [BOX, BOX, BOX], [FAR, NONE, NONE], 1, PERFECT),
        ("LasHeR", [BOX, NONE, EDGE], [BOX, FAR, EDGE], 1, PERFECT / 3),
        ("MV-RGBT", [BOX, NONE, NONE, EDGE], [BOX, NONE, BOX, EDGE], 3 / 4, PERFECT * 3 / 4),
        ("MV-RGBT-toolkit", [BOX, NONE, NONE, EDGE], [BOX, NONE, BOX, EDGE], 1 / 4, PERFECT * 2 / 4),
        ("MV-RGBT-toolkit", [BOX, (10, 0, 10, 20)], [BOX, FAR], 1, PERFECT / 2),
        ("LaSOT", [BOX, NONE], [BOX, NONE], 1 / 2, PERFECT / 2),
        ("TNL2K", [BOX, BOX, NONE, EDGE], [FAR, NONE, BOX, FAR], 3 / 4, PERFECT / 2),
        ("UAV123", [BOX, NONE], [BOX, FAR], 1, PERFECT),
    ],
)
def test_rules_by_hand(tmp_path, rules, truth, boxes, precision, success):
    figures = benchmark_figures([compared(tmp_path, truth, boxes, RULES[rules])], RULES[rules])
    assert (figures["precision"], figures["success"]) == approx((100 * precision, 100 * success))


@pytest.mark.parametrize(("rules", "precision"), [("general", 50), ("GTOT", 25)])
def test_sequences_or_frames_weigh_the_same(tmp_path, rules, precision):
    good = compared(tmp_path / "a", [BOX], [BOX], RULES[rules])
    bad = compared(tmp_path / "b", [BOX] * 3, [FAR] * 3, RULES[rules])
    assert benchmark_figures([good, bad], RULES[rules])["precision"] == precision


def test_lasher_leaves_an_empty_curve_out_of_the_mean(tmp_path):
    rules = RULES["LasHeR"]
    both = [compared(tmp_path / "a", [BOX], [BOX], rules), compared(tmp_path / "b", [EDGE], [EDGE], rules)]
    assert benchmark_figures(both, rules)["success"] == approx(100 * PERFECT)


def test_the_better_truth_is_chosen_for_each_measure(tmp_path):
    write_rows(tmp_path / "visible.txt", [(13, 18, 4, 4)])  # The same centre, and a small overlap.
    write_rows(tmp_path / "infrared.txt", [(12, 10, 10, 20)])
    (sequence,) = open_dataset(tmp_path, "RGBT234").sequences
    (run,) = compare(sequence, [Track(range(1), rows(BOX))], RULES["RGBT234"]).runs
    assert run.judged[:2, 0] == approx([160 / 240, 0])


def test_normalised_precision_in_both_meanings(tmp_path):
    figures = benchmark_figures([compared(tmp_path, [BOX] * 2, [(12, 10, 10, 20), (13, 10, 10, 20)])], GENERAL)
    assert figures["normalised_precision"] == 50
    assert figures["normalised_precision_area"] == approx(100 * (12.5 + 8.5) / 40)


def test_got_10k_clips_and_drops_the_first_and_hidden_frames(tmp_path):
    (tmp_path / "meta_info.ini").write_text("[METAINFO]\nresolution: (20, 100)\n")
    boxes = [FAR, (10, 10, 50, 20), HALF, (10, 10, 10, 14), FAR]
    figures = pooled_figures([compared(tmp_path, [BOX] * 4 + [NONE], boxes, RULES["GOT-10k"])])
    assert figures == approx({"average_overlap": 220 / 3, "sr50": 200 / 3, "sr75": 100 / 3, "centre_in_box": 200 / 3})


def test_long_term_finds_the_best_threshold(tmp_path):
    truth, boxes = [BOX, BOX, BOX, NONE, BOX], [BOX, BOX, HALF, BOX, NONE]
    sure = compared(tmp_path, truth, boxes, confidence=np.array([np.nan, 0.9, 0.6, 0.3, 0.1]))
    assert list(long_term_figures(long_term_curve([sure])).values()) == approx([75, 50, 60])
    unsure = compared(tmp_path, truth, boxes)
    assert list(long_term_figures(long_term_curve([unsure])).values()) == approx([50, 50, 50])
    silent = compared(tmp_path, truth, [BOX] + [NONE] * 4)
    assert list(long_term_figures(long_term_curve([silent])).values()) == [100, 0, 0]


def test_shares_won_leave_out_frames_without_a_winner(tmp_path):
    comparison = compared(tmp_path, [BOX] * 5, [BOX] * 5, experts=np.array([-1, 0, 2, 2, 2]))
    assert shares_won([comparison]) == {"won_rgb": 25, "won_tir": 0, "won_fused": 75}


@pytest.mark.parametrize(
    ("measure", "gains", "gaps", "ranks"),
    [
        ("precision", [30.79, 12.57, 16.6, 37.64, 39.2], [24.26, 6.25, 4.17, 32.06, 9.77], [3.5, 3.5, 2.5, 3.5, 2]),
        ("success", [27.54, 16.67, 17.57, 40.38, 39.92], [18.29, 11.04, 5.58, 37.29, 15.23], [3.5, 3.5, 2.5, 3, 2.5]),
    ],
)
def test_the_papers_modality_balance(measure, gains, gaps, ranks):
    table = modality_balance(PAPER_SCORES[measure])
    assert [row.gain for row in table] == approx(gains, abs=0.006)
    assert [row.gap for row in table] == approx(gaps, abs=0.006)
    assert [row.mean_rank for row in table] == ranks


def test_balance_does_not_care_which_camera_is_weaker():
    day, night = modality_balance({"day": (60, 30, 75), "night": (30, 60, 75)})
    assert (day.gain, day.gap) == (night.gain, night.gap) == (60, 50)


def test_correlation_is_pearsons_with_the_previous_frame(tmp_path):
    pictures = [numbered_picture(number)[..., 0] for number in (1, 1, 200)] + [np.zeros((64, 96), np.uint8)]
    write_folder(tmp_path / "tir", pictures)
    expected = np.corrcoef(pictures[1].ravel(), pictures[2].ravel())[0, 1]
    found = frame_correlations(write_sequence(tmp_path, sliding(4), cameras=()))
    assert found == approx([np.nan, 1, expected, 0], nan_ok=True, abs=1e-5)


def test_sotverse_by_hand(tmp_path):
    write_rows(tmp_path / "glare.tag", [0, 0, 1])
    comparison = compared(tmp_path, [BOX, BOX, BOX, FAR, FAR], [BOX, HALF, BOX, BOX, BOX])
    name, correlation = comparison.sequence.name, np.array([np.nan, 0.9, 0.7, 0.2, 0.6])
    curve = challenge_curve([comparison], {name: correlation})
    assert (curve.x[0], curve.at(0.5), curve.at(0.75), curve.at(1)) == approx((0.21, 0, 100 / 3, 50))
    found = weaknesses([comparison], {name: frame_attributes(comparison.sequence, correlation)})
    assert [(one.attribute, one.of_failures, one.of_successes) for one in found] == [
        ("fast motion", 50, 0),
        ("abrupt change of picture", 100, 50),
        ("small target", 100, 100),
        ("tagged glare", 0, 50),
    ]
