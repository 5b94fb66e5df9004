"""What the review page may ask. Boxes, points and windows are in fractions of one camera's picture."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from moetrack.runtime.geometry import Point
from moetrack.runtime.outputs.formats import ExportFormat
from moetrack.runtime.record import Record
from moetrack.runtime.result import Box, Modality

Frame = Annotated[int, Field(ge=0)]
Pixels = Annotated[int, Field(ge=1, le=8192)]
Direction = Literal[1, -1]


class Show(Record):
    do: Literal["show"]
    frame: Frame
    slack: Frame = 0
    """So many frames earlier will do as well, if that is quicker."""
    side: Pixels | None = None
    """The longer side of a panel on the screen. None asks for the boxes without the pictures."""
    windows: dict[Modality, Box] = Field(default_factory=dict)
    """The part that each zoomed panel shows."""


class Status(Record):
    do: Literal["status"]
    start: Frame
    stop: Frame
    width: Pixels


class Draw(Record):
    do: Literal["draw"]
    frame: Frame
    camera: Modality
    place: Box | Point
    track: int | None
    """None adds one."""


class Follow(Record):
    do: Literal["follow", "doubt"]
    frame: Frame
    direction: Direction
    track: int | None
    """None is all of them."""


class Trim(Record):
    do: Literal["trim"]
    frame: Frame
    direction: Direction
    track: int


class Name(Record):
    do: Literal["name"]
    track: int
    label: str


class Delete(Record):
    do: Literal["remove"]
    track: int


class Export(Record):
    do: Literal["export"]
    format: ExportFormat


class Plain(Record):
    do: Literal["open", "undo", "redo", "stop"]


Message = Show | Status | Draw | Follow | Trim | Name | Delete | Export | Plain
MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)
