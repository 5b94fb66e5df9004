"""The programs besides moetrack that the manual calls. None is run, but what they name of ours must exist."""

import re
from importlib.metadata import metadata
from pathlib import Path

from support.shared import CHECKOUT

SYSTEM = {".", "apt", "cd", "export", "git", "journalctl", "python3", "ssh", "sudoedit", "systemctl", "useradd"}
SYSTEM |= {"jetson_clocks", "nvpmodel"}


def check_make(arguments):
    makefile = (CHECKOUT / "Makefile").read_text()
    for word in arguments:
        variable, is_setting, _ = word.partition("=")
        assert (f"$({variable})" if is_setting else f"\n{word}:") in makefile, f"the Makefile has no {word}"


def check_pip(arguments):
    named = {extra for extras in re.findall(r"\[(.*?)\]", " ".join(arguments)) for extra in extras.split(",")}
    assert named <= set(metadata("moetrack").get_all("Provides-Extra"))


def check_install(arguments):
    assert (CHECKOUT / arguments[-2]).is_file()


def check_tensorboard(arguments):
    assert any(Path(arguments[arguments.index("--logdir") + 1]).glob("*tfevents*"))


CHECKS = {"make": check_make, "pip": check_pip, "install": check_install, "tensorboard": check_tensorboard}


def check(words):
    program, *arguments = words[1:] if words[0] == "sudo" else words
    assert program in SYSTEM | CHECKS.keys(), f"add {program} to tests/docs/other_programs.py"
    if program in CHECKS:
        CHECKS[program](arguments)
