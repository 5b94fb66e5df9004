import base64
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest

from moetrack.evaluation.report.timelines import timeline
from moetrack.runtime.errors import InputError
from support.scripted import compared, write_rows, write_sequence
from support.videos import write_folder

BOX, HALF, FAR, NONE = (10, 10, 10, 20), (10, 10, 10, 10), (60, 10, 10, 20), (0, 0, 0, 0)
AWKWARD = ['<img src=x onerror="go()">', "[bold red]$\\x$ {{7}} :smile: 夜", "<script>go()"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def jpegs(self):
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        encoded = [base64.b64decode(source.split(",")[1]) for source in sources if "image/jpeg" in source]
        return [cv2.imdecode(np.frombuffer(one, np.uint8), cv2.IMREAD_COLOR) for one in encoded]


def test_names_stay_text_and_the_page_needs_nothing_else(moetrack):
    sequence, tracker, attribute = AWKWARD
    write_sequence(Path("data", sequence), [BOX, FAR])
    write_rows(Path(tracker, f"{sequence}.txt"), [BOX, BOX])
    write_rows(Path("data/attributes.csv"), [f"sequence,{attribute}", f"{sequence},1"])
    printed = moetrack("score", "data", tracker, "--html", "page.html").out
    assert tracker in printed
    assert attribute in printed
    page = Page("page.html")
    assert all(name in page.text for name in AWKWARD)
    assert not any(tag in ("script", "link") or "onerror" in attributes for tag, attributes in page.tags)
    links = [attributes[key] for _, attributes in page.tags for key in ("src", "href") if key in attributes]
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)


def test_a_name_cannot_steer_the_terminal(moetrack):
    write_rows(Path("truth.txt"), [BOX, BOX])
    write_rows(Path("a\x1b[2J.txt"), [BOX])
    printed = moetrack("score", "truth.txt", "a\x1b[2J.txt")
    assert "\x1b" not in printed.out + printed.err
    assert "a\\x1b[2J" in printed.out


def test_a_narrow_terminal_cuts_no_figure_short(moetrack, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    files = [write_rows(Path(f"tracker number {number}.txt"), [BOX]) for number in range(6)]
    assert moetrack("score", *files[:1], *files).out.count("95.24") == 6


def test_the_worst_sequence_comes_first_with_the_frame_of_its_failure(moetrack):
    """Each visible frame is a flat grey of 20 times its number, and the thermal ones have 16 bits."""
    for name, truth in {"fine": [BOX] * 6, "bad": [BOX, FAR, BOX, FAR, FAR, FAR], "fair": [BOX] * 5 + [FAR]}.items():
        write_folder(Path("data", name, "rgb"), [np.full((64, 96, 3), 20 * frame, np.uint8) for frame in range(6)])
        write_folder(Path("data", name, "tir"), [np.arange(64 * 96, dtype=np.uint16).reshape(64, 96)] * 6)
        write_rows(Path("data", name, "groundtruth.txt"), truth)
        write_rows(Path("results", f"{name}.txt"), [BOX] * 6)
    moetrack("score", "data", "results", "--html", "page.html")
    page = Page("page.html")
    text = " ".join(page.text.split())
    assert text.index("badSuccess (SR) 31.7. Frame 6, in a failure of 3 frames") < text.index("fairSuccess (SR) 79.4")
    worst, _ = page.jpegs()
    assert abs(int(worst[200, 220, 0]) - 100) <= 2
    assert 150 < worst[200, 660, 0] < 240


def test_a_page_replaces_only_a_page(moetrack):
    truth, mine = write_rows(Path("truth.txt"), [BOX]), write_rows(Path("mine.html"), ["<p>mine"])
    for _ in range(2):
        moetrack("score", truth, truth, "--html", "new/page.html")
    for taken, reason in ((truth, "damage an input"), (mine, "--overwrite"), ("new", "is a folder")):
        with pytest.raises(InputError, match=reason):
            moetrack("score", truth, truth, "--html", taken)
    assert mine.read_text() == "<p>mine\n"
    moetrack("score", truth, truth, "--html", mine, "--overwrite")
    assert "Success" in Page(mine).text


def test_a_timeline_by_hand(tmp_path):
    comparison = compared(
        tmp_path, [BOX, BOX, NONE, BOX], [BOX, HALF, BOX, BOX], given=(0, 3), experts=np.array([-1, 1, 1, -1])
    )
    line = timeline(comparison.runs[0])
    assert line.overlap == "M0 100V0h1V50h1V100h1V0h1V100z"
    assert (line.absent, line.restarts) == ("M2 0h1v100H2z", "M3 0h1v100H3z")
    assert line.experts == {"rgb": "", "tir": "M1 108h2v22H1z", "fused": ""}
