"""The released trackers whose checkpoints can be imported. Apart from the importer, so that naming them is free."""

from typing import Literal, get_args

Source = Literal["ostrack", "ostrack-ce", "cstnet-small"]
SOURCES: tuple[Source, ...] = get_args(Source)
