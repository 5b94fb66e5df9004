"""What a session does with commands, with gaps between frames, and with cameras that connect late."""

import json
import threading
from contextlib import closing
from itertools import repeat
from types import SimpleNamespace

import numpy as np
import pytest

from moetrack import InputError, MultiTracker, Result
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.claims import claimed
from moetrack.runtime.commands import Add, Pause, Remove, RemoveAll, Select
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.log import log_line
from moetrack.runtime.outputs.recorder import Recorder
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.synthetic.scene import aerial_scene
from support.live import PATIENCE, until
from support.sessions import ScriptedTracker

LIVE, RECORDED = StreamInfo(("rgb", "tir"), is_live=True), StreamInfo(("rgb", "tir"))
BOX, PICTURE = (1, 2, 3, 4), np.zeros((48, 64), np.uint8)
FOUND = Result((5, 6, 7, 8), 0.5, "tir", {"tir": 0.5}, "tracking")


def capture(**times):
    return Capture((None, PICTURE.copy()), **times)


@pytest.fixture(scope="module")
def scene():
    return list(aerial_scene(6, (320, 240), blinding=False))


def test_a_view_tells_an_operators_choices_and_stops():
    views = []
    session = Session(ScriptedTracker(repeat(FOUND)), LIVE, [views.append], [BOX, BOX])
    session.process(capture())
    add = Add(views[0], BOX)
    for command in (add, Select(1), Remove(2), Remove(), Select(3), RemoveAll(), add):
        session.handle.submit(command)
        session.process(capture())
    assert [view.choice for view in views] == [0, 0, 1, 1, None, 2, None, 3]


def test_the_selection_moves_only_when_it_is_told_to():
    tracker, views = ScriptedTracker(repeat(FOUND)), []
    session = Session(tracker, LIVE, [views.append], [BOX, BOX])
    session.process(capture())
    for command, targets, selected in (
        (Add(views[0], BOX), [1, 2, 3], 1),
        (Select(2), [1, 2, 3], 2),
        (Add(views[0], BOX, replaces_selected=True), [1, 3, 4], 4),
        (Remove(1), [3, 4], 4),
        (Remove(), [3], None),
        (Add(views[0], BOX), [3, 5], None),
        (Pause(True), [3, 5], None),
        (RemoveAll(), [], None),
        (Add(views[0], BOX), [6], 6),
    ):
        done = session.handle.submit(command)
        session.process(capture())
        assert done.result(0) is None
        assert (list(views[-1].step.targets), views[-1].step.selected) == (targets, selected)
        assert tracker.targets == targets
    refused = session.handle.submit(Select(2))
    session.process(capture())
    assert "has been removed" in str(refused.exception(0))


@pytest.mark.parametrize(("takes_points", "expected"), [(True, (9, 19, 2, 2)), (False, BOX)])
def test_a_point_comes_before_the_square_that_stands_in_for_it(takes_points, expected):
    tracker, boxes = ScriptedTracker(repeat(FOUND)), []
    tracker.config = SimpleNamespace(point_prompts=takes_points)
    tracker.box_at = lambda rgb, tir, point: (point[0] - 1, point[1] - 1, 2, 2)
    session = Session(tracker, LIVE, [])
    session.process(capture())
    tracker.add = lambda rgb, tir, box, time: boxes.append(box) or 1
    session.handle.submit(Add(session.handle.view, BOX, point=(10, 20)))
    session.process(capture())
    assert boxes == [expected]


def test_a_paused_recording_takes_several_boxes_on_one_frame():
    views = []
    session = Session(ScriptedTracker(repeat(FOUND)), RECORDED, [views.append])
    thread = threading.Thread(target=session.process, args=[capture(index=7)], daemon=True)
    thread.start()
    view = until(lambda: session.handle.view)
    for command in (Pause(True), Add(view, BOX), Add(view, (2, 3, 4, 5))):
        session.handle.submit(command).result(PATIENCE)
    assert not views
    session.handle.submit(Pause(False))
    thread.join(PATIENCE)
    (step,) = (view.step for view in views)
    assert (step.index, [target.box for target in step.targets.values()]) == (7, [BOX, (2, 3, 4, 5)])


def test_a_box_file_takes_motchallenges_form_when_a_second_target_joins(tmp_path):
    names = Destinations(tmp_path / "boxes.txt")
    with claimed(names.paths, "track") as claim, closing(Recorder(names, claim, may_add=True)) as recorder:
        session = Session(ScriptedTracker(repeat(FOUND)), RECORDED, [recorder], [BOX])
        session.process(capture())
        session.process(capture())
        assert names.boxes.read_text() == "1,2,3,4\n5,6,7,8\n"
        session.handle.submit(Add(session.handle.view, BOX))
        session.process(capture())
    rows = ["1,1,1,2,3,4,1", "2,1,5,6,7,8,0.5", "3,1,5,6,7,8,0.5", "3,2,5,6,7,8,0.5"]
    assert names.boxes.read_text() == "".join(f"{row},-1,-1,-1\n" for row in rows)


def test_the_tracker_is_told_each_frames_time_and_that_no_camera_delivers(monkeypatch):
    monkeypatch.setattr("moetrack.runtime.session.monotonic", lambda: 50.6)
    tracker, views = ScriptedTracker(repeat(FOUND)), []
    session = Session(tracker, LIVE, [views.append], [BOX])
    for frame in (capture(time=50), capture(time=50.1), Capture((None, None)), capture(time=50.55), capture(time=51)):
        session.process(frame)
    assert [has_thermal for _, has_thermal, _ in tracker.calls] == [True, False, True, True]
    assert [time for *_, time in tracker.calls] == pytest.approx([50.1, 50.6, 50.601, 51])
    assert [view.step.index for view in views] == [0, 1, 2, 3]


def test_a_recording_waits_out_a_gap_in_the_camera_that_its_expert_needs(scene):
    views = []
    with MultiTracker(device="cpu", threads=1, expert="tir", policy="paper") as tracker:
        session = Session(tracker, RECORDED, [views.append], [scene[0].box])
        for number, frame in enumerate(scene[:4]):
            session.process(Capture((frame.rgb, None if number == 2 else frame.tir), video_time=number / 30))
    assert [view.step.target.state for view in views] == ["tracking", "tracking", "lost", "tracking"]


def test_a_late_camera_of_another_size_is_left_out_and_the_track_goes_on(scene, caplog):
    views = []
    with MultiTracker(device="cpu", threads=1) as tracker:
        session = Session(tracker, LIVE, [views.append], [scene[0].box])
        for number, frame in enumerate(scene):
            session.process(Capture((frame.rgb, PICTURE if number > 1 else None), number / 30))
        last = json.loads(log_line(views[-1].step))
        assert (last["state"], last["box"]) == ("tracking", pytest.approx(scene[-1].box, abs=4))
        assert "moetrack align" in last["left_out"]["tir"]
        assert caplog.text.count("goes on without the tir camera") == 1

        with pytest.raises(InputError, match="moetrack align"):  # From the start, it is a fault to mend on the ground.
            Session(tracker, LIVE, []).process(Capture((scene[0].rgb, PICTURE), 1))


def test_waiting_needs_no_corner_in_the_thermal_view_and_an_old_frame_can_be_drawn_on(scene):
    alignment = Alignment(rgb_size=(320, 240), tir_size=(240, 200), matrix=((1, 0, -40), (0, 1, -20)))
    captures = [Capture((frame.rgb, frame.tir[20:220, 40:280]), number / 30) for number, frame in enumerate(scene)]
    views = []
    with MultiTracker(device="cpu", threads=1, alignment=alignment, expert="tir") as tracker:
        session = Session(tracker, LIVE, [views.append])
        for number, frame in enumerate(captures):
            if number in (2, 4):
                done = session.handle.submit(Add(views[0], scene[0].box, replaces_selected=True))
            if number == 5:
                refused = session.handle.submit(Add(views[0], (0, 0, 2, 2), replaces_selected=True))
            session.process(frame)
    assert done.result(0) is None
    assert "outside the thermal picture" in str(refused.exception(0))
    assert [view.step.selected for view in views] == [None, None, 1, 1, 2, 2]
    assert views[-1].step.target.box == pytest.approx(scene[-1].box, abs=4)
