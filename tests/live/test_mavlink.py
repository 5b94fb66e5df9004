"""The MAVLink camera, against a ground station made of pymavlink. Numbers are those of MAVLink's common.xml."""

import errno
import itertools
import math
import os
import socket
import termios
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from pymavlink.dialects.v20 import common

from moetrack import MultiTracker
from moetrack.runtime.commands import Add, Select, SessionHandle
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.station.clips import ClipRecorder
from moetrack.runtime.station.mavlink import _Camera, open_mavlink
from moetrack.runtime.station.mavlink_link import link_opener
from support.live import PATIENCE, free_port, until
from support.sessions import view_of
from support.videos import read_with_opencv

POINT, RECTANGLE, STOP, GET_INTERVAL, SET_INTERVAL, REQUEST, ARM = 2004, 2005, 2010, 510, 511, 512, 400
ACCEPTED, NOT_NOW, DENIED, UNSUPPORTED, FAILED = range(5)
START_VIDEO, STOP_VIDEO = 2500, 2501
STATUS = "CAMERA_TRACKING_IMAGE_STATUS"


class GroundStation:
    def __init__(self, receive, send):
        self._receive, self.write = receive, send
        self.mav = common.MAVLink(self, 255, 190)
        self.heard, self._unread = [], []

    def next(self, kind, condition=lambda message: True):
        def read():
            if not self._unread:
                self._unread = self.mav.parse_buffer(self._receive()) or []
            while self._unread:
                self.heard.append(message := self._unread.pop(0))
                if message.get_type() == kind and condition(message):
                    return message

        return until(read)

    def send(self, command, *parameters, to=(1, 100)):
        self.mav.command_long_send(*to, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def result_of(self, command, *parameters, **address):
        self.send(command, *parameters, **address)
        answer = self.next("COMMAND_ACK")
        assert (answer.command, answer.target_system, answer.target_component) == (command, 255, 190)
        return answer.result


@pytest.fixture
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as channel:
        channel.bind(("127.0.0.1", 0))
        channel.settimeout(PATIENCE)

        def receive():
            data, sender = channel.recvfrom(4096)
            channel.connect(sender)
            return data

        yield GroundStation(receive, channel.send), f"udpout:127.0.0.1:{channel.getsockname()[1]}"


@pytest.fixture
def linked(udp):
    """A camera whose tracking loop the test plays."""
    (station, endpoint), handle = udp, SessionHandle()
    with open_camera(handle, endpoint) as link:
        station.next("HEARTBEAT")
        yield station, handle
        link.check()


def open_camera(handle, endpoint):
    return closing(open_mavlink(handle, ClipRecorder(Path("never-written")), endpoint, 1, 100))


def corners(status):
    return status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y


def test_a_ground_station_finds_starts_and_stops_the_tracker(scene, udp, rtsp_camera, tracking):
    (station, endpoint), camera, ours = udp, rtsp_camera(), {"to": (7, 101)}
    identity = ["--mavlink-system=7", "--mavlink-component=101"]
    run = tracking(f"--rgb={camera.url}", "--rgb-region=left", f"--mavlink={endpoint}", *identity)
    heartbeat = station.next("HEARTBEAT")
    assert (heartbeat.get_srcSystem(), heartbeat.get_srcComponent(), heartbeat.type) == (7, 101, 30)
    assert run.next_entry()["state"] == "idle"

    assert station.result_of(REQUEST, 259, **ours) == ACCEPTED
    information = station.next("CAMERA_INFORMATION")
    assert (information.flags, information.resolution_h, information.resolution_v) == (1 | 512 | 1024, 320, 240)

    x, y, w, h = np.divide(scene[3].box, (320, 240, 320, 240))
    assert station.result_of(RECTANGLE, x, y, x, y, **ours) == DENIED
    assert station.result_of(RECTANGLE, x, y, x + w, y + h, **ours) == ACCEPTED
    status = station.next(STATUS, lambda status: status.tracking_status & 1)
    assert corners(status) == pytest.approx((x, y, x + w, y + h), abs=0.08)

    camera.kill()
    station.next(STATUS, lambda status: status.tracking_status == 2)
    assert station.result_of(STOP, **ours) == ACCEPTED
    station.next(STATUS, lambda status: status.tracking_status == 0)
    assert run.terminate() == 0
    assert {message.get_type() for message in station.heard} == {
        "HEARTBEAT",
        "COMMAND_ACK",
        "CAMERA_INFORMATION",
        STATUS,
    }


@pytest.mark.parametrize(
    ("command", "box"),
    [
        ((RECTANGLE, 0.1, 0.2, 0.5, 0.3), (20, 20, 80, 10)),
        ((RECTANGLE, 0.5, 0.3, 0.1, 0.2), (20, 20, 80, 10)),
        ((POINT, 0.5, 0.25, 0.05), (90, 15, 20, 20)),
        ((POINT, 0.5, 0.25, 0), (98, 23, 4, 4)),
    ],
)
def test_commands_become_boxes(linked, command, box):
    station, handle = linked
    handle.view = view_of("idle")
    station.send(*command)
    asked, _ = handle.next_command(PATIENCE)
    assert asked.box == pytest.approx(box, abs=1e-4)
    assert asked.point == (pytest.approx((100, 25)) if command[0] == POINT else None)


@pytest.mark.parametrize(
    ("command", "selects"),
    [
        ((POINT, 0.55, 0.55, 0), True),
        ((RECTANGLE, 0.48, 0.48, 0.72, 0.72), True),
        ((RECTANGLE, 0.5, 0.5, 0.55, 0.55), False),  # Something small in front of it.
        ((POINT, 0.1, 0.1, 0), False),  # The selected target is started again.
    ],
)
def test_pointing_at_another_target_selects_it(linked, command, selects):
    station, handle = linked
    handle.view = view_of("tracking", (10, 5, 20, 10), others=[(100, 50, 40, 20)])
    station.send(*command)
    asked, _ = handle.next_command(PATIENCE)
    assert asked == Select(2) if selects else isinstance(asked, Add) and asked.replaces_selected


def test_the_record_button_makes_clips(udp, tmp_path):
    """The commands are QGroundControl's, which asks for the status in the new way and the old by turns."""
    (station, endpoint), handle, folder = udp, SessionHandle(), tmp_path / "clips"

    def is_recording(*request):
        assert station.result_of(*request) == ACCEPTED
        return station.next("CAMERA_CAPTURE_STATUS").video_status

    with closing(ClipRecorder(folder)) as clips, closing(open_mavlink(handle, clips, endpoint, 1, 100)):
        station.next("HEARTBEAT")
        assert station.result_of(START_VIDEO) == NOT_NOW
        handle.view = view_of("idle", time=0)
        folder.touch()
        assert station.result_of(START_VIDEO) == FAILED
        folder.unlink()
        for name, frames in (("capture.mp4", 3), ("capture-2.mp4", 5)):
            assert not is_recording(REQUEST, 262)
            assert station.result_of(START_VIDEO) == station.result_of(START_VIDEO) == ACCEPTED
            assert is_recording(527, 1)
            for frame in range(1, frames):
                clips(view_of("idle", time=frame / 30))
            assert station.result_of(STOP_VIDEO) == ACCEPTED
            assert len(read_with_opencv(folder / name)) == frames


def test_udpout_listens_on_loopback_and_to_its_peer_alone(caplog):
    with socket.socket(type=socket.SOCK_DGRAM) as peer, socket.socket(type=socket.SOCK_DGRAM) as stranger:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(PATIENCE)
        with link_opener(f"udpout:127.0.0.1:{peer.getsockname()[1]}")() as link:
            link.write(b"hello")
            _, address = peer.recvfrom(16)
            assert link._channel.getsockname() == address
            for sender, heard in ((stranger, b""), (stranger, b""), (peer, b"stop")):
                sender.sendto(b"stop", address)
                assert link.read(PATIENCE) == heard
    assert caplog.text.count("is ignored") == 1


def test_udpout_to_a_broadcast_address_hears_whoever_answers():
    with socket.socket(type=socket.SOCK_DGRAM) as listener, socket.socket(type=socket.SOCK_DGRAM) as station:
        listener.bind(("127.255.255.255", 0))  # Loopback's own, so that nothing leaves this machine.
        listener.settimeout(PATIENCE)
        with link_opener("udpout:{}:{}".format(*listener.getsockname()))() as link:
            link.write(b"hello")
            station.sendto(b"answer", listener.recvfrom(16)[1])
            assert link.read(PATIENCE) == b"answer"


def test_each_state_is_reported(linked):
    station, handle = linked
    assert station.result_of(SET_INTERVAL, 275, -1) == ACCEPTED
    nowhere, there = (math.nan,) * 4, (0.1, 0.5, 0.3, 1)
    for state, box, fields, rectangle in (
        ("idle", None, (0, 0, 0), nowhere),
        ("tracking", (20, 50, 40, 60), (1, 2, 4), there),
        ("coasting", (20, 50, 40, 60), (9, 2, 4), there),
        ("lost", None, (2, 0, 0), nowhere),
    ):
        handle.view = view_of(state, box)
        assert station.result_of(REQUEST, 275) == ACCEPTED
        status = station.next(STATUS)
        assert (status.tracking_status, status.tracking_mode, status.target_data) == fields
        assert corners(status) == pytest.approx(rectangle, nan_ok=True)
    station.heard.clear()
    station.next("HEARTBEAT")
    assert len(station.heard) == 1
    assert station.result_of(SET_INTERVAL, 275, 500_000) == ACCEPTED
    assert station.next(STATUS).tracking_status == 2


def test_the_camera_can_be_discovered_by_setting_an_interval(linked):
    station, _ = linked

    def interval_of(message):
        assert station.result_of(GET_INTERVAL, message) == ACCEPTED
        return station.next("MESSAGE_INTERVAL", lambda answer: answer.message_id == message).interval_us

    assert (interval_of(259), interval_of(275)) == (-1, 200_000)
    assert station.result_of(SET_INTERVAL, 259, 30_000_000) == ACCEPTED
    assert station.next("CAMERA_INFORMATION").flags == 1 | 512 | 1024
    assert interval_of(259) == 30_000_000
    for asked, given in ((1, 10_000), (3e38, 2**31 - 1), (-1, -1), (0, 200_000)):
        assert station.result_of(SET_INTERVAL, 275, asked) == ACCEPTED
        assert interval_of(275) == given
    assert station.result_of(SET_INTERVAL, 261, 1000) == station.result_of(GET_INTERVAL, 261) == DENIED


def test_unused_parameters_may_be_marked_as_mavsdk_marks_them(linked):
    station, handle = linked
    handle.view = view_of("idle")
    station.send(RECTANGLE, 0.1, 0.2, 0.5, 0.3, *[math.nan] * 3, to=(1, 0))
    station.mav.command_int_send(1, 0, 0, RECTANGLE, 0, 0, 0.1, 0.2, 0.5, 0.3, 2**31 - 1, 2**31 - 1, math.nan)
    for _ in range(2):
        assert handle.next_command(PATIENCE)[0].box == pytest.approx((20, 20, 80, 10), abs=1e-4)


def test_older_requests_are_answered(linked):
    station, _ = linked
    assert station.result_of(521, 1) == ACCEPTED
    assert bytes(station.next("CAMERA_INFORMATION").vendor_name).rstrip(b"\0") == b"moetrack"
    assert station.result_of(522, 1) == ACCEPTED
    assert station.next("CAMERA_SETTINGS").mode_id == 1


def test_what_cannot_be_done_is_refused_and_what_is_for_others_is_ignored(linked, caplog):
    station, handle = linked
    assert station.result_of(POINT, 0.5, 0.5, 0.1) == NOT_NOW
    handle.view = view_of("idle")
    station.write(b"line noise")
    station.mav.heartbeat_send(2, 3, 0, 0, 4)
    station.send(ARM, 1, to=(1, 0))
    station.send(STOP, to=(2, 100))
    station.send(STOP, to=(1, 101))
    station.send(STOP, 101, to=(1, 0))
    station.mav.command_int_send(1, 0, 0, RECTANGLE, 0, 0, 0.1, 0.1, 0.2, 0.2, 101, 0, 0)
    assert station.result_of(POINT, math.nan, 0.5, 0.1) == DENIED
    assert station.result_of(RECTANGLE, 10, 10, 50, 50) == DENIED
    assert station.result_of(REQUEST, 261) == DENIED
    assert station.result_of(ARM, 1) == UNSUPPORTED
    assert handle.next_command() is None
    assert "--mavlink-system 255" in caplog.text


def test_tcp_is_connected_again_without_a_word_among_the_boxes(capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        with open_camera(SessionHandle(), f"tcp:127.0.0.1:{server.getsockname()[1]}"):
            for _ in range(2):
                with server.accept()[0] as channel:
                    station = GroundStation(lambda: channel.recv(4096), channel.send)
                    assert station.result_of(REQUEST, 259) == ACCEPTED
    assert capsys.readouterr().out == ""


def test_udpin_answers_everyone_that_it_has_heard():
    address = "127.0.0.1", free_port(socket.SOCK_DGRAM)
    with (
        open_camera(SessionHandle(), "udpin:{}:{}".format(*address)) as link,
        socket.socket(type=socket.SOCK_DGRAM) as first,
        socket.socket(type=socket.SOCK_DGRAM) as second,
    ):
        until(lambda: link.has_tried)
        stations = []
        for channel in (first, second):
            channel.connect(address)
            channel.settimeout(PATIENCE)
            stations.append(GroundStation(partial(channel.recv, 4096), channel.send))
            assert stations[-1].result_of(REQUEST, 260) == ACCEPTED
        assert stations[0].next("COMMAND_ACK").command == REQUEST


def test_udpin_keeps_the_sixteen_peers_that_it_heard_last():
    address = "127.0.0.1", free_port(socket.SOCK_DGRAM)
    with link_opener("udpin:{}:{}".format(*address))() as link, ExitStack() as stack:
        peers = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(17)]
        for peer in (*peers[:16], peers[0], peers[16]):
            peer.sendto(b"hello", address)
            assert link.read(PATIENCE) == b"hello"
        link.write(b"answer")
        forgotten = peers.pop(1)
        for peer in peers:
            peer.settimeout(PATIENCE)
            assert peer.recv(16) == b"answer"
        with pytest.raises(BlockingIOError):
            forgotten.recv(16, socket.MSG_DONTWAIT)


def test_a_udp_send_error_is_reported_once_and_changes_nothing(linked, caplog):
    station, handle = linked
    station.send(STOP)
    _, done = handle.next_command(PATIENCE)
    assert station.result_of(SET_INTERVAL, 275, 50_000) == ACCEPTED
    with mock.patch.object(socket.socket, "sendto", side_effect=OSError(errno.ENETUNREACH, "no route")) as sendto:
        until(lambda: sendto.call_count > 1)
    done.set_result(None)
    assert station.next("COMMAND_ACK").command == STOP  # The station hears only the port that it heard first.
    assert station.result_of(GET_INTERVAL, 275) == ACCEPTED
    assert station.next("MESSAGE_INTERVAL").interval_us == 50_000
    assert caplog.text.count("no route") == 1


def test_a_truncated_datagram_holds_nothing_back_and_a_split_message_is_joined(linked):
    station, _ = linked
    command = station.mav.command_long_encode(1, 100, REQUEST, 0, 260, *[0] * 6).pack(station.mav)
    station.write(b"\xfd\xff\x00\x00")
    assert station.result_of(REQUEST, 260) == ACCEPTED
    station.write(command[:15])
    station.write(command[15:])
    assert station.next("COMMAND_ACK").command == REQUEST


def test_a_rate_is_kept_between_polls_and_not_made_up_after_a_stall():
    sent = []
    camera = _Camera(SessionHandle(), None, SimpleNamespace(write=sent.append, is_busy=False), 1, 100)
    GroundStation(None, camera.receive).send(SET_INTERVAL, 275, 33_333)
    for start in (0, 60.01):
        sent.clear()
        with mock.patch("moetrack.runtime.station.mavlink.monotonic") as clock:
            for poll in range(98):
                clock.return_value = start + poll / 100
                camera.send_what_is_due()
        assert sum(message.get_type() == STATUS for message in common.MAVLink(None).parse_buffer(b"".join(sent))) == 30


def test_a_host_that_cannot_be_found_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(socket, "gethostbyname", mock.Mock(side_effect=socket.gaierror("no such name")))
    with open_camera(SessionHandle(), "udpout:localhost:14550"):
        until(lambda: "the MAVLink link is away (no such name)" in caplog.text)


@pytest.fixture
def serial_port():
    """A station, the endpoint of the port that it is wired to, and that port."""
    ours, theirs = os.openpty()
    station = GroundStation(lambda: os.read(ours, 4096), lambda data: os.write(ours, data))
    yield station, f"{os.ttyname(theirs)},115200", theirs
    os.close(ours)
    os.close(theirs)


def test_a_serial_port_works(serial_port):
    station, endpoint, _ = serial_port
    with open_camera(SessionHandle(), endpoint):
        station.next("HEARTBEAT")
        assert station.result_of(REQUEST, 259) == ACCEPTED


def test_an_unplugged_serial_port_is_reported_without_a_word_among_the_boxes(capsys, caplog):
    ours, theirs = os.openpty()
    with open_camera(SessionHandle(), f"{os.ttyname(theirs)},115200") as link:
        os.close(theirs)
        until(lambda: link.has_tried)
        os.close(ours)
        until(lambda: "the MAVLink link is away" in caplog.text)
        link.check()
    assert capsys.readouterr().out == ""


def test_a_blocked_link_holds_up_neither_tracking_nor_commands_nor_the_exit(scene, serial_port):
    (station, endpoint, port), handle = serial_port, SessionHandle()
    captures = (Capture((frame.rgb, frame.tir), number / 30) for number, frame in enumerate(itertools.cycle(scene)))
    with MultiTracker(device="cpu", threads=1) as tracker, open_camera(handle, endpoint) as link:
        station.next("HEARTBEAT")
        assert station.result_of(SET_INTERVAL, 275, 1) == ACCEPTED
        termios.tcflow(port, termios.TCOOFF)
        session = Session(tracker, StreamInfo(("rgb", "tir"), is_live=True), [], [scene[0].box], handle)
        views = (session.process(capture) or handle.view for capture in captures)
        (thread,) = (thread for thread in threading.enumerate() if thread.name == link.name)
        link_clock = time.pthread_getcpuclockid(thread.ident)
        started, link_started = time.monotonic(), time.clock_gettime(link_clock)
        states = [next(views).step.target.state for _ in range(len(scene))]
        time.sleep(0.5)
        assert states == ["tracking"] * len(scene)
        # A thread that retried its writes would take the interpreter from the tracker.
        assert time.clock_gettime(link_clock) - link_started < 0.1 * (time.monotonic() - started)

        station.send(STOP)
        until(lambda: next(views).step.target.state == "idle")
        station.heard.clear()
        termios.tcflow(port, termios.TCOON)
        station.next(STATUS, lambda status: status.tracking_status == 0)
        assert sum(message.get_type() == STATUS for message in station.heard) < 20, "stale boxes were queued"

        termios.tcflow(port, termios.TCOOFF)
        time.sleep(0.05)
    assert not thread.is_alive()


def test_a_peer_that_reads_slowly_gets_whole_messages(serial_port):
    station, endpoint, _ = serial_port
    message = common.MAVLink_camera_settings_message(1, 1, math.nan, math.nan).pack(station.mav)
    with link_opener(endpoint)() as link:
        until(lambda: [link.write(message) for _ in range(1000)] and link.is_busy)
        for _ in range(1000):
            link.write(message)
        while link.is_busy:
            station.next("CAMERA_SETTINGS")
            link.read(0)
        link.write(common.MAVLink_heartbeat_message(30, 8, 0, 0, 4, 3).pack(station.mav))
        station.next("HEARTBEAT")
    assert station.mav.total_receive_errors == 0


@pytest.mark.parametrize(
    "endpoint", ["14550", "udpin:127.0.0.1", "udpout:127.0.0.1:70000", "flight.tlog", "/dev/ttyTHS1,0"]
)
def test_an_endpoint_is_not_guessed_at(endpoint):
    with pytest.raises(InputError, match="not an endpoint"):
        open_camera(SessionHandle(), endpoint)


@pytest.mark.parametrize("kind", ["udpout", "udpin", "tcp"])
def test_a_malformed_host_is_refused_before_a_socket_is_opened(kind):
    with pytest.raises(InputError, match="not an endpoint"):
        link_opener(f"{kind}:127.0..1:14550")
