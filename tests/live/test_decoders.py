"""Hardware decoding, with software standing in for NVDEC and for a Jetson's plug-in."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from threading import Event

import av
import numpy as np
import pytest
from av.codec.hwaccel import HWAccel

from moetrack.runtime.sources import decoders, jetson, opening, rtsp, video
from moetrack.runtime.sources.opening import open_feed
from moetrack.runtime.yuv import YuvPicture
from support.live import PATIENCE, until
from support.videos import number_of, numbered_picture, write_video

PICTURES = [numbered_picture(number) for number in range(12)]


@pytest.fixture
def on_jetson(gstreamer, tmp_path, monkeypatch):
    if subprocess.run(["gst-inspect-1.0", "--exists", "openh264dec"]).returncode:
        pytest.skip("needs Debian's gstreamer1.0-plugins-bad")
    stand_in = Path(__file__).with_name("jetson_stand_in.py")
    for tool in ("gst-launch-1.0", "gst-inspect-1.0"):
        script = f'#!/bin/sh\nexec "{sys.executable}" "{stand_in}" "{tmp_path}" "{shutil.which(tool)}" "$@"\n'
        (tmp_path / tool).write_text(script)
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(decoders.platform, "release", lambda: "5.15.148-tegra")
    jetson._properties.cache_clear()
    yield tmp_path
    jetson._properties.cache_clear()


@pytest.fixture
def on_rtx(monkeypatch):
    """Records the accelerators asked of FFmpeg. With `works` unset it fails as for a codec that NVDEC lacks."""

    class Gpu:
        works, asked = True, ()

    def open_on_cpu(*arguments, hwaccel=None, **options):
        if hwaccel:
            Gpu.asked += (hwaccel,)
            if not Gpu.works:
                raise RuntimeError("Hardware accelerated decode requested but no stream is compatible")
        return real_open(*arguments, **options)

    real_open = av.open
    monkeypatch.setattr(av, "open", open_on_cpu)
    monkeypatch.setattr(opening, "hardware_decoder", lambda: decoders.NVDEC)
    for module in (rtsp, video):
        monkeypatch.setattr(module, "nvdec", lambda: HWAccel("cuda", allow_software_fallback=False))
    return Gpu


def assert_shows_the_scene(url, scene, **options):
    with open_feed({"rgb": url}, {}, **options) as feed:
        picture = until(lambda: next(feed.captures).pair[0])
    assert isinstance(picture, YuvPicture)
    assert min(np.abs(np.asarray(picture)[:, :320] - frame.rgb.astype(int)).mean() for frame in scene) < 6


def test_a_jetson_decodes_rtsp_at_low_latency_with_no_password_on_a_command_line(on_jetson, rtsp_camera, scene, caplog):
    assert_shows_the_scene(rtsp_camera().url, scene)
    pipeline = (on_jetson / "pipeline").read_text()
    assert "nvv4l2decoder enable-max-performance=true disable-dpb=true ! nvvidconv" in pipeline
    assert "hunter2" not in pipeline
    assert caplog.messages == ["the visible camera is decoded by nvv4l2decoder"]


def test_a_jetson_gives_each_picture_before_the_next_packet_and_with_its_timestamp(on_jetson, tmp_path):
    path, seen = write_video(tmp_path / "a.ts", PICTURES, preset="ultrafast", tune="zerolatency"), Event()

    def one_at_a_time():
        with av.open(str(path)) as container:
            for packet in container.demux():
                if packet.size and packet.pts > container.streams[0].start_time:  # It joins between key frames.
                    yield packet
                    assert not (packet.is_keyframe or seen.is_set()) or seen.wait(PATIENCE)

    with closing(jetson.JetsonDecoder().decode(one_at_a_time(), Event())) as pictures:
        first, _ = next(pictures)
        seen.set()
        second, _ = next(pictures)
        with pytest.raises(ConnectionError, match="the stream ended"):
            next(pictures)
    assert [number_of(picture) for picture in (first, second)] == [10, 11]


def test_a_jetson_keeps_b_frames_in_order(on_jetson, tmp_path):
    with av.open(str(write_video(tmp_path / "a.ts", PICTURES, bf="2", b_strategy="0"))) as container:
        packets = (packet for packet in container.demux() if packet.size)
        with closing(jetson.JetsonDecoder().decode(packets, Event())) as pictures:
            next(pictures)
    assert "disable-dpb" not in (on_jetson / "pipeline").read_text()


@pytest.mark.parametrize("fault", ["broken", "missing"])
def test_a_jetson_says_when_it_falls_back(on_jetson, rtsp_camera, scene, caplog, fault):
    if fault == "broken":
        (on_jetson / "broken").touch()
    else:
        (on_jetson / "gst-inspect-1.0").write_text("#!/bin/sh\nexit 255\n")
    assert_shows_the_scene(rtsp_camera().url, scene)
    (message,) = caplog.messages
    assert message.startswith("the visible camera is decoded by the CPU, not nvv4l2decoder: ")


@pytest.mark.parametrize(("works", "said"), [(True, "by NVDEC"), (False, "by the CPU, not NVDEC: it does not take")])
def test_an_rtx_decodes_cameras_and_files_or_says_why_not(
    on_rtx, rtsp_camera, gimbal_video, scene, caplog, works, said
):
    on_rtx.works = works
    for source in (rtsp_camera().url, str(gimbal_video)):
        on_rtx.asked = ()
        caplog.clear()
        assert_shows_the_scene(source, scene)
        assert on_rtx.asked
        assert [said in message for message in caplog.messages] == [True]


def test_the_cpu_decodes_when_asked_to(on_rtx, rtsp_camera, scene, caplog):
    assert_shows_the_scene(rtsp_camera().url, scene, use_hardware=False)
    assert (on_rtx.asked, caplog.messages) == ((), ["the visible camera is decoded by the CPU"])


def test_a_driver_that_cannot_start_cuda_is_named(monkeypatch, gimbal_video, scene, caplog):
    if decoders.hardware_decoder():
        pytest.skip("needs a machine without a hardware decoder")
    monkeypatch.setattr(opening, "hardware_decoder", lambda: decoders.NVDEC)
    assert_shows_the_scene(str(gimbal_video), scene)
    assert "by the CPU, not NVDEC: CUDA cannot be started" in caplog.text
