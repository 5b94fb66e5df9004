"""The options that name the two cameras, shared by `track` and `align`."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality

if TYPE_CHECKING:
    from moetrack.runtime.sources.feed import Feed
    from moetrack.runtime.sources.regions import Region


def _hold_stray_words(context: typer.Context, source: str | None) -> str | None:
    """The parser's own complaint would repeat the rest of an unquoted pipeline, password and all."""
    context.allow_extra_args = True
    return source


def _source(camera: str, variable: str) -> Any:
    kinds = "a video, a folder of frames, rtsp://..., /dev/videoN or gst:PIPELINE"
    return typer.Option(
        metavar="SOURCE", envvar=variable, callback=_hold_stray_words, help=f"The {camera} camera: {kinds}."
    )


def _region(camera: str) -> Any:
    return typer.Option(metavar="REGION", help=f"The {camera} part of its source: left, right, top, bottom or x,y,w,h.")


def _seconds(text: str) -> Any:
    return typer.Option(metavar="SECONDS", help=text)


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    context: typer.Context
    rgb: Annotated[str | None, _source("visible", "MOETRACK_RGB")] = None
    tir: Annotated[str | None, _source("thermal", "MOETRACK_TIR")] = None
    rgb_region: Annotated[str | None, _region("visible")] = None
    tir_region: Annotated[str | None, _region("thermal")] = None
    tir_offset: Annotated[float, _seconds("Add this to the thermal camera's times before pairing frames.")] = 0
    start: Annotated[float, _seconds("Begin this far into a recording.")] = 0
    end: Annotated[float | None, _seconds("Stop this far into a recording.")] = None
    decoder: Annotated[
        Literal["auto", "cpu"], typer.Option(help="auto decodes video on an NVIDIA GPU or a Jetson if there is one.")
    ] = "auto"

    def __post_init__(self) -> None:
        if self.context.args:
            raise InputError("some words belong to no option; quote a pipeline or a name that holds spaces")
        if "" in (self.rgb, self.tir):  # Most often a shell variable that was not set.
            raise InputError("--rgb or --tir is empty; name its source, or leave the option out to use one camera")

    @property
    def sources(self) -> dict[Modality, str]:
        return {name: text for name, text in zip(MODALITIES, (self.rgb, self.tir), strict=True) if text}

    @property
    def regions(self) -> dict[Modality, "Region"]:
        from moetrack.runtime.sources.regions import Region

        texts = self.rgb_region, self.tir_region
        return {name: Region(text) for name, text in zip(MODALITIES, texts, strict=True) if text}

    def open_feed(self) -> AbstractContextManager["Feed"]:
        from moetrack.runtime.sources.opening import open_feed

        return open_feed(
            self.sources,
            self.regions,
            tir_offset=self.tir_offset,
            start=self.start,
            end=math.inf if self.end is None else self.end,
            use_hardware=self.decoder == "auto",
        )
