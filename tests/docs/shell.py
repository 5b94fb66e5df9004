"""Splits a shell block into commands, parses moetrack's with its real command line, and says which cannot run here."""

import importlib
import inspect
import re
import shlex
from dataclasses import dataclass, replace
from string import Template

import typer

from moetrack.cli.main import app, trt_build_app

LAUNCHED = re.compile(r"(?:sudo(?: -H)?(?: -u \w+)?|(?:accelerate|torchrun) .*?) (\S*(?:moetrack |trt-build).*)")
PLAIN_WORD = re.compile(r"(?!/|.*\.\.)[\w./,=+-]+")
"""Not an address, a device, a pipeline, a pattern, a variable or a path that leaves the test's folder."""


def commands(block):
    """Lists of words, with the block's own variables filled in and its [OPTIONAL ...] parts left out."""
    variables = {}
    text = re.sub(r"\$\([^)]*\)", "SUBSTITUTED", block.replace("\\\n", " "))
    for line in re.sub(r" \[[A-Z][A-Z .]*\]", "", text).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;")
        lexer.whitespace_split, words = True, []
        for word in [*lexer, ";"]:
            if word in ("&&", "||", "|", ";", "&"):
                if words:
                    yield words
                words = []
            elif not words and (assignment := re.fullmatch(r"(\w+)=(.*)", word)):
                variables[assignment[1]] = assignment[2]
            else:
                words.append(Template(word).safe_substitute(variables))


@dataclass(frozen=True)
class Call:
    """One use of moetrack's command line."""

    name: str
    """Such as "track", "trt-build" or "moetrack.benchmarks.fps"."""
    command: object
    arguments: list[str]
    as_written: bool = True
    """False under a launcher, and for options that are shown without their command."""

    def parse(self):
        context = self.command.make_context(self.name, list(self.arguments))
        assert not context.args, f"{self.name} does not take {context.args}"
        return context.params

    def why_not_run(self):
        given = self.parse()
        reasons = {
            "is not a whole command, or needs a launcher": not self.as_written,
            "names an address, a camera or a place elsewhere": not all(map(PLAIN_WORD.fullmatch, self.arguments)),
            "waits for an operator": any(given.get(name) for name in ("preview", "preview_at", "mavlink")),
            "needs an operator's tracks": self.name == "review",
            "needs a GPU": given.get("device", "auto") not in ("auto", "cpu"),
            "is a whole benchmark, or a server": self.name.startswith("moetrack."),
            "needs a ViT-B checkpoint": any(word.endswith(".pth.tar") for word in self.arguments),
            "needs the built-in model's data": given.get("recipe", "").startswith("builtin"),
            "runs the teacher, which tests/labelling does once": self.name == "label",
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


def subcommands():
    return typer.main.get_command(app).commands


def call_of(words):
    """None if the command is another program's."""
    program, *arguments = words
    program = program.rpartition("/")[2]
    if words[0].startswith("--"):
        return Call("track", subcommands()["track"], words, as_written=False)
    if program == "moetrack" and arguments:
        assert arguments[0] in subcommands(), f"moetrack has no command {arguments[0]}"
        return Call(arguments[0], subcommands()[arguments[0]], arguments[1:])
    if program == "trt-build":
        return Call(program, typer.main.get_command(trt_build_app), arguments)
    if program.startswith("python") and " ".join(arguments).startswith("-m moetrack."):
        return Call(arguments[1], module_command(arguments[1]), arguments[2:])
    if launched := LAUNCHED.fullmatch(shlex.join(words)):
        return replace(call_of(shlex.split(launched[1])), as_written=False)
    return None


def module_command(name):
    """What `python -m name` hands to Typer, found without running it."""
    module = importlib.import_module(name)
    function = re.search(r"(?:typer\.run|app\.command\(\))\((\w+)\)", inspect.getsource(module))
    assert function, f"{name} has no Typer command"
    alone = typer.Typer(add_completion=False)
    alone.command()(getattr(module, function[1]))
    return typer.main.get_command(alone)
