"""The option shared by every command that writes where the user says."""

from typing import Annotated

import typer

OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace existing files even if they are not this command's own results.")
]
