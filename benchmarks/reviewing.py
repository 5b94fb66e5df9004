"""Seeking and memory in `moetrack review`, on 4K video: python -m moetrack.benchmarks.reviewing --help."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import av
import cv2
import numpy as np
import typer
from websockets.sync.client import connect
from websockets.typing import Origin

from moetrack.runtime.outputs.step import Target
from moetrack.runtime.result import Result
from moetrack.runtime.review.project import Project, open_project
from moetrack.runtime.review.setup import Setup
from moetrack.runtime.review.store import Row

SIZE, FPS, BIT_RATE, PLACES = (3840, 2160), 30, 100_000_000, 10


def measure(minutes: Annotated[int, typer.Option(min=2, help="The long recording's length.")] = 60) -> None:
    """For one minute and for a long recording, prints how long each kind of request takes, and the peak memory."""
    with tempfile.TemporaryDirectory() as name:
        _encode_two_seconds(sample := Path(name, "sample.mp4"))
        for length in (1, minutes):
            video, review = Path(name, f"{length}.mp4"), Path(name, f"{length}.review")
            places = np.linspace(1, 60 * length - 1, PLACES).astype(int).tolist()
            _write_recording(video, sample, 60 * length, places)
            with open_project(review, Setup({"rgb": video})) as project:
                _write_track(project)
            print(f"{length} min of 4K:")
            began = time.perf_counter()
            with _reviewing(review) as (url, process):
                print(f"  starting the command: {time.perf_counter() - began:.1f} s")
                _time_requests(url, process, project.length, [FPS * second + FPS - 1 for second in places])
                peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]
                print(f"  peak memory: {int(peak) >> 10} MB")


@contextmanager
def _reviewing(review: Path) -> Iterator[tuple[str, int]]:
    """The command's address and process id. In a process of its own, its memory is not mixed with the encoder's."""
    program = [sys.executable, "-c", "from moetrack.cli.main import main; main()"]
    command = [*program, "review", str(review), "--at=0", "--token=", "--device=cpu", "--decoder=cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            for line in process.stderr:
                if url := re.search(r"http://\S+/", line):
                    yield url[0], process.pid
                    return
            raise RuntimeError(f"{command} ended without serving its page")
        finally:
            process.terminate()


def _time_requests(url: str, process: int, length: int, frames: list[int]) -> None:
    """`frames` are each the last before a key frame, which is the slowest to reach."""
    times: dict[str, list[tuple[float, float]]] = {}
    show = {"do": "show", "sides": {"rgb": 1280}}
    with connect(f"ws{url[4:]}socket", origin=Origin(url[:-1]), max_size=None, proxy=None) as page:
        for number, frame in enumerate(frames):
            requests = {
                "click in the timeline": show | {"frame": frames[number - 3], "slack": 6 * FPS},
                "jump, to the key frame": show | {"frame": frame, "may_preview": True},
                "jump, from there to the exact frame": show | {"frame": frame},
                "step back": show | {"frame": frame - 1},
                "timeline": {"do": "status", "start": number, "stop": length, "width": 600},
                "next doubt": {"do": "doubt", "frame": frame, "direction": 1, "track": None},
            }
            for kind, request in requests.items():
                began, cpu = time.perf_counter(), _cpu_seconds(process)
                page.send(json.dumps(request))
                answer = json.loads(page.recv())
                times.setdefault(kind, []).append((time.perf_counter() - began, _cpu_seconds(process) - cpu))
                if "refusal" in answer or ("exact" in kind and answer["step"]["frame"] != frame):
                    raise RuntimeError(answer.get("refusal", f"frame {frame} was not reached"))
    times["jump, in all"] = np.sum([taken for kind, taken in times.items() if "jump" in kind], axis=0).tolist()
    for kind, taken in times.items():
        wall, work = 1000 * np.transpose(taken)
        print(f"  {kind}: median {np.median(wall):.0f} ms, longest {wall.max():.0f} ms, CPU {np.median(work):.0f} ms")


def _cpu_seconds(process: int) -> float:
    """Over all its threads."""
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _encode_two_seconds(path: Path) -> None:
    """H.264 with a key frame each second. The first second has detail and grain, and the other is black."""
    random, (width, height) = np.random.default_rng(0), SIZE
    ground = cv2.resize(random.integers(0, 256, (height // 8, width // 8), np.uint8), (width + 4 * FPS, height))
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    with av.open(str(path), "w") as container:
        options = {"preset": "superfast", "g": str(FPS), "bf": "0", "sc_threshold": "0", "b": str(BIT_RATE)}
        stream = container.add_stream("libx264", FPS, options | {"maxrate": str(BIT_RATE), "bufsize": str(BIT_RATE)})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for index in range(2 * FPS):
            grain = random.integers(0, 12, (height, width), np.uint8) if index < FPS else None
            planes[:height] = 0 if grain is None else ground[:, 4 * index : 4 * index + width] // 2 + 60 + grain
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.copy(), "yuv420p")))
        container.mux(stream.encode(None))
    print(f"each second that is visited holds {8 * path.stat().st_size / 1e6:.0f} Mbit")


def _write_recording(path: Path, sample: Path, seconds: int, places: list[int]) -> None:
    """Repeats the sample's packets. To spare the disk, only the seconds that are visited have any detail."""
    with av.open(str(sample)) as source, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        packets = list(source.demux())
        for index in range(seconds * FPS):
            original = packets[index % FPS + (0 if index // FPS in places else FPS)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, FPS), original.is_keyframe
            packet.pts, packet.dts, packet.duration = index, index, 1
            container.mux(packet)


def _write_track(project: Project) -> None:
    """Over the whole recording, with a second of doubt in every ten."""
    with project.store.editing("new target", 1, 0, "made up") as edit:
        project.store.set_label(1, "car", edit)
        for frame in range(project.length):
            result = Result((9, 9, 50, 50), 0.5, "rgb", {"rgb": 0.5}, "tracking" if frame // FPS % 10 else "coasting")
            project.store.put(Row(1, frame, frame / FPS, Target.of(result)), edit)


if __name__ == "__main__":
    typer.run(measure)
