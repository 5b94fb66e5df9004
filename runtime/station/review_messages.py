"""What the review page may ask. Boxes, points and windows are in fractions of one camera's picture."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from moetrack.runtime.geometry import Point
from moetrack.runtime.outputs.formats import ExportFormat
from moetrack.runtime.record import Record
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.station import searching
from moetrack.runtime.station.searching import Find, Frame

Pixels = Annotated[int, Field(ge=1, le=8192)]
Direction = Literal[1, -1]


class Show(Record):
    do: Literal["show"]
    frame: Frame
    slack: Frame = 0
    """So many frames earlier will do as well, if that is quicker."""
    may_preview: bool = False
    """If the frame is slow to reach, the key frame before it will do until it is asked for again."""
    is_playing: bool = False
    selected: int | None = None
    sides: dict[Modality, Pixels] = Field(default_factory=dict)
    """The longer side of each panel that needs its picture. The others get only their boxes."""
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


class Pick(searching.Pick):
    track: int | None = None
    """The one that a single candidate corrects. None adds one."""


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
    do: Literal["open", "plan", "clear", "undo", "redo", "stop"]


Message = Show | Status | Draw | Find | Pick | Follow | Trim | Name | Delete | Export | Plain
MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)
