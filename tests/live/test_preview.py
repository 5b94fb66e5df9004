"""The page and the result video in Chromium, and who may reach the page's socket."""

import json
import os
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import centre_of, iou
from moetrack.runtime.station.preview import serve_preview
from support.videos import write_folder

TOKEN = "0123456789abcdef+&"


def drag(page, camera, box, size):
    picture = page.locator(f"#{camera}:not(.away) img")
    expect(picture).to_have_js_property("naturalWidth", size[0])
    frame = picture.bounding_box()
    origin, zoom = np.array([frame["x"], frame["y"]]), frame["width"] / size[0]
    page.mouse.move(*(origin + zoom * np.array(box[:2])))
    page.mouse.down()
    page.mouse.move(*(origin + zoom * np.add(box[:2], box[2:])), steps=2)
    page.mouse.up()


def play(page, video):
    """As far as it goes. Returns the seconds played, the size of the picture, and the browser's complaint."""
    page.goto(video.as_uri())
    return page.evaluate("""async () => {
        const video = Object.assign(document.querySelector("video"), {muted: true, playbackRate: 4});
        await new Promise(resolve => {
            Object.assign(video, {onended: resolve, onerror: resolve}).play().catch(resolve);
        });
        const seconds = video.played.length && video.played.end(0);
        return [seconds, [video.videoWidth, video.videoHeight], video.error?.message];
    }""")


def test_a_recording_waits_for_a_box_drawn_on_an_unaligned_thermal_picture(scene, tracking, page, tmp_path):
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene])
    write_folder(tmp_path / "tir", [np.kron(frame.tir[20:220, 40:280], np.ones((2, 2), np.uint16)) for frame in scene])
    alignment = Alignment(rgb_size=(320, 240), tir_size=(480, 400), matrix=((2, 0, -80), (0, 2, -40)))
    alignment.save(tmp_path / "alignment.json")
    run = tracking("--rgb=rgb", "--tir=tir", "--alignment=alignment.json", "--video=v.mp4", "--preview-at=0")
    page.goto(run.until_printed(r"http://127\.0\.0\.1:\d+/")[0])
    expect(page.locator("#state")).to_have_text("idle")
    assert not run.log.exists()

    drag(page, "tir", alignment.to_thermal(scene[0].box), (480, 400))
    run.until(lambda: run.process.poll() == 0)
    assert len(run.entries()) == len(scene)
    assert run.entries()[0]["box"] == pytest.approx(scene[0].box, abs=1)
    expect(page.locator("#state")).to_have_text("offline")
    assert play(page, tmp_path / "v.mp4") == [pytest.approx(len(scene) / 30, abs=0.01), [640 + 576, 480 + 96], None]


def test_a_click_starts_a_waiting_recording(scene, tracking, page, tmp_path):
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene[:2]])
    run = tracking("--rgb=rgb", "--preview-at=0", "--threads=1")
    page.goto(run.until_printed(r"http://127\.0\.0\.1:\d+/")[0])
    drag(page, "rgb", (*centre_of(scene[0].box), 0, 0), (320, 240))
    run.until(lambda: run.process.poll() == 0)
    assert iou(run.entries()[0]["box"], scene[0].box) > 0.5


def test_several_targets_are_added_selected_and_removed(scene, tracking, page, tmp_path):
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene])
    run = tracking("--rgb=rgb", "--out=boxes.txt", "--preview-at=0")
    page.goto(run.until_printed(r"http://127\.0\.0\.1:\d+/")[0])
    boxes = [(20, 30, 30, 20), scene[0].box, (250, 40, 30, 30)]
    page.keyboard.down("Shift")
    drag(page, "rgb", boxes[0], (320, 240))
    page.keyboard.up("Shift")
    page.click("#add")
    for count, box in enumerate(boxes[1:], 1):
        expect(page.locator("#rgb .box")).to_have_count(count)
        drag(page, "rgb", box, (320, 240))
    expect(page.locator("#rgb .box")).to_have_text(["1", "2", "3"])
    expect(page.locator("#rgb .selected")).to_have_text("1")

    page.click("#rgb .box[data-target='3']")
    expect(page.locator("#targets [aria-pressed=true]")).to_have_text("3 tracking")
    page.get_by_role("button", name="2 tracking").click()
    expect(page.locator("#rgb .selected")).to_have_text("2")
    page.get_by_label("Remove target 1").click()
    expect(page.locator("#rgb .box")).to_have_text(["2", "3"])
    assert not run.log.exists()

    page.get_by_role("button", name="Play").click()
    run.until(lambda: run.process.poll() == 0)
    first = np.loadtxt(tmp_path / "boxes.txt", delimiter=",")[:2, :6]
    np.testing.assert_allclose(first, [[1, 2, *boxes[1]], [1, 3, *boxes[2]]], atol=1)
    assert [entry["id"] for entry in run.entries()] == [2] * len(scene)


def test_live_cameras_are_started_and_stopped_and_a_killed_recording_plays(
    scene, rtsp_camera, tracking, page, tmp_path
):
    camera = rtsp_camera()
    secrets = {"MOETRACK_RGB": camera.url, "MOETRACK_TIR": camera.url, "MOETRACK_PREVIEW_TOKEN": TOKEN}
    arguments = ["--rgb-region=left", "--tir-region=right", "--field-of-view=60", "--video=v.mp4", "--preview-at=0"]
    run = tracking(*arguments, env=os.environ | secrets)
    url = run.until_printed(r"http://127\.0\.0\.1:\d+/")[0]
    page.goto(url)
    expect(page.locator("#notice")).to_contain_text("needs a token")
    page.goto(f"{url}#{TOKEN}")
    expect(page.locator("#state")).to_have_text("idle")

    with open_socket(url, "?token=0123456789abcdef%2B%26", max_queue=1, close_timeout=0) as stuck:
        for _ in range(1000):  # A viewer that reads nothing.
            stuck.send("next")
        drag(page, "rgb", scene[3].box, (320, 240))
        expect(page.locator("#figures")).to_contain_text("°")
        expect(page.locator("#figures")).to_contain_text("latency")
        expect(page.locator("#experts")).to_contain_text("wins")
        expect(page.locator("#tir .box")).to_be_visible()
        expect(page.locator("#tir figcaption")).to_contain_text("ms old")
        first = run.until(lambda: next((entry for entry in run.entries() if entry["box"]), None))
        assert first["box"] == pytest.approx(scene[3].box, abs=12)

        page.click("#stop")
        expect(page.locator("#state")).to_have_text("idle")
        expect(page.locator("#rgb .box")).to_be_hidden()

    run.until(lambda: (tmp_path / "v.mp4").read_bytes().count(b"moof") >= 6 and len(run.entries()) >= 30)
    camera.kill()
    expect(page.locator("#rgb figcaption")).to_contain_text("no picture")
    run.kill()
    assert TOKEN not in run.printed()
    whole = (tmp_path / "v.mp4").read_bytes()
    (tmp_path / "v.mp4").write_bytes(whole[:-1000])  # A power cut can fall within a write.
    seconds, size, _ = play(page, tmp_path / "v.mp4")
    assert seconds >= 1  # Of five whole half-seconds: the browser meets the torn end while decoding ahead.
    assert size == [1280, 576]


def test_sigterm_is_not_held_up_by_a_viewer_that_reads_nothing(gstreamer, tracking):
    run = tracking(
        "--rgb=gst:videotestsrc is-live=true pattern=snow ! video/x-raw,width=960,height=960,framerate=2/1",
        "--preview-at=0",
    )
    url = run.until_printed(r"http://127\.0\.0\.1:\d+/")[0]
    run.next_entry()
    with open_socket(url, max_queue=1, close_timeout=0, compression=None) as stuck:
        for _ in range(1000):
            stuck.send("next")
        first = run.next_entry()["frame"]
        run.next_entry(lambda entry: entry["frame"] > first + 4)  # Long enough to fill the socket's buffers.
        assert run.terminate() == 0
    assert "Traceback" not in run.printed()


def open_socket(url, query="", host=None, origin=None, **options):
    """Always to the server at `url`, whatever the request's Host header says."""
    address = urlsplit(url)
    host = f"{host or address.hostname}:{address.port}"
    channel = socket.create_connection((address.hostname, address.port))
    return connect(f"ws://{host}/socket{query}", sock=channel, origin=origin or f"http://{host}", **options)


@pytest.mark.parametrize(
    ("token", "request_"),
    [
        (None, {"origin": "http://elsewhere.test"}),
        (None, {"origin": "http://127.0.0.1:1"}),
        (None, {"host": "127.0.0.1.elsewhere.test"}),
        (TOKEN, {}),
        (TOKEN, {"query": "?token=%C3%A9"}),
        (TOKEN, {"query": "?token=0123456789abcdef%2B%26", "origin": "http://elsewhere.test"}),
    ],
)
def test_other_sites_and_wrong_tokens_are_turned_away(token, request_):
    with serve_preview(SessionHandle(), "0", token) as url, pytest.raises(InvalidStatus, match="403"):
        open_socket(url, **request_)


def test_only_the_pages_own_files_are_served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (notes := tmp_path / "notes.html").write_text("mine")
    paths = {"/page.js": 200} | dict.fromkeys(["/notes.html", str(notes), "/../pages/page.js", "/..%2Fserver.py"], 404)
    with serve_preview(SessionHandle(), "0", None) as url:
        for path, status in paths.items():
            with closing(HTTPConnection(urlsplit(url).netloc)) as client:
                client.request("GET", path)
                assert client.getresponse().status == status, path


def test_a_message_that_is_no_command_is_answered_and_changes_nothing():
    handle = SessionHandle()
    with serve_preview(handle, "0", None) as url, open_socket(url) as viewer:
        late = '{"do": "add", "frame": 1, "camera": "rgb", "place": [0, 0, 1, 1]}'
        for message, notice in (("{}", "not a command"), (late, "gone")):
            viewer.send(message)
            assert notice in json.loads(viewer.recv())["notice"]
    assert handle.next_command() is None


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [("0.0.0.0:0", None, "needs a token"), ("0.0.0.0:0", "short", "needs a token"), ("70000", None, "HOST:PORT")],
)
def test_an_unsafe_or_impossible_address_is_refused(address, token, cause):
    with pytest.raises(InputError, match=cause), serve_preview(SessionHandle(), address, token):
        pass


def test_a_port_in_use_is_named():
    with serve_preview(SessionHandle(), "0", None) as url:
        port = str(urlsplit(url).port)
        with pytest.raises(InputError, match=f"{port} .*in use"), serve_preview(SessionHandle(), port, None):
            pass
