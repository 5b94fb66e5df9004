"""Runs the installed commands as a user would."""

import subprocess
import sys
from pathlib import Path


def command_path(name):
    return Path(sys.executable).parent / name


def run(name, *arguments, **options):
    command = [command_path(name), *arguments]
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False, **options)


def succeed(name, *arguments, **options):
    process = run(name, *arguments, **options)
    assert process.returncode == 0, process.stderr
    return process


def refusal(name, *arguments, **options):
    """The one line with which the command fails."""
    process = run(name, *arguments, **options)
    assert process.returncode != 0, process.stdout
    assert "Traceback" not in process.stderr, process.stderr
    last = process.stderr.splitlines()[-1]
    assert last.startswith("error: "), process.stderr
    return last
