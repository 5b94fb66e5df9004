"""A detector's candidates on both pages, in Chromium."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from moetrack import InputError, MultiTracker
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.warm_spots import WarmSpots
from moetrack.runtime.geometry import centre_of
from moetrack.runtime.review.editor import Editor
from moetrack.runtime.review.project import open_project
from moetrack.runtime.review.setup import Setup
from moetrack.runtime.station.review import serve_review
from moetrack.runtime.station.review_candidates import Detectors
from support.videos import write_folder

SPOTS = [(60, 60), (160, 120), (250, 180)]
WORDS = "<b>vélo</b>"


@pytest.fixture
def night(tmp_path):
    picture = np.random.default_rng(0).integers(40, 50, (240, 320), np.uint8)
    for spot in SPOTS:
        cv2.circle(picture, spot, 7, 230, cv2.FILLED)
    return write_folder(tmp_path / "tir", [picture] * 3)


class Described:
    """One match, and one weak guess."""

    def __init__(self, words):
        if words != WORDS:
            raise InputError("those are not words")

    def candidates(self, snapshot):
        return Detections([(10, 150, 30, 30), (240, 170, 20, 20)], [0.4, 0.03], [WORDS] * 2)

    def matches(self, candidates):
        return candidates[:1]


def open_detector(words):
    return WarmSpots() if words is None else Described(words)


def click(page, box):
    place = box.bounding_box()
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)


def test_the_review_offers_matches_and_guesses_and_starts_one_or_all(night, page, tmp_path):
    def open_tracker():
        return MultiTracker(device="cpu", threads=1)

    with (
        open_project(tmp_path / "night.review", Setup({"tir": night})) as project,
        open_tracker() as checker,
        closing(Editor(project, checker, open_tracker)) as editor,
        serve_review(editor, range(3), "0", None, Detectors(open_detector, words="?")) as url,
    ):
        page.goto(url)
        offered = page.locator('.box[data-target^="-"]')
        expect(page.locator("#notice")).to_contain_text("those are not words")
        expect(page.locator("#warm")).to_be_enabled()
        page.keyboard.type(f"/{WORDS}")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text(f"“{WORDS}” on frame 0: 1")
        expect(offered).to_have_text(["0.40", "0.03?"])
        expect(page.locator("#all")).to_have_text("Track it")
        click(page, offered.last)
        expect(page.locator("#state")).to_have_text(f"target 1 ({WORDS}): drawn here")
        expect(offered).to_have_count(1)

        page.click("#warm")
        page.get_by_text("Track all 2").click()  # The third spot is target 1.
        expect(page.locator(".track")).to_have_count(3)
        expect(offered).to_have_count(0)
        assert project.store.labels() == {1: WORDS, 2: "warm spot", 3: "warm spot"}
        centres = sorted(centre_of(target.box) for target in project.store.at(0).values())
        np.testing.assert_allclose(centres, SPOTS, atol=1)
        page.keyboard.press("Control+z")
        expect(page.locator(".track")).to_have_count(1)


def test_the_review_offers_a_files_detections_and_warm_spots_on_each_frame(night, reviewing, page, tmp_path):
    (tmp_path / "det.txt").write_text("1,-1,50,50,20,20,0.9\n2,-1,150,110,20,20,0.6\n2,-1,240,170,20,20,0.7\n")
    page.goto(reviewing("--tir=tir", "--detections=det.txt")[1])
    offered = page.locator('.box[data-target^="-"]')
    expect(offered).to_have_text(["0.90"])
    page.click("#warm")
    expect(offered).to_have_count(3)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#figures")).to_have_text("frame 1")
    expect(offered).to_have_count(3)
    page.click("#clear")
    expect(offered).to_have_text(["0.70", "0.60"])
    click(page, offered.last)
    expect(offered).to_have_text(["0.70"])
    with closing(sqlite3.connect(tmp_path / "tir.review")) as saved:
        assert saved.execute("SELECT frame, x, y, w, h FROM boxes WHERE is_given").fetchall() == [(1, 150, 110, 20, 20)]


def test_the_preview_starts_all_the_warm_spots_on_the_waiting_frame(night, tracking, page):
    run = tracking("--tir=tir", "--preview-at=0", "--threads=1")
    page.goto(run.until_printed(r"http://127\.0\.0\.1:\d+/")[0])
    page.click("#warm")
    expect(page.locator("#clear")).to_be_visible()
    page.reload()
    expect(page.locator("#clear")).to_be_visible()
    page.get_by_text("Track all 3").click()
    run.until(lambda: run.process.poll() == 0)
    first = run.entries()[0]
    assert first["frame"] == 0 and [target["label"] for target in first["targets"]] == ["warm spot"] * 3
    np.testing.assert_allclose(sorted(centre_of(target["box"]) for target in first["targets"]), SPOTS, atol=1)
