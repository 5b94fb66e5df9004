import numpy as np
import pytest

from moetrack import Detections, InputError, MultiTracker, Result
from moetrack.evaluation.mot.detection_file import DetectionFile
from support.night import picture, walker


def test_supervision_goes_in_and_comes_out():
    sv = pytest.importorskip("supervision")
    theirs = sv.Detections(
        np.array([[10.0, 20, 40, 60]]), confidence=np.array([0.5]), data={"class_name": np.array(["deer"])}
    )
    assert list(Detections.of(theirs)) == [((10, 20, 30, 40), 0.5, "deer")]
    assert list(Detections.of(sv.Detections(theirs.xyxy, class_id=np.array([3])))) == [((10, 20, 30, 40), 1, "3")]
    assert not Detections.of(sv.Detections.empty())

    results = {4: Result(None, 0.1, "rgb", {}, "lost"), 7: Result((10, 20, 30, 40), 0.5, "rgb", {}, "tracking")}
    out = Detections.of_results(results, {7: "deer"}).to_supervision()
    assert (out.xyxy.tolist(), out.tracker_id.tolist(), list(out["class_name"])) == ([[10, 20, 40, 60]], [7], ["deer"])
    for one in (out, Detections.of_results({}).to_supervision()):
        drawn = sv.LabelAnnotator().annotate(np.zeros((99, 99, 3), np.uint8), one)
        assert sv.BoxAnnotator().annotate(drawn, one).any() == bool(len(one))


def test_candidates_can_be_given_back():
    candidates = list(Detections([(1, 2, 3, 4), (5, 6, 7, 8)], [0.5, 0.25], ("deer", None)))
    assert list(Detections.of(candidates)) == candidates


def test_a_class_goes_through_the_tracker():
    sv = pytest.importorskip("supervision")
    people = walker(0), walker(0, 200)
    theirs = sv.Detections(sv.xywh_to_xyxy(np.array(people[1:])), class_id=np.array([17]), data={"class_name": ["elk"]})
    with MultiTracker(device="cpu", threads=1) as tracker:
        tracker.add(None, picture(*people), people[0])
        results = tracker.update(None, picture(*people), detections=theirs)
        out = Detections.of_results(results, tracker.labels).to_supervision()
    assert (out.class_id.tolist(), list(out["class_name"])) == ([-1, 17], ["", "elk"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([1, 2, 3, 4], "a row of"),
        ([[1, 2, 3, 4, 0.5, 0]], "a row of"),
        ([[1, 2, -3, 4]], "negative"),
        ([[1, 2, 3, 4, np.nan]], "finite"),
        ([[1, 2, 3, 4], [1, 2]], "numbers"),
        ("det.txt", "numbers"),
        (np.ones((10_001, 4)), "at most"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        Detections.of(rows)


def test_a_file_tells_a_frame_that_was_skipped_from_an_empty_one(tmp_path):
    path = tmp_path / "det.txt"
    path.write_text("31,-1,5,6,7,8,0.25,-1,-1,-1\n1,-1,1,2,3,4,0.5,-1,-1,-1\n11,-1,1,2,3,4,-0.5,-1,-1,-1\n")
    file = DetectionFile(path)
    assert list(file.at(30)) == [((5, 6, 7, 8), 0.25, None)]
    assert [file.at(index) is None for index in (0, 1, 19, 20, 40)] == [False, True, True, False, False]
    assert not file.at(20)
    path.write_text("0,-1,1,2,3,4,0.5\n")
    with pytest.raises(InputError, match="counted from 1"):
        DetectionFile(path)
