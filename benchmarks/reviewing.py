"""How quickly the review page is answered in a long 4K recording: python -m moetrack.benchmarks.reviewing --help."""

import json
import resource
import tempfile
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import av
import cv2
import numpy as np
import typer
from websockets.sync.client import connect
from websockets.typing import Origin

from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.result import Result
from moetrack.runtime.review.editor import Editor
from moetrack.runtime.review.project import Project, open_project
from moetrack.runtime.review.setup import Setup
from moetrack.runtime.review.store import Row
from moetrack.runtime.station.review import serve_review

SIZE, FPS, BIT_RATE, PLACES = (3840, 2160), 30, 100_000_000, 10


def measure(minutes: Annotated[int, typer.Option(min=1, help="The recording's length.")] = 60) -> None:
    """Prints the median and the longest time for each kind of request, and the most memory that was in use."""
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), 60 * minutes
        places = np.linspace(1, seconds - 1, PLACES).astype(int).tolist()
        _write_recording(folder / "flight.mp4", seconds, places)
        with open_project(folder / "flight.review", Setup({"rgb": folder / "flight.mp4"})) as project:
            _write_track(project)
            Path("/proc/self/clear_refs").write_text("5")  # The encoder's memory is no part of the peak.
            _time_requests(project, [FPS * second + FPS - 1 for second in places])
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


def _time_requests(project: Project, frames: list[int]) -> None:
    """`frames` are each the last before a key frame, which is the slowest to reach."""
    times: dict[str, list[tuple[float, float]]] = {}
    show = {"do": "show", "sides": {"rgb": 1280}}
    with (
        MultiTracker(device="cpu", threads=1) as tracker,
        closing(Editor(project, tracker, MultiTracker)) as editor,
        serve_review(editor, range(project.length), "0", None) as url,
        connect(f"ws{url[4:]}socket", origin=Origin(url[:-1]), max_size=None, proxy=None) as page,
    ):
        for number, frame in enumerate(frames):
            requests = {
                "click in the timeline": show | {"frame": frames[number - 3], "slack": 6 * FPS},
                "jump, to the first picture": show | {"frame": frame, "may_preview": True},
                "jump, from there to the exact frame": show | {"frame": frame},
                "step back": show | {"frame": frame - 1},
                "timeline": {"do": "status", "start": number, "stop": project.length, "width": 600},
                "next doubt": {"do": "doubt", "frame": frame, "direction": 1, "track": None},
            }
            for kind, request in requests.items():
                began, cpu = time.perf_counter(), time.process_time()
                page.send(json.dumps(request))
                if refusal := json.loads(page.recv()).get("refusal"):
                    raise RuntimeError(refusal)
                times.setdefault(kind, []).append((time.perf_counter() - began, time.process_time() - cpu))
    times["jump, in all"] = np.sum([taken for kind, taken in times.items() if "jump" in kind], axis=0).tolist()
    for kind, taken in times.items():
        wall, work = 1000 * np.transpose(taken)
        print(f"{kind}: median {np.median(wall):.0f} ms, longest {wall.max():.0f} ms, CPU {np.median(work):.0f} ms")


def _write_recording(path: Path, seconds: int, places: list[int]) -> None:
    """H.264 with a key frame each second. To spare the disk, only the seconds that are visited have any detail."""
    random, (width, height) = np.random.default_rng(0), SIZE
    ground = cv2.resize(random.integers(0, 256, (height // 8, width // 8), np.uint8), (width + 4 * FPS, height))
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    with av.open(str(path), "w") as container:
        options = {"preset": "superfast", "g": str(FPS), "bf": "0", "sc_threshold": "0", "b": str(BIT_RATE)}
        stream = container.add_stream("libx264", FPS, options | {"maxrate": str(BIT_RATE), "bufsize": str(BIT_RATE)})
        stream.width, stream.height = SIZE
        packets = []
        for index in range(2 * FPS):
            grain = random.integers(0, 12, (height, width), np.uint8) if index < FPS else None
            planes[:height] = 0 if grain is None else ground[:, 4 * index : 4 * index + width] // 2 + 60 + grain
            packets += stream.encode(av.VideoFrame.from_ndarray(planes.copy(), "yuv420p"))
        packets += stream.encode(None)
        print(f"detailed seconds: {8 * sum(packet.size for packet in packets[:FPS]) / 1e6:.0f} Mbit")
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
