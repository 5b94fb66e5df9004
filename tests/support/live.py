"""A running `moetrack track`, and the RTSP cameras that it watches."""

import json
import re
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

from support.commands import command_path

SYSTEM_PYTHON = "/usr/bin/python3"
PASSWORD = "hunter2@Zebra"
PATIENCE = 90
"""Seconds after which a condition is taken never to come. No test waits this long unless it fails."""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return outcome


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


class RtspCamera:
    def __init__(self, video):
        self._video, self._port = video, 0
        self.start()
        self.url = f"rtsp://pilot:{quote(PASSWORD)}@127.0.0.1:{self._port}/camera"

    def start(self):
        script = Path(__file__).parents[1] / "live/rtsp_server.py"
        command = [SYSTEM_PYTHON, script, self._video, str(self._port), "pilot", PASSWORD]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self._port = int(self.process.stdout.readline())

    def kill(self):
        with self.process:
            self.process.kill()


class Command:
    """A `moetrack` command that runs on while the test goes on."""

    def __init__(self, folder, *arguments, **options):
        self._printed = folder / "printed.txt"
        command = [command_path("moetrack"), *arguments]
        with self._printed.open("w") as printed:
            self.process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=printed, **options)

    def printed(self):
        return self._printed.read_text()

    def until(self, condition):
        def holds():
            has_ended = self.process.poll() is not None
            outcome = condition()
            assert outcome or not has_ended, self.printed()
            return outcome

        return until(holds)

    def until_printed(self, pattern):
        return self.until(lambda: re.search(pattern, self.printed()))

    def terminate(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Tracking(Command):
    def __init__(self, folder, *arguments, **options):
        self.log = folder / "log.jsonl"
        super().__init__(folder, "track", "--device=cpu", f"--log={self.log}", *arguments, **options)

    def entries(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]] if self.log.exists() else []

    def next_entry(self, condition=lambda entry: True):
        """The first from now on that meets the condition."""
        seen = len(self.entries())
        return self.until(lambda: next(filter(condition, self.entries()[seen:]), None))
