"""`moetrack review` in Chromium, with the built-in model."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from moetrack import Tracker
from moetrack.benchmarks.flight import SPEED, Flight
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.synthetic.scene import aerial_scene
from support.commands import refusal
from support.telemetry import write_table
from support.videos import write_folder, write_video

LABEL = "<img src=x onerror=alert(1)>"
WESTERNMOST_YELLOW = """() => {
  const canvas = document.querySelector("#plan canvas"), {width, height} = canvas;
  const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
  for (let x = 0; x < width; x++) {
    for (let y = 0; y < height; y++) if (data[4 * (y * width + x)] - data[4 * (y * width + x) + 2] > 100) return {x, y};
  }
}"""


def drag(page, camera, box, size):
    stage = page.locator(f"#{camera} .stage").bounding_box()
    origin, zoom = np.array([stage["x"], stage["y"]]), stage["width"] / size[0]
    page.mouse.move(*(origin + zoom * np.array(box[:2])))
    page.mouse.down()
    page.mouse.move(*(origin + zoom * np.add(box[:2], box[2:])), steps=2)
    page.mouse.up()


def press(page, *keys, frame=None, state=None):
    for key in keys:
        page.keyboard.press(key)
    if frame is not None:
        expect(page.locator("#figures")).to_have_text(f"frame {frame}")
    if state:
        expect(page.locator("#state")).to_contain_text(state)


def test_a_target_is_drawn_tracked_both_ways_corrected_and_exported_after_a_kill(reviewing, page, tmp_path):
    scene = list(aerial_scene(12, (320, 240), blinding=False))
    pairs = [(frame.rgb, np.kron(frame.tir[20:220, 40:280], np.ones((2, 2), np.uint8))) for frame in scene]
    pairs[9] = tuple(map(np.zeros_like, pairs[9]))
    for camera, pictures in zip(("rgb", "tir"), zip(*pairs, strict=True), strict=True):
        write_folder(tmp_path / camera, pictures)
    alignment = Alignment(rgb_size=(320, 240), tir_size=(480, 400), matrix=((2, 0, -80), (0, 2, -40)))
    alignment.save(tmp_path / "alignment.json")
    run, url = reviewing("--rgb=rgb", "--tir=tir", "--alignment=alignment.json", "--start=0.1")
    page.goto(url)
    press(page, frame=3)
    press(page, "ArrowRight", frame=4)
    drag(page, "tir", alignment.to_thermal(scene[4].box), (480, 400))
    press(page, state="drawn here")
    press(page, "b", "Home", frame=0, state="tracking")
    press(page, "Space", frame=11)
    expect(page.locator("#activity")).to_have_text("saved")
    press(page, "Home", "ArrowDown", frame=9, state="no picture")

    press(page, "0")
    page.click("#ruler")
    expect(page.locator("#figures")).to_have_text(re.compile("frame [56]"))
    press(page, "End", *["ArrowLeft"] * 4, frame=7)
    press(page, "+")
    expect(page.locator("#rgb figcaption")).to_have_text("Visible · 2.0×")  # noqa: RUF001
    expect(page.locator("#rgb .detail")).to_be_visible()
    drag(page, "rgb", scene[7].box, (320, 240))
    press(page, state="drawn here")
    expect(page.locator("#activity")).to_have_text("saved")
    press(page, "Home", "Control+z", frame=7, state="tracking")
    press(page, "Control+Shift+z", state="drawn here")
    page.get_by_label("Label of target 1").fill(LABEL)
    press(page, "Enter", state=LABEL)

    press(page, "0")
    drag(page, "tir", (200, 60, 0, 0), (480, 400))
    press(page, state="target 2: drawn here")
    drag(page, "tir", (20, 330, 40, 40), (480, 400))  # Far from target 2, so it might be either.
    expect(page.locator("#question")).to_contain_text("This is target 2")
    press(page, "n", state="target 3: drawn here")
    press(page, "Delete")
    page.get_by_label("Remove target 2").click()
    expect(page.locator(".track")).to_have_count(1)

    run.kill()
    expect(page.locator("#notice")).to_contain_text("has ended")
    run, url = reviewing("rgb.review")
    page.goto(url)
    press(page, frame=7, state=LABEL)
    page.click("#export")
    page.click("[data-format=csv]")
    expect(page.locator("#notice")).to_contain_text("rgb-tracks.csv")
    assert run.terminate() == 0 and "Traceback" not in run.printed()

    rows = list(csv.DictReader((tmp_path / "rgb-tracks.csv").read_text().splitlines()))
    boxes = np.array([[float(row[key]) for key in "xywh"] for row in rows])
    assert [row["frame"] for row in rows if row["confidence"] == "1"] == ["4", "7"]
    np.testing.assert_allclose(boxes[[4, 7]], [scene[4].box, scene[7].box], atol=1)
    with Tracker(device="cpu", threads=1, alignment=alignment) as tracker:
        tracker.init(*pairs[4], boxes[4], time=0)
        backward = [tracker.update(*pairs[4 - step], time=step / 30).box for step in range(1, 5)]
    np.testing.assert_allclose(boxes[3::-1], backward, atol=0.05)


def test_the_plan_shows_where_a_target_is_and_leads_to_its_frames(reviewing, page, tmp_path):
    flight, times = Flight(size=(320, 240)), np.arange(25) / 10
    write_video(tmp_path / "flight.mp4", list(flight.pictures(times)), fps=10, preset="ultrafast")
    write_table(tmp_path / "flight.csv", [*map(flight.telemetry, times)])
    page.context.grant_permissions(["clipboard-read"])
    page.goto(reviewing("--rgb=flight.mp4", "--telemetry=flight.csv")[1])
    press(page, frame=0)
    drag(page, "rgb", flight.box(0), flight.size)
    expect(page.locator("#activity")).to_have_text("saved")
    press(page, "g", *"0:02", "Enter", frame=20, state="tracking")
    press(page, "c")
    name, place, motion = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert name == "target 1 at 00:02.00" and flight.error(2, *map(float, place.split(","))) < 0.5
    assert float(re.fullmatch(r"within \d+ m · (.+) m/s towards \d+°", motion)[1]) == pytest.approx(SPEED, abs=0.5)

    press(page, "1", "Escape")
    expect(page.locator("#who")).to_contain_text("Select a target")
    page.locator("#plan canvas").click(position=page.evaluate(WESTERNMOST_YELLOW))
    expect(page.locator("#who")).to_have_text(re.compile(r"target 1 at 00:00\.[0-3]"))
    page.click("#export")
    page.click("[data-format=kml]")
    expect(page.locator("#notice")).to_contain_text("flight-tracks.kml")


def test_two_tabs_share_their_work_and_a_second_command_is_refused(scene, reviewing, page, tmp_path):
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene[:3]])
    url, other = reviewing("--rgb=rgb")[1], page.context.new_page()
    for count, (tab, box) in enumerate([(page, scene[0].box), (other, (20, 30, 30, 20))], 1):
        tab.goto(url)
        press(tab, frame=0)
        press(tab, "n")
        drag(tab, "rgb", box, (320, 240))
        press(tab, state=f"target {count}: drawn here")
    expect(page.locator("#rgb .box")).to_have_text(["1", "2"])
    press(page, "Delete")
    expect(other.locator("#rgb .box")).to_have_text(["2"])
    press(other, "Control+z")
    expect(page.locator(".track .select")).to_have_text(["1", "2"])
    assert "another run" in refusal("moetrack", "review", "--rgb=rgb", "--at=0", cwd=tmp_path)


def test_the_network_needs_a_token(scene, tmp_path):
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene[:2]])
    assert "needs a token" in refusal("moetrack", "review", "--rgb=rgb", "--at=0.0.0.0:0", cwd=tmp_path)
