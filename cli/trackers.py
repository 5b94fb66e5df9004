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
ExpertOption = Annotated[Expert | None, typer.Option(help="Use only this expert.", show_default="the most confident")]
PolicyOption = Annotated[Policy, typer.Option(help="'paper' is the published algorithm and nothing else.")]


def open_tracker(
    model: Path | None, device: str, expert: Expert | None, policy: Policy, threads: int | None = None
) -> "Tracker":
    """As `Tracker`, and a weights file with no engine runs on PyTorch."""
    from moetrack.runtime.loading import needs_pytorch
    from moetrack.runtime.tracker import Tracker

    if model is not None and needs_pytorch(model, device):
        from moetrack.model.backend import TorchModel

        return Tracker(TorchModel.load(model), device=device, expert=expert, policy=policy, threads=threads)
    return Tracker(model, device=device, expert=expert, policy=policy, threads=threads)
