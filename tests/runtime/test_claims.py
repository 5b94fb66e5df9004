"""Which files a command may replace, and what two runs or a killed one do to them."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from moetrack import InputError
from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import claimed
from moetrack.runtime.locks import exclusive


@pytest.fixture(params=["with attributes", "FAT"])
def boxes(request, tmp_path, monkeypatch):
    if request.param == "FAT":
        for call in ("setxattr", "getxattr"):
            monkeypatch.setattr(os, call, mock.Mock(side_effect=OSError(errno.ENOTSUP, "not supported")))
    return tmp_path / f"{'b' * 250}.txt"


def write(path, text, command="track", **options):
    with claimed([path], command, **options), staged(path) as draft:
        draft.write_text(text)


def killed_in(block, folder):
    script = f"""
import os, pathlib
from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import claimed
path = pathlib.Path("output")
{block}
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=folder, check=False).returncode == -9
    return folder / "output"


def test_a_command_replaces_only_its_own_untouched_results(boxes):
    boxes.touch()  # As mktemp leaves it.
    write(boxes, "first")
    write(boxes, "second")
    with pytest.raises(InputError, match="not known as a result of this command"):
        write(boxes, "third", "align")

    boxes.write_text("edited")
    os.utime(boxes, (1e9, 1e9))
    with pytest.raises(InputError, match="changed since"):
        write(boxes, "third")
    assert boxes.read_text() == "edited"
    write(boxes, "third", overwrite=True)
    write(boxes, "fourth")
    assert boxes.read_text() == "fourth"


def test_a_run_that_wrote_nothing_does_not_adopt_the_file(boxes):
    boxes.write_text("labels")
    with claimed([boxes], "track", overwrite=True):
        pass
    with pytest.raises(InputError, match="--overwrite"):
        write(boxes, "results")


def test_a_flight_is_never_taken_for_a_result(boxes):
    write(boxes, "flight", None)
    for command in (None, "track"):
        with pytest.raises(InputError, match="--overwrite"):
            write(boxes, "results", command)


def test_a_second_run_is_refused_under_any_name_and_nothing_is_left(tmp_path):
    path, link = tmp_path / "new/folder/boxes.txt", tmp_path / "link"
    link.symlink_to(path)
    with exclusive(path), pytest.raises(InputError, match="another run is writing"):
        write(link, "results", overwrite=True)
    assert list(tmp_path.iterdir()) == [link]


def test_a_killed_runs_results_are_its_own_until_they_are_edited(tmp_path):
    block = """with claimed([path], "track") as claim, path.open("wb", 0) as file:
    claim.checkpoint()
    file.write(b"rows")"""
    write(killed_in(block, tmp_path), "again")
    assert list(tmp_path.iterdir()) == [tmp_path / "output"]

    path = killed_in(block, tmp_path)
    os.utime(path, (path.stat().st_mtime + 60,) * 2)
    with pytest.raises(InputError, match="changed since"):
        write(path, "again")


def test_a_worker_that_outlives_its_run_holds_no_lock(tmp_path):
    script = """
import os, pathlib, sys
from moetrack.runtime.locks import exclusive
with exclusive(pathlib.Path("output")):
    if not os.fork():
        print(flush=True)
        sys.stdin.read()
    os._exit(0)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as run:
        assert (run.stdout.readline(), run.wait()) == (b"\n", 0)
        write(tmp_path / "output", "again")
    assert (tmp_path / "output").read_text() == "again"


def test_a_killed_runs_draft_is_removed_and_a_living_ones_is_not(tmp_path):
    killed_in("with staged(path) as draft:\n    draft.mkdir()", tmp_path)
    with staged(tmp_path / "slow") as slow:
        slow.touch()
        with staged(tmp_path / "quick") as quick:
            quick.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["quick", "slow"]


def test_a_folder_comes_back_if_the_run_that_was_replacing_it_is_killed(tmp_path):
    (tmp_path / "output").mkdir()
    (tmp_path / "output/weights").write_text("earlier")
    block = """pathlib.Path.replace = lambda *paths: os.kill(os.getpid(), 9)
with staged(path) as draft:
    draft.mkdir()
if False:"""
    path = killed_in(block, tmp_path)
    assert not path.exists()
    with staged(tmp_path / "other") as draft:
        draft.touch()
    assert Path(path, "weights").read_text() == "earlier"
