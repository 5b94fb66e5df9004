"""The options that choose a tracker, shared by every command that runs one."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.runtime.result import Expert, Policy

if TYPE_CHECKING:
    from moetrack.runtime.loading import Model
    from moetrack.runtime.multi_tracker import MultiTracker
    from moetrack.runtime.tracker import Tracker

ModelOption = Annotated[
    Path | None, typer.Option(help="A model folder, weights or a checkpoint.", show_default="the built-in model")
]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
ThreadsOption = Annotated[
    int | None, typer.Option(min=1, help="For the network on the CPU.", show_default="one for each core")
]
ExpertOption = Annotated[Expert | None, typer.Option(help="Use only this expert.", show_default="the most confident")]
PolicyOption = Annotated[Policy, typer.Option(help="'paper' is the published algorithm and nothing else.")]
AlignmentOption = Annotated[
    Path | None, typer.Option(help="A file from `moetrack align`, for cameras whose pictures do not coincide.")
]
BlackHotOption = Annotated[bool, typer.Option("--black-hot", help="The thermal camera shows hot things dark.")]
FieldOfViewOption = Annotated[
    float | None, typer.Option(help="Degrees across the picture that boxes are in. Results then carry angles.")
]


def open_tracker(
    model: Path | None, device: str, expert: Expert | None, policy: Policy, threads: int | None = None, **options: Any
) -> "Tracker":
    """As `Tracker`, and a weights file with no engine runs on PyTorch."""
    from moetrack.runtime.tracker import Tracker

    return Tracker(
        runnable_model(model, device), device=device, expert=expert, policy=policy, threads=threads, **options
    )


def open_multi_tracker(
    model: Path | None, device: str, expert: Expert | None, policy: Policy, threads: int | None = None, **options: Any
) -> "MultiTracker":
    from moetrack.runtime.multi_tracker import MultiTracker

    runnable = runnable_model(model, device)
    return MultiTracker(runnable, device=device, expert=expert, policy=policy, threads=threads, **options)


def threads_beside_video() -> int | None:
    """Leaves a core to the encoder, since the network's threads all wait for any one that shares its core.

    With simultaneous multithreading the default, one for each physical core, already leaves room.
    """
    siblings = Path("/sys/devices/system/cpu/smt/active")
    has_room = siblings.exists() and siblings.read_text().strip() == "1"
    return None if has_room else max(len(os.sched_getaffinity(0)) - 1, 1)


def runnable_model(model: Path | None, device: str) -> "Path | Model | None":
    from moetrack.runtime.loading import needs_pytorch

    if model is None or not needs_pytorch(model, device):
        return model
    from moetrack.model.backend import TorchModel

    return TorchModel.load(model)
