"""`eval --protocol words`, with a detector that is told where the target is."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from moetrack import InputError
from moetrack.cli.find import FinderOptions
from moetrack.evaluation.datasets import open_dataset
from support.night import picture, walker
from support.scripted import sliding, write_frames, write_rows
from support.videos import write_folder

FRAMES, ENTERS = 8, 3


class Told:
    interval, fingerprint = 0, "told"

    def __init__(self, words):
        self.words = words

    def __call__(self, snapshot):
        return [walker(snapshot.index)] * (self.words == "a walker" and snapshot.index >= ENTERS)


@pytest.fixture
def evaluate(moetrack, monkeypatch):
    network = SimpleNamespace(description="a script", shortened=lambda words: " ".join(words.split()[:2]))
    monkeypatch.setattr(FinderOptions, "open_network", lambda *_: network)
    monkeypatch.setattr(FinderOptions, "finder", lambda _, words, network: Told(words))
    for name, words in {"seen": "a  walker at night\r\nsecond line", "unseen": "a deer"}.items():
        write_folder(Path("data", name, "tir"), [picture(walker(number)) for number in range(FRAMES)])
        write_rows(Path("data", name, "groundtruth.txt"), [walker(number) for number in range(FRAMES)])
        Path("data", name, "nlp.txt").write_text(words, encoding="utf-8-sig")
    return lambda *more: moetrack("eval", "data", "--protocol", "words", "--out", "run", "--threads", 1, *more)


def test_a_run_has_no_box_until_the_words_find_one(evaluate, moetrack):
    printed = evaluate("--json", "--html", "page.html", "--rules", "TNL2K")
    assert "reads only 'a walker'" in printed.err
    boxes = np.loadtxt("run/seen.txt", delimiter=",")
    assert not boxes[:ENTERS].any() and tuple(boxes[ENTERS]) == walker(ENTERS)
    for report in (printed.out, moetrack("score", "data", "run", "--json", "--rules", "TNL2K").out):
        scores = json.loads(report)["trackers"][0]["sequences"]
        assert (scores["seen"]["precision"], scores["unseen"]["precision"]) == (100 * (1 - ENTERS / FRAMES), 0)

    Path("data/unseen/nlp.txt").write_text("a fox")
    with pytest.raises(InputError, match="words for unseen"):
        evaluate()


def test_missing_words_are_refused_before_anything_runs(evaluate, moetrack):
    Path("data/unseen/nlp.txt").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        evaluate()
    Path("data/unseen/nlp.txt").unlink()
    with pytest.raises(InputError, match="no description"):
        evaluate()
    with pytest.raises(InputError, match="--protocol words"):
        moetrack("eval", "data", "--find-tiles", 2)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("benchmark", "recognised", "folder", "files"),
    [
        (None, "TNL2K", "a/imgs", {"a/groundtruth.txt": sliding(2), "a/language.txt": ["a cat"]}),
        (
            None,
            "LaSOT",
            "a/img",
            {"a/groundtruth.txt": sliding(2), "a/nlp.txt": ["a cat"]}
            | dict.fromkeys(["a/full_occlusion.txt", "a/out_of_view.txt"], ("0,0",)),
        ),
        (
            "OTB99-Lang",
            "OTB99-Lang",
            "OTB_videos/a/img",
            dict.fromkeys(["OTB_videos/a/groundtruth_rect.txt", "OTB_videos/b/groundtruth_rect.txt"], sliding(2))
            | {"OTB_query_test/a.txt": ["a cat"], "OTB_query_train/b.txt": ["a dog"]},
        ),
    ],
)
def test_each_benchmarks_words_are_found(tmp_path, benchmark, recognised, folder, files):
    write_frames(tmp_path / folder, 2)
    for name, rows in files.items():
        write_rows(tmp_path / name, rows)
    (sequence,) = open_dataset(tmp_path, benchmark).sequences
    assert (sequence.layout.name, sequence.description, len(sequence.rgb)) == (recognised, "a cat", 2)
