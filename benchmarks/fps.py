"""Frame rate and memory over a long run: python -m moetrack.benchmarks.fps --help."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

from moetrack.benchmarks.clips import generated, to_and_fro
from moetrack.benchmarks.contestants import Ours
from moetrack.benchmarks.machine import Machine, memory_megabytes
from moetrack.benchmarks.report import markdown_table
from moetrack.runtime.synthetic.scene import SIZE

CLIP_FRAMES = 120
SPELLS = 5


def fps(
    model: Annotated[Path | None, typer.Argument(show_default="the built-in model")] = None,
    device: str = "auto",
    threads: Annotated[int | None, typer.Option(min=1, show_default="one for each core")] = None,
    frames: Annotated[int, typer.Option(min=SPELLS)] = 100_000,
) -> None:
    """Track without pause under the default policy, while each camera goes blind in turn; print each fifth."""
    clip, spell, rows = to_and_fro(list(generated(CLIP_FRAMES, SIZE, blinding=True))), frames // SPELLS, []
    with closing(Ours(model, device, threads)) as tracker:
        tracker.init(next(clip))
        for number in range(1, SPELLS + 1):
            started = perf_counter()
            for frame in islice(clip, spell):
                tracker.update(frame)
            rate, memory = spell / (perf_counter() - started), memory_megabytes()
            rows.append([f"{number * spell:,}", f"{rate:.1f}", f"{memory:.1f}" if memory else "unknown"])
    print(f"{Machine.describe(tracker.model.gpu)}\n{tracker.description}\n")
    print(markdown_table(["Frames", "FPS", "Resident, MB"], rows))


if __name__ == "__main__":
    typer.run(fps)
