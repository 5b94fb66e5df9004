"""`moetrack import`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.model.sources import Source

SourceOption = Annotated[Source | None, typer.Option(help="What a checkpoint is, if it no longer says so itself.")]


def import_checkpoint(
    checkpoint: Annotated[Path, typer.Argument(help="OSTrack's or CSTNet-small's .pth.tar, as distributed.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    source: SourceOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn a released checkpoint into MoETrack weights."""
    from moetrack.model import released, weights
    from moetrack.runtime.claims import claimed

    weights.check_weights_name(out)
    with claimed([out], "import", overwrite=overwrite):
        network, found = released.import_checkpoint(checkpoint, source)
        weights.save_weights(network, out)
    typer.echo(f"Imported {found}, with {network.config.search_size} px search crops, to {out}")
