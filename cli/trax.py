"""`python -m moetrack.cli.trax`: the tracker as vot-toolkit drives it, over the TraX protocol."""

from typing import Annotated

import typer

from moetrack.cli.trackers import DeviceOption, ExpertOption, ModelOption, PolicyOption, open_tracker


def serve(
    model: ModelOption = None,
    device: DeviceOption = "auto",
    expert: ExpertOption = None,
    policy: PolicyOption = "field",
    thermal: Annotated[bool, typer.Option(help="Ask for the ir channel as well as color.")] = True,
) -> None:
    """Answer vot-toolkit over TraX, on standard input and output."""
    from moetrack.evaluation.trax_server import serve_trax

    with open_tracker(model, device, expert, policy) as tracker:
        serve_trax(tracker, thermal=thermal)


if __name__ == "__main__":
    from moetrack.cli.main import run_commands

    app = typer.Typer(add_completion=False)
    app.command()(serve)
    run_commands(app)
