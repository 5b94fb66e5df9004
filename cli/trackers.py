"""The options that choose a tracker, shared by every command that runs one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.runtime.result import Expert, Policy

if TYPE_CHECKING:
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
    model: Path | None,
    device: str,
    expert: Expert | None,
    policy: Policy,
    threads: int | None = None,
    *,
    alignment: Path | None = None,
    black_hot: bool = False,
    field_of_view: float | None = None,
) -> "Tracker":
    """As `Tracker`, and a weights file with no engine runs on PyTorch."""
    from moetrack.runtime.loading import Model, needs_pytorch
    from moetrack.runtime.tracker import Tracker

    runnable: Path | Model | None = model
    if model is not None and needs_pytorch(model, device):
        from moetrack.model.backend import TorchModel

        runnable = TorchModel.load(model)
    return Tracker(
        runnable,
        device=device,
        expert=expert,
        policy=policy,
        threads=threads,
        alignment=alignment,
        black_hot=black_hot,
        field_of_view=field_of_view,
    )
