"""Live telemetry, and the whole MAVLink side over loopback, with MAVSDK as the ground station."""

import json
import math
import shutil
import signal
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from pymavlink.dialects.v20 import common as mav
from typer.testing import CliRunner

from moetrack import InputError, Result
from moetrack.benchmarks.simulated_gimbal import SimulatedGimbal
from moetrack.cli.geo import GeoOptions
from moetrack.cli.main import app
from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.station.clips import ClipRecorder
from moetrack.runtime.station.mavlink import open_mavlink
from moetrack.runtime.station.mavlink_client import Subscriptions
from moetrack.runtime.station.mavlink_messages import MESSAGES
from moetrack.runtime.telemetry.live import LiveSettings, LiveTelemetry
from support.live import PATIENCE, Tracking, free_port, until
from support.sessions import ScriptedTracker, view_of
from support.videos import write_folder


def hear(telemetry, *messages, firmware="ardupilot"):
    """A vehicle heads 30 degrees, rolled and pitched, with its gimbal looking north and 45 degrees down."""
    vehicle, parser = SimulatedGimbal(firmware), mav.MAVLink(None)
    vehicle.intervals[mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT] = 0.2
    for now in (0, 0.5):
        heartbeat, *rest = parser.parse_buffer(vehicle.advance(now))
        extra = [parser.decode(bytearray(one.pack(mav.MAVLink(None, 1, 1)))) for one in messages]
        for message in (heartbeat, *extra, *rest):
            telemetry.hear(message, now)
    return telemetry


def zoom(percent):
    return mav.MAVLink_camera_settings_message(0, 1, percent, math.nan)


@pytest.mark.parametrize("firmware", ["ardupilot", "px4"])
def test_a_pose_is_made_of_the_vehicles_messages_until_they_stop(firmware):
    telemetry = hear(
        LiveTelemetry(LiveSettings(field_of_view=90, max_zoom=5, ground_height=20)), zoom(25), firmware=firmware
    )
    expected = [0, -45, 0, 53.130, 47.3977, 8.5456, 80, 530]
    assert list(vars(telemetry.pose_at(0.6)).values()) == pytest.approx(expected, abs=1e-3)
    assert telemetry.pose_at(1.6) is None


def test_a_fixed_camera_turns_with_the_airframe_and_a_camera_may_state_its_view():
    lens = mav.MAVLink_camera_fov_status_message(*[0] * 7, [1, 0, 0, 0], 55, 40)
    pose = hear(LiveTelemetry(LiveSettings(mount_pitch=0, ground_altitude=500)), lens).pose_at(0.5)
    expected = 30, math.degrees(-0.2), math.degrees(0.1), 55, 30
    assert (pose.yaw, pose.pitch, pose.roll, pose.field_of_view, pose.height) == pytest.approx(expected, abs=1e-3)


def test_a_cameras_field_of_view_includes_its_zoom_but_the_autopilots_does_not():
    lens = mav.MAVLink_camera_fov_status_message(*[0] * 7, [1, 0, 0, 0], 90, 60)
    telemetry = hear(LiveTelemetry(LiveSettings(max_zoom=5)), lens, zoom(25))
    assert telemetry.pose_at(0.5).field_of_view == pytest.approx(53.130, abs=1e-3)
    assert "--max-zoom" in hear(LiveTelemetry(LiveSettings()), lens, zoom(25)).what_is_missing(0.5)
    telemetry = hear(LiveTelemetry(LiveSettings()), zoom(25))
    telemetry.hear(mav.MAVLink(None).decode(bytearray(lens.pack(mav.MAVLink(None, 1, 101)))), 0.5)
    assert telemetry.pose_at(0.5).field_of_view == 90


@pytest.mark.parametrize(
    ("across", "messages", "cause"),
    [
        (None, [], "--field-of-view"),
        (60, [zoom(10)], "--max-zoom"),
        (60, [mav.MAVLink_gps_raw_int_message(0, 1, *[0] * 8)], "satellite fix"),
    ],
)
def test_what_is_not_known_is_not_guessed(across, messages, cause):
    telemetry = hear(LiveTelemetry(LiveSettings(field_of_view=across)), *messages)
    assert telemetry.pose_at(0.5) is None and cause in telemetry.what_is_missing(0.5)


def test_a_message_that_comes_often_enough_is_not_asked_for():
    vehicle, subscriptions = SimulatedGimbal("px4"), Subscriptions({30: 4, 33: 4})
    protocol = mav.MAVLink(sent := SimulatedGimbal("px4"), 1, 100)
    for now in np.arange(0, 3, 0.05):
        for message in protocol.parse_buffer(vehicle.advance(now)) or ():
            subscriptions.hear(message, now)
        subscriptions.renew(protocol, 1, now)
    asked = [one for one in protocol.parse_buffer(sent.advance(0)) if one.get_type() == "COMMAND_LONG"]
    assert [(one.command, one.param1, one.param2) for one in asked] == [(511, 33, 250_000)]


def test_a_target_with_no_position_is_never_reported_as_a_place():
    view = view_of("tracking", (1, 1, 9, 9))
    status, lens = MESSAGES[276](view, None), MESSAGES[271](view, None)
    assert (status.tracking_status, status.lat, lens.lat_image) == (2, 2**31 - 1, 2**31 - 1)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "give --mavlink"),
        (["--mavlink=udpin:127.0.0.1:{port}"], "for live cameras"),
        (["--mavlink=udpin:127.0.0.1:{port}", "--policy=paper"], "never reports a loss"),
    ],
)
def test_the_gimbal_is_refused_where_it_would_be_unsafe(tmp_path, options, complaint):
    write_folder(tmp_path / "frames", [np.zeros((32, 32, 3), np.uint8)])
    options = [option.format(port=free_port(socket.SOCK_DGRAM)) for option in options]
    arguments = ["track", f"--rgb={tmp_path}/frames", "--box=1,1,9,9", "--gimbal", *options]
    with pytest.raises(InputError, match=complaint):
        CliRunner().invoke(app, arguments, catch_exceptions=False)


@contextmanager
def repeating(work):
    done = threading.Event()

    def repeat():
        while not done.wait(0.01):
            work()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def routing(vehicle, station_port):
    """An autopilot that passes everything on between the camera and the ground station. Yields its endpoint."""
    with socket.socket(type=socket.SOCK_DGRAM) as channel:
        channel.bind(("127.0.0.1", 0))
        channel.setblocking(False)
        peers = {("127.0.0.1", station_port)}

        def route():
            with suppress(BlockingIOError):
                while True:
                    data, sender = channel.recvfrom(4096)
                    peers.add(sender)
                    vehicle.receive(data, time.monotonic())
                    for peer in peers - {sender}:
                        channel.sendto(data, peer)
            if data := vehicle.advance(time.monotonic()):
                for peer in peers:
                    channel.sendto(data, peer)

        with repeating(route):
            yield f"udpout:127.0.0.1:{channel.getsockname()[1]}"


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="GStreamer is not installed")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda one: one.name)
def test_the_command_stops_the_gimbal_and_lets_go_on_a_signal(tmp_path, stop):
    """The picture does not follow the gimbal, so the gimbal would turn for ever."""
    vehicle = SimulatedGimbal("ardupilot")
    vehicle.intervals |= {0: 0.2, 30: 0.05, 33: 0.1, 281: 0.1, 285: 0.05}
    vehicle.rate = 2
    camera = "--rgb=gst:videotestsrc is-live=true ! video/x-raw,width=320,height=240,framerate=10/1"
    options = "--box=30,140,50,50", "--gimbal", "--telemetry=mavlink", "--field-of-view=60", "--threads=1"
    with socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(("127.0.0.1", 0))
        with routing(vehicle, station.getsockname()[1]) as endpoint:
            run = Tracking(tmp_path, camera, *options, f"--mavlink={endpoint}", "--geojson=map.json")
            try:
                run.until(lambda: vehicle.angles[0] < -1)
                run.process.send_signal(stop)
                assert run.process.wait(PATIENCE) == 0
            finally:
                run.kill()
            until(lambda: vehicle.owner == (0, 0))
    yaw = vehicle.angles[0]
    vehicle.advance(time.monotonic() + 10)
    assert vehicle.angles[0] == pytest.approx(yaw, abs=0.1)
    assert "last seen" in (tmp_path / "map.json").read_text()


def test_mavsdk_starts_a_track_reads_its_position_and_takes_the_gimbal():
    mavsdk = pytest.importorskip("mavsdk")
    from mavsdk.plugins.camera import Camera
    from mavsdk.plugins.gimbal import ControlMode, Gimbal
    from mavsdk.plugins.mavlink_direct import MavlinkDirect

    vehicle, handle, port = SimulatedGimbal("px4"), SessionHandle(), free_port(socket.SOCK_DGRAM)
    vehicle.intervals |= {0: 0.2, 30: 0.05, 33: 0.1, 281: 0.1, 285: 0.05}
    parts = GeoOptions(telemetry="mavlink", gimbal=True).open(None, handle, 90, "field", has_link=True)
    tracker = ScriptedTracker(iter(lambda: Result((95, 45, 10, 10), 1, "rgb", {}, "tracking"), None))
    session = Session(tracker, StreamInfo(("rgb",), is_live=True), [], handle=handle, locate=parts.locate)
    pair, latest = (np.zeros((100, 200, 3), np.uint8), None), {}

    def note(message, _):
        latest[message.message_name] = json.loads(message.fields_json)

    with (
        mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION)) as station,
        routing(vehicle, port) as endpoint,
        repeating(lambda: session.process(Capture(pair, time.monotonic()))),
    ):
        station.add_any_connection(f"udpin://127.0.0.1:{port}")
        clips = ClipRecorder(Path("never-written"))
        with closing(open_mavlink(handle, clips, endpoint, 1, 100, parts.clients, locates=True)) as link:
            system = until(lambda: station.first_autopilot(1))
            direct, camera, gimbal = MavlinkDirect(system), Camera(system), Gimbal(system)
            direct.subscribe_message("", note)
            assert until(lambda: latest.get("CAMERA_INFORMATION"))["flags"] & 2048
            camera.track_rectangle(100, 0.45, 0.4, 0.55, 0.6)

            until(lambda: latest.get("CAMERA_TRACKING_GEO_STATUS", {}).get("tracking_status") == 1)
            until(lambda: latest.get("CAMERA_FOV_STATUS", {}).get("hfov") == 90)
            status, lens = latest["CAMERA_TRACKING_GEO_STATUS"], latest["CAMERA_FOV_STATUS"]
            # 100 m north, where a degree is 111,186 m at this latitude and altitude.
            for latitude, longitude in ((status["lat"], status["lon"]), (lens["lat_image"], lens["lon_image"])):
                assert (latitude, longitude) == pytest.approx((473977000 + 8994, 85456000), abs=5)
            assert (status["alt"], status["dist"], lens["vfov"]) == pytest.approx((430, 141.42, 53.13), abs=0.05)

            until(lambda: any(one.get_type() == "GIMBAL_MANAGER_SET_ATTITUDE" for _, one in vehicle.heard))
            gimbal.take_control(until(lambda: gimbal.gimbal_list().gimbals)[0].gimbal_id, ControlMode.PRIMARY)
            until(lambda: parts.clients[1]._state == "given way")
            camera.track_stop(100)
            camera.track_point(100, 0.5, 0.5, 0.05)
            until(lambda: vehicle.owner == (1, 100))
            link.check()
        until(lambda: vehicle.owner == (0, 0))
