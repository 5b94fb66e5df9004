"""Follows each page of the manual from top to bottom, in a folder that holds the files which it names.

sh        moetrack's commands are parsed, and run unless `Call.why_not_run` objects; for the rest see other_programs.py
python    run, unless it needs a GPU or names an address: then its imports and its calls on a tracker must exist
others    read by the code whose input they show; see `LISTINGS`

A block or a program that none of these covers fails its page.
"""

import ast
import configparser
import importlib.util
import os
import re
import shlex
from pathlib import Path

import pytest
import typer

from docs import other_programs, pages, shell, stock
from moetrack import Tracker
from moetrack.calibration.alignment.points import align_points
from moetrack.evaluation.attributes import read_attributes
from moetrack.evaluation.box_files import read_boxes
from moetrack.evaluation.layouts import OWN
from support.shared import CHECKOUT

EACH_PAGE = pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
OUTPUTS = ("out", "video", "log", "html")


@pytest.fixture
def run_command(tiny_weights, tiny_folder):
    def shortening(call, given):
        """Options that go before the page's own, which win."""
        if given.get("calibration_data"):
            return ["--budget", 100]  # a few frames cannot tell what INT8 costs
        return {
            "demo": ["--frames", 10],
            "bench": ["--frames", 2, "--size", "160x120"],
            "train": ["--from", tiny_weights, "--steps", 2, "--batch", 2, "--workers", 0],
        }.get(call.name, [])

    def run(call):
        given = call.parse()
        outputs = [Path(given[name]) for name in OUTPUTS if given.get(name)]
        if call.name == "align":
            stock.write_unaligned_cameras()
        for word in call.arguments:
            if Path(word) not in outputs:
                stock.stock(word, tiny_weights, tiny_folder)
        status = call.command.main([*map(str, shortening(call, given)), *call.arguments], standalone_mode=False)
        assert not status
        assert [path for path in outputs if not path.exists()] == []

    return run


def follow_shell(text, run_command):
    for words in shell.commands(text):
        if not (call := shell.call_of(words)):
            other_programs.check(words)
        elif reason := call.why_not_run():
            print(f"only parsed, because it {reason}: {shlex.join(words)}")
        elif call.name == "trt-build" and not importlib.util.find_spec("tensorrt_rtx"):
            print(f"only parsed, because TensorRT-RTX is not installed: {shlex.join(words)}")
        else:
            print(f"running: {shlex.join(words)}")
            run_command(call)


def follow_python(text, names):
    if not re.search(r"""["'](cuda|/dev/|gst:|udp|tcp)|://""", text):
        exec(text, names)
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), {})
        elif isinstance(node, ast.Call) and (method := re.fullmatch(r"tracker\.(\w+)", ast.unparse(node.func))):
            assert hasattr(Tracker, method[1])


def read_points(file):
    assert align_points(file, (1920, 1080), (640, 512)).alignment.zoom > 0


def read_box_file(file):
    assert read_boxes(file).shape == (len(file.read_text().splitlines()), 4)


def read_attribute_table(file):
    names = [row.split(",")[0] for row in file.read_text().splitlines()[1:]]
    assert set().union(*read_attributes(file, names).values()) == set(names)


def read_layout(file):
    truth, rgb, tir = re.findall(r"^ {4}([\w.]+)", file.read_text(), re.MULTILINE)
    assert truth in OWN.truth and Path(rgb).stem in OWN.rgb and Path(tir).stem in OWN.tir


def read_trackers_ini(file):
    settings = configparser.ConfigParser()
    settings.read(file)
    shell.call_of(shlex.split(settings["moetrack"]["command"])).parse()


def read_citation(file):
    entry, citation = " ".join(file.read_text().split()), (CHECKOUT / "CITATION.cff").read_text()
    authors = re.findall(r"family-names: (.*)\s+given-names: (.*)", citation)
    assert " and ".join(f"{family}, {given}" for family, given in authors) in entry
    assert re.search(r"arxiv\.org/abs/([\d.]+)", citation)[1] in entry


def check_diagram(file):
    """It has nothing to run, but the files that it names must exist."""
    assert [path for path in re.findall(r"\w+/[\w/.]*", file.read_text()) if not (CHECKOUT / path).exists()] == []


def check_drawing(file):
    """Mermaid draws it, so there is nothing to run. It must have an arrow to draw."""
    assert "-->" in file.read_text()


LISTINGS = {
    r"text rgb_x,": read_points,
    r"text [\d.]+,": read_box_file,
    r"text sequence,": read_attribute_table,
    r"text flights/": read_layout,
    r"text \w+ +-> ": check_diagram,
    r"mermaid (stateDiagram|flowchart)": check_drawing,
    r"ini \[moetrack\]": read_trackers_ini,
    r"bibtex @": read_citation,
}
"""By a block's language and how it begins."""


def follow_listing(block):
    readers = [read for start, read in LISTINGS.items() if re.match(start, f"{block.language or 'text'} {block.text}")]
    assert readers, f"nothing checks the block at {block.place}; mark it sh or python, or add it to LISTINGS"
    Path("listing.csv").write_text(block.text)
    readers[0](Path("listing.csv"))


@EACH_PAGE
def test_the_blocks_work(page, run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in [name for name in os.environ if name.startswith("MOETRACK_")]:  # some name cameras
        monkeypatch.delenv(variable)
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "cache"))
    first = stock.scene()[0]
    names = {"rgb": first.rgb, "tir": first.tir, **dict(zip("xywh", first.box, strict=True))}
    for block in pages.blocks(page):
        if block.language == "sh":
            follow_shell(block.text, run_command)
        elif block.language == "python":
            follow_python(block.text, names)
        else:
            follow_listing(block)


@EACH_PAGE
def test_commands_and_options_within_sentences_exist(page):
    spans = pages.code_spans(page)
    commands = [*shell.subcommands().values(), shell.call_of(["trt-build"]).command]
    for span in spans:
        if re.match(r"moetrack \w|trt-build|python3? -m moetrack\.", span):
            call = shell.call_of(next(shell.commands(span)))
            commands.append(call.command)
            try:
                call.parse()
            except typer.BadParameter as error:  # A sentence may leave out what a command requires.
                assert type(error).__name__ == "MissingParameter", f"{span}: {error}"
        elif span.startswith(("make ", "pip ")):
            other_programs.check(shlex.split(span))
    commands += map(shell.module_command, re.findall(r"-m (moetrack\.[\w.]+\w)", page.read_text()))
    known = {name for command in commands for one in command.params for name in one.opts + one.secondary_opts}
    named = {option for span in spans if span.startswith("--") for option in re.findall(r"--[\w-]+", span)}
    assert named <= known | {"--help"}


@pytest.mark.parametrize(
    "line",
    [
        "moetrack track --rgb rtsp://camera/main --box 1,1,9,9",
        "moetrack track --tir /dev/video0 --box 1,1,9,9",
        "RGB='gst:videotestsrc'\nmoetrack align --rgb \"$RGB\" --tir thermal.mp4",
        "moetrack track --rgb visible.mp4 --mavlink udpout:ground:14550",
        "moetrack track --rgb visible.mp4 --preview-at 8765",
        "moetrack train my-sequences --recipe builtin --out run",
        "sudo -u moetrack trt-build",
    ],
)
def test_a_command_that_would_reach_outside_is_only_parsed(line):
    (words,) = shell.commands(line)
    assert shell.call_of(words).why_not_run()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("moetrack track --rgb rtsp://camera/main --previews", "--previews"),
        ("accelerate launch --no_python moetrack train --output run", "--output"),
        ("python -m moetrack.benchmarks.fps --thread 1", "--thread"),
        ("make demos", "no demos"),
        ("make demo && unheard-of", "other_programs.py"),
    ],
)
def test_a_stale_command_fails_even_if_it_is_not_run(line, complaint):
    with pytest.raises(Exception, match=complaint):
        follow_shell(line, run_command=None)
