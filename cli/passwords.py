"""Keeps a camera's address, which may hold a password, out of every message and file name."""

import os
import re
from collections.abc import Sequence

import typer

from moetrack.runtime.errors import InputError

_ADDRESS = re.compile(r"\b(rtsps?:/|gst:)|://.*[@?=]|^[\w.-]+:[^/]*@[\w.-]+[:/]", re.IGNORECASE)
_SOURCE_OPTIONS = ("--rgb", "--tir")


def refuse_misplaced_addresses(commands: typer.Typer, words: Sequence[str]) -> None:
    """Only --rgb and --tir guard what they are given. The parser and all other options repeat it in their errors."""
    for previous, word in zip(("", *words), words, strict=False):
        option, value = word.split("=", 1) if re.match(r"--[\w-]+=", word) else (previous, word)
        if not _ADDRESS.search(value) or os.path.lexists(value):
            continue
        if option == "--preview-token" or (option in _SOURCE_OPTIONS and _takes_sources(commands, words[0])):
            continue
        place = f"after {option}" if re.fullmatch(r"--[a-z-]+", option) else "with no option"
        raise InputError(
            f"a camera's address was given {place}, and is not shown in case it holds a password; "
            "give it, in quotes, to --rgb or --tir of a command that reads cameras"
        )


def _takes_sources(commands: typer.Typer, name: str) -> bool:
    command = getattr(typer.main.get_command(commands), "commands", {}).get(name)
    return command is not None and any(parameter.name == "rgb" for parameter in command.params)
