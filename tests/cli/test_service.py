"""The systemd unit, read by systemd, and its command line, read by moetrack."""

import re
import shlex
import shutil
import subprocess

import pytest
import typer

from moetrack.cli.main import app
from support.commands import command_path
from support.shared import CHECKOUT

UNIT = (CHECKOUT / "deploy/moetrack.service").read_text()
SETTINGS = dict(line.split("=", 1) for line in shlex.split((CHECKOUT / "deploy/moetrack.env").read_text(), True))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs Debian's systemd")
def test_systemd_has_no_complaint(tmp_path):
    unit = tmp_path / "moetrack.service"
    unit.write_text(UNIT.replace("/opt/moetrack/.venv/bin/moetrack", str(command_path("moetrack"))))
    process = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False)
    assert process.returncode == 0 and "moetrack.service" not in process.stderr, process.stderr


def test_the_command_line_gives_both_cameras_both_stations_and_no_box(monkeypatch):
    """It is parsed and not run, since the addresses are a drone's."""
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    line = re.sub(r"\$\{?(\w+)\}?", lambda name: SETTINGS[name[1]], re.search("^ExecStart=(.*)", UNIT, re.M)[1])
    _, command, *arguments = line.split()
    given = typer.main.get_command(app).commands[command].make_context(command, arguments).params
    assert (given["rgb"], given["tir"]) == (SETTINGS["MOETRACK_RGB"], SETTINGS["MOETRACK_TIR"])
    assert (given["preview"], given["mavlink"], given["box"]) == (True, SETTINGS["MOETRACK_MAVLINK"], None)
