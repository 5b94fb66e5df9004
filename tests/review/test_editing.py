"""What each edit does to a track, and that it can be undone."""

import random
from contextlib import closing
from time import sleep

import pytest

from moetrack import InputError
from moetrack.runtime.review.reader import FrameReader
from moetrack.runtime.review.timeline import doubts_of, strip_of
from moetrack.runtime.sources.recording import Recording
from moetrack.runtime.sources.video_stream import VideoStream
from support.live import PATIENCE
from support.reviews import Script, draw, editing, finish, story
from support.videos import number_of, numbered_picture, write_video


def test_each_edit_changes_only_its_frames_and_is_undone_and_redone_after_reopening(path, setup):
    steps = [
        (lambda: draw(editor, 8, 1), "........111111111111"),
        (lambda: editor.follow([1], 8, -1), "11111111111111111111"),
        (lambda: editor.trim(1, 16, 1), "11111111111111111..."),
        (lambda: draw(editor, 12, 2, track=1), "11111111111122222..."),
        (lambda: draw(editor, 3, 3, track=1), "11133333111122222..."),
        (lambda: editor.trim(1, 2, -1), "..133333111122222..."),
        (lambda: editor.follow([1], 19, 1), "..133333111122222222"),
        (lambda: editor.trim(1, 9, 1), "..13333311..22222222"),
        (lambda: editor.trim(1, 9, 1), "..13333311.........."),
        (lambda: draw(editor, 15, 4, track=1), "..13333311.....44444"),
        (lambda: editor.remove(1), "...................."),
    ]
    with editing(path, setup) as editor:
        for act, expected in steps:
            act()
            finish(editor)
            assert story(editor) == expected
    with editing(path) as editor:
        for _, expected in reversed(steps):
            assert story(editor) == expected
            editor.undo()
        with pytest.raises(InputError, match="nothing to undo"):
            editor.undo()
        for _, expected in steps[:4]:
            editor.redo()
            assert story(editor) == expected
        draw(editor, 10, 5, track=1)
        assert story(editor) == "11111111115522222..."
        with pytest.raises(InputError, match="nothing to redo"):
            editor.redo()
        assert editor.news == []


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (lambda editor: draw(editor, 5, 2, 1, wait=False), "..111222222222222222"),
        (lambda editor: draw(editor, 10, 2, 1, wait=False), "..111111112222222222"),
        (lambda editor: draw(editor, 15, 2, 1, wait=False), "..111111111111122222"),
        (lambda editor: editor.trim(1, 5, 1), "..1111.............."),
        (lambda editor: editor.trim(1, 14, 1), "..1111111111111....."),
        (lambda editor: editor.follow([1], 2, -1), "11111111111111111111"),
        (lambda editor: editor.stop(), "..11111111.........."),
        (lambda editor: editor.undo() and draw(editor, 17, 2, wait=False), ".................222"),
    ],
)
def test_an_edit_while_the_tracker_is_on_frame_10_is_not_overwritten(path, setup, act, expected):
    with editing(path, setup, script := Script(pause_at=10)) as editor:
        draw(editor, 2, 1, wait=False)
        assert script.paused.wait(PATIENCE)
        act(editor)
        script.resume.set()
        finish(editor)
        assert (story(editor), editor.news) == (expected, [])


def test_targets_tracked_together_each_stop_at_their_own_drawn_box(path, setup):
    with editing(path, setup) as editor:
        for frame, y, track in [(15, 1, None), (15, 2, None), (8, 3, 2)]:
            draw(editor, frame, y, track)
        editor.follow([1, 2], 15, -1)
        finish(editor)
        assert [story(editor, 1), story(editor, 2)] == ["1" * 20, "........322222222222"]


def test_a_refused_edit_changes_nothing_and_a_failure_is_reported(path, setup):
    with editing(path, setup, Script({6: InputError("no good")})) as editor:
        draw(editor, 2, 1)
        assert editor.news == ["tracking has stopped: no good"]
        editor.name(1, "car")
        editor.undo()
        for act, cause in [
            (lambda: draw(editor, 3, 500, 1), "outside"),
            (lambda: draw(editor, 3, 1, 7), "removed"),
            (lambda: editor.trim(7, 3, 1), "removed"),
            (lambda: editor.name(1, "a\0b"), "printable"),
            (lambda: editor.follow([1], 1, 1), "nothing to track"),
        ]:
            with pytest.raises(InputError, match=cause):
                act()
        assert story(editor) == "..1111.............."
        assert editor.redo().action == "label"


def test_the_timeline_keeps_one_doubtful_frame_and_stops_where_a_lost_target_was_found(path, setup):
    with editing(path, setup, Script({5: "coasting", 11: "coasting", 12: "lost", 13: "lost"})) as editor:
        draw(editor, 2, 1)
        store = editor.project.store
        assert strip_of(store, 1, range(20), 100) == ("  gttctttttclltttttt", [2])
        assert strip_of(store, 1, range(20), 4) == ("tclt", [0])
        assert doubts_of(store, 1) == [5, 11, 14]
        assert store.at(5)[1].reason == "occluded"


@pytest.mark.parametrize("name", ["flight.mp4", "flight.mkv", "flight.ts", "flight.h264"])
def test_a_frame_has_one_number_however_it_is_reached_even_after_dropped_frames(tmp_path, name):
    times = [number + 9 * (number > 20) for number in range(90)]
    recording = Recording({"rgb": write_video(tmp_path / name, [*map(numbered_picture, range(90))], times=times)})
    assert recording.count_frames() == 90
    with closing(FrameReader(recording)) as reader:
        for frame in [*range(89, 50, -1), *random.Random(0).sample(range(90), 10)]:
            assert number_of(reader.at(frame).pair[0]) == frame
        with pytest.raises(InputError, match="frame 90"):
            reader.at(90)


def test_a_slow_jump_shows_its_key_frame_first_and_decodes_nothing_twice(tmp_path, monkeypatch):
    video = write_video(tmp_path / "flight.mp4", [*map(numbered_picture, range(60))], sc_threshold="0", bf="0")
    recording, decoded, decode = Recording({"rgb": video}), [], VideoStream._decode

    def noting(*arguments):
        return (decoded.append(number_of(one.to_ndarray(format="bgr24"))) or one for one in decode(*arguments))

    monkeypatch.setattr(VideoStream, "_decode", noting)
    monkeypatch.setattr("moetrack.runtime.review.reader._QUICK_PIXELS", 2 * 96 * 64)
    with closing(FrameReader(recording)) as reader:
        assert reader.quick_frame(29) == 20
        reader.at(0)
        assert [*map(reader.quick_frame, (0, 9, 10, 12, 13, 29))] == [0, 9, 10, 12, 10, 20]
        assert [number_of(reader.at(frame).pair[0]) for frame in (20, 29, 28, 27)] == [20, 29, 28, 27]
    assert len(decoded) == len(set(decoded)) and not set(decoded) & set(range(10, 20))


def test_tracking_waits_while_it_is_held(path, setup):
    with editing(path, setup) as editor:
        with editor.runner.held():
            draw(editor, 15, 1, wait=False)
            sleep(0.1)
            assert story(editor) == "...............1...."
        finish(editor)
        assert story(editor) == "...............11111"
