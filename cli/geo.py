"""The options of `track` that put targets on the map, and keep a gimbal on the selected one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from moetrack.cli.sources import SourceOptions
from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.position import Accuracy
from moetrack.runtime.pointing.limits import DEFAULT_RATE
from moetrack.runtime.result import Policy

if TYPE_CHECKING:
    from moetrack.runtime.commands import SessionHandle
    from moetrack.runtime.outputs.view import View
    from moetrack.runtime.station.mavlink_client import Client
    from moetrack.runtime.telemetry.live import LiveTelemetry
    from moetrack.runtime.telemetry.source import Telemetry

_LIVE = "mavlink"


def _position(text: str, metavar: str | None = None, **settings: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Position", **settings)


def _gimbal(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Gimbal", **settings)


@dataclass
class GeoParts:
    """What the options add to a run."""

    locate: Callable[["View"], "View"] | None = None
    telemetry: "Telemetry | None" = None
    clients: list["Client"] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    stop: Callable[[], None] = lambda: None
    """To be called as soon as the tracking ends."""


@dataclass(frozen=True, kw_only=True)
class RecordedOptions:
    """Those that a recording's telemetry needs."""

    telemetry: Annotated[
        str | None, _position("A .srt or .csv file, a video that has subtitles, or mavlink.", "SOURCE")
    ] = None
    telemetry_offset: Annotated[
        float | None, _position("Add this to a frame's time to get the telemetry's.", "SECONDS")
    ] = None
    telemetry_accuracy: Annotated[
        str | None, _position("Standard deviations, as in position=0.1,yaw=0.5.", "NAME=VALUE,...")
    ] = None
    ground_height: Annotated[
        float | None, _position("Of the targets' ground, above the take-off point.", "METRES", show_default="0")
    ] = None
    ground_altitude: Annotated[float | None, _position("Or as the telemetry counts altitude.", "METRES")] = None
    camera_yaw: Annotated[float | None, _position("From north, for a file that lacks it.", "DEGREES")] = None
    camera_pitch: Annotated[float | None, _position("Likewise; -90 is straight down.", "DEGREES")] = None
    coordinate_order: Annotated[Literal["lat,lon", "lon,lat"] | None, _position("For subtitles that do not tell.")] = (
        None
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"{_option(name)} is {value}; give a number")
        if self.ground_height is not None and self.ground_altitude is not None:
            raise InputError("the ground is stated twice; give --ground-height or --ground-altitude")
        if self.telemetry is None:
            self._refuse("telemetry_offset telemetry_accuracy ground_height ground_altitude", "--telemetry")
        if self.telemetry in (None, _LIVE):
            self._refuse("camera_yaw camera_pitch coordinate_order", "--telemetry with a file")

    def keywords(self, field_of_view: float | None) -> dict[str, Any]:
        """For `read_telemetry`."""
        return {
            "offset": self.telemetry_offset,
            "ground_height": self.ground_height,
            "ground_altitude": self.ground_altitude,
            "field_of_view": field_of_view,
            "camera_yaw": self.camera_yaw,
            "camera_pitch": self.camera_pitch,
            "coordinate_order": self.coordinate_order,
        }

    def accuracy(self) -> Accuracy:
        try:
            pairs = (part.split("=") for part in (self.telemetry_accuracy or "").split(",") if part)
            return Accuracy(**{name.strip(): float(value) for name, value in pairs})
        except (TypeError, ValueError):
            names = ", ".join(one.name for one in fields(Accuracy))
            raise InputError(f"--telemetry-accuracy takes NAME=VALUE, with values from 0 up, for {names}") from None

    def _refuse(self, names: str, need: str) -> None:
        for name in names.split():
            if getattr(self, name) is not None:
                raise InputError(f"{_option(name)} needs {need}; give that too, or leave it out")


@dataclass(frozen=True, kw_only=True)
class GeoOptions(RecordedOptions):
    mount_pitch: Annotated[float | None, _position("Of a live camera that is fixed to the airframe.", "DEGREES")] = None
    max_zoom: Annotated[float | None, _position("A live camera's magnification at full zoom.", "TIMES", min=1)] = None
    geojson: Annotated[Path | None, _position("Write the flight and the tracks as GeoJSON.")] = None
    kml: Annotated[Path | None, _position("Write them as KML.")] = None
    gimbal: Annotated[bool, _gimbal("Point the gimbal at the selected target, over --mavlink.", "--gimbal")] = False
    gimbal_rate: Annotated[
        float | None, _gimbal("The most degrees a second.", min=1, max=180, show_default=f"{DEFAULT_RATE}")
    ] = None
    gimbal_id: Annotated[int | None, _gimbal("Which gimbal, if there are several.", min=1, max=255)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_live = self.telemetry == _LIVE
        if self.telemetry is None:
            self._refuse("geojson kml", "--telemetry")
        if not is_live:
            self._refuse("mount_pitch", "--telemetry mavlink")
        if not (is_live or self.gimbal):
            self._refuse("max_zoom gimbal_id", "--telemetry mavlink or --gimbal")
        if not self.gimbal:
            self._refuse("gimbal_rate", "--gimbal")
        elif self.mount_pitch is not None:
            raise InputError("--mount-pitch is for a camera with no gimbal; leave out that or --gimbal")

    def open(
        self,
        cameras: SourceOptions,
        handle: "SessionHandle",
        field_of_view: float | None,
        policy: Policy,
        has_link: bool,
    ) -> GeoParts:
        """Nothing is sent until the MAVLink link is given the clients."""
        parts, telemetry = GeoParts(), None
        if self.gimbal and policy == "paper":
            raise InputError("the paper's policy never reports a loss, so it cannot steer a gimbal; use --policy field")
        if self.gimbal or self.telemetry == _LIVE:
            if not has_link:
                raise InputError(f"{self._live_option} needs a link; give --mavlink too")
            parts.clients.append(telemetry := self._live(field_of_view))
            parts.telemetry = telemetry
        if self.gimbal and telemetry:
            from moetrack.runtime.station.gimbal import GimbalClient

            parts.clients.append(
                gimbal := GimbalClient(handle, telemetry, self.gimbal_rate or DEFAULT_RATE, self.gimbal_id)
            )
            parts.stop = gimbal.stop
        if self.telemetry is not None:
            from moetrack.runtime.geo.geolocation import Geolocation

            parts.telemetry = telemetry or self._recorded(Path(self.telemetry), cameras, field_of_view, parts.inputs)
            parts.locate = Geolocation(parts.telemetry, self.accuracy())
        return parts

    def check_feed(self, is_live: bool) -> None:
        if (self.gimbal or self.telemetry == _LIVE) and not is_live:
            raise InputError(f"{self._live_option} is for live cameras; leave it out with a recording")
        if self.telemetry not in (None, _LIVE) and is_live:
            raise InputError("a file's telemetry cannot be matched to live cameras; give --telemetry mavlink")

    @property
    def _live_option(self) -> str:
        return "--gimbal" if self.gimbal else "--telemetry mavlink"

    def _live(self, field_of_view: float | None) -> "LiveTelemetry":
        from moetrack.runtime.telemetry.live import LiveSettings, LiveTelemetry

        settings = LiveSettings(
            offset=self.telemetry_offset,
            ground_height=self.ground_height,
            ground_altitude=self.ground_altitude,
            field_of_view=field_of_view,
            max_zoom=self.max_zoom,
            mount_pitch=self.mount_pitch,
            gimbal_id=self.gimbal_id,
        )
        return LiveTelemetry(settings, needs_position=self.telemetry == _LIVE)

    def _recorded(
        self, path: Path, cameras: SourceOptions, field_of_view: float | None, inputs: list[Path]
    ) -> "Telemetry":
        from moetrack.runtime.telemetry.recorded import read_telemetry, telemetry_file

        inputs += [path, telemetry_file(path)]
        telemetry = read_telemetry(path, **self.keywords(field_of_view))
        if telemetry.is_lens_nominal and next(iter(cameras.sources), None) in cameras.regions:
            raise InputError("a focal length does not tell how wide a region is; give --field-of-view")
        return telemetry


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"
