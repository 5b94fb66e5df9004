"""RTSP from GStreamer's server, real pipelines, and FFmpeg's V4L2 input on a stand-in for a driver."""

import os
import signal
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources import frame_channels
from moetrack.runtime.sources.gstreamer import read_pipeline
from moetrack.runtime.sources.opening import open_feed
from moetrack.runtime.sources.regions import Region
from moetrack.runtime.yuv import YuvPicture
from support.commands import refusal
from support.live import free_port, until
from support.videos import read_with_opencv

HALVES = ["--rgb-region=left", "--tir-region=right"]


def having(*cameras):
    return lambda entry: cameras == tuple(name for name, seen in entry["cameras"].items() if seen["age_ms"] is not None)


def has_password(text):
    return "hunter2" in text or "Zebra" in text


def test_tracking_outlives_cameras_that_stall_die_and_return(scene, rtsp_camera, tracking, tmp_path):
    rgb, tir = rtsp_camera(), rtsp_camera()
    (tmp_path / "boxes.txt").write_text("an earlier flight")
    box = ",".join(map(str, scene[0].box))
    run = tracking(f"--rgb={rgb.url}", f"--tir={tir.url}", *HALVES, f"--box={box}", "--out=boxes.txt", "--video=v.mp4")
    run.log = tmp_path / "log-2.jsonl"
    run.next_entry(lambda entry: "fused" in entry["scores"])

    rgb.process.send_signal(signal.SIGSTOP)
    assert list(run.next_entry(having("tir"))["scores"]) == ["tir"]
    run.until_printed(r"the visible camera is away \(it has fallen silent")
    rgb.process.send_signal(signal.SIGCONT)
    run.next_entry(lambda entry: having("rgb", "tir")(entry) and entry["cameras"]["rgb"]["reconnections"])

    tir.kill()
    assert list(run.next_entry(having("rgb"))["scores"]) == ["rgb"]
    rgb.kill()
    run.until_printed(r"the visible camera is away \(Connection refused")
    tir.start()
    run.next_entry(lambda entry: having("tir")(entry) and entry["cameras"]["tir"]["reconnections"])

    assert run.terminate() == 0
    entries = run.entries()
    assert [entry["frame"] for entry in entries] == list(range(len(entries)))
    assert all(0 <= entry["tracker_ms"] <= entry["latency_ms"] + 0.1 for entry in entries)
    assert len(np.loadtxt(tmp_path / "boxes-2.txt", delimiter=",")) == len(entries)
    assert 0 < len(read_with_opencv(tmp_path / "v-2.mp4")) <= len(entries)
    assert (tmp_path / "boxes.txt").read_text() == "an earlier flight"
    assert f"{len(entries)} frames" in run.printed()
    assert not has_password(run.printed() + run.log.read_text())


@pytest.mark.parametrize("pipeline", [None, "gst:rtspsrc location={} protocols=tcp ! rtph264depay ! decodebin"])
def test_one_stream_holds_both_sensors(scene, rtsp_camera, pipeline):
    source = (pipeline or "{}").format(rtsp_camera().url)
    with open_feed({"rgb": source, "tir": source}, {"rgb": Region("left"), "tir": Region("right")}) as feed:
        rgb, tir = until(lambda: (capture := next(feed.captures)).time and map(np.asarray, capture.pair))
    assert (
        min(
            np.abs(rgb - frame.rgb.astype(int)).mean() + np.abs(tir[..., 1] - frame.tir.astype(int)).mean()
            for frame in scene
        )
        < 10
    )


def test_a_wrong_password_is_refused_and_not_repeated(rtsp_camera):
    url = rtsp_camera().url.replace("pilot:", "pilot:wrong")
    with open_feed({"rgb": url}, {}) as feed, pytest.raises(InputError, match="refuses the user name") as caught:
        until(lambda: not next(feed.captures))
    assert not has_password("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("rtsp://pilot:hunter2@Zebra@127.0.0.1:{}/camera?password=hunter2", "Connection refused"),
        ("rtps://pilot:hunter2@127.0.0.1:{}/camera", "cameras start with"),
        ("rtspsrc user-pw=hunter2 ! decodebin", "cameras start with"),
        ("gst:rtspsrc location=rtsp://pilot:hunter2@127.0.0.1:{}/camera ! decodebin", "Could not open"),
        ("gst:videotestsrc pattern=rtsp://pilot:hunter2@127.0.0.1:{}/camera", "could not set property"),
        ("gst:rtspsrc user-pw = hunter2!Zebra ! Zebra", "no element"),
        ("gst:rtspsrc user-pw='hunter2", "unclosed quote"),
        ("gst:filesrc location=rtsp://pilot:hunter2@127.0.0.1:{}/camera ! decodebin", "not found"),
    ],
)
def test_no_failure_shows_the_password(gstreamer, source, cause, caplog, capfd, monkeypatch):
    monkeypatch.setenv("GST_DEBUG", "3")
    try:
        with open_feed({"rgb": source.format(free_port())}, {}) as feed:
            said = until(lambda: next(feed.captures) and caplog.text)
    except InputError as error:
        said = str(error)
    assert cause in said
    assert not has_password(said + "".join(capfd.readouterr()))


def test_an_unquoted_pipeline_is_refused_and_not_repeated():
    line = refusal("moetrack", "track", "--rgb", "gst:rtspsrc", "user-pw=hunter2", "!", "decodebin", "--box=1,1,9,9")
    assert "quote a pipeline" in line
    assert not has_password(line)


def test_a_camera_and_a_recording_do_not_mix():
    with pytest.raises(InputError, match="two of a kind"), open_feed({"rgb": "gst:videotestsrc", "tir": "a.mp4"}, {}):
        pass


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [("gray8", "u1", 1), ("gray16-le", "<u2", 1), ("gray16-be", ">u2", 1), ("bgr", "u1", 3), ("bgrx", "u1", 4)],
)
@pytest.mark.parametrize("share_memory", [True, False])
def test_a_pipelines_samples_arrive_unchanged(gstreamer, tmp_path, name, dtype, channels, share_memory):
    """The width is odd, so that rows are padded, and the file's name is one that a shell would act on."""
    path, row_bytes = tmp_path / "a b;$(c).raw", 4 * -(-37 * channels * np.dtype(dtype).itemsize // 4)
    rows = np.random.default_rng(0).integers(0, 256, (2, 20, row_bytes), np.uint8)
    rows.tofile(path)
    pipeline = f"filesrc location='{path}' ! rawvideoparse format={name} width=37 height=20"
    with closing(read_pipeline(pipeline, Event(), share_memory=share_memory)) as pictures:
        received = [next(pictures)[0], next(pictures)[0]]
        with pytest.raises(ConnectionError):
            next(pictures)
    np.testing.assert_array_equal(
        received, rows.view(dtype)[..., : 37 * channels].reshape(2, 20, 37, -1)[..., :3].squeeze()
    )


@pytest.mark.parametrize(
    ("name", "colorimetry"),
    [
        ("NV12", "bt709"),
        ("I420", "1:4:0:0"),
        ("Y42B", "bt601"),
        ("Y444", "bt2020"),
        ("YUY2", "bt709"),
        ("UYVY", "bt601"),
    ],
)
def test_a_pipelines_yuv_is_not_converted_and_has_gstreamers_colours(gstreamer, name, colorimetry):
    """The sides are odd, so that rows and planes are padded."""
    source = f"videotestsrc pattern=smpte75 ! video/x-raw,format={name},width=213,height=37,colorimetry={colorimetry}"
    found = []
    # By way of 16 bits, because its 8-bit arithmetic comes out up to 5 levels too dark.
    to_bgr = "videoconvert ! video/x-raw,format=ARGB64 ! videoconvert dither=none ! video/x-raw,format=BGR"
    for pipeline in (source, f"{source} ! {to_bgr}"):
        with closing(read_pipeline(pipeline, Event())) as pictures:
            found.append(next(pictures)[0])
    assert isinstance(found[0], YuvPicture)
    middles = np.s_[:, 15::30]  # Of the bars, at whose edges GStreamer interpolates the chroma.
    assert np.abs(np.asarray(found[0])[middles] - found[1][middles].astype(int)).max() <= 3


@pytest.fixture
def shared_memory(gstreamer):
    with closing(frame_channels.open_channel()) as channel:
        if not isinstance(channel, frame_channels.SharedMemoryChannel):
            pytest.skip("needs Debian's gstreamer1.0-plugins-bad, and 1 GB in /dev/shm")


def test_shared_frames_stay_intact_while_held_and_make_room_when_dropped(shared_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(frame_channels, "_AREA_BYTES", 16 * 4096)
    monkeypatch.setattr(frame_channels, "_MOST_HELD_BYTES", 8 * 4096)
    np.arange(200, dtype=np.uint8).repeat(4096).tofile(tmp_path / "raw")
    pipeline = f"filesrc location={tmp_path}/raw ! rawvideoparse format=gray8 width=64 height=64"
    with closing(read_pipeline(pipeline, Event())) as pictures:
        kept = [picture[8:, 8:] for picture, _ in islice(pictures, 0, 200, 5)]
    assert [np.unique(picture).tolist() for picture in kept] == [[number] for number in range(0, 200, 5)]


def test_a_pipeline_ends_with_a_reader_that_is_killed(shared_memory):
    program = """if True:
        import os, pathlib, signal, threading
        from moetrack.runtime.sources.gstreamer import read_pipeline
        pictures = read_pipeline("videotestsrc is-live=true", threading.Event())
        next(pictures)
        print(pathlib.Path(f"/proc/self/task/{os.getpid()}/children").read_text(), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    launcher = int(subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=90).stdout)

    def has_ended():
        with suppress(OSError):
            return not Path(f"/proc/{launcher}/cmdline").read_bytes()  # That of a zombie is empty.
        return True

    until(has_ended)
    assert not list(Path("/dev/shm").glob(f"shmpipe.*{launcher}.*"))


@pytest.fixture
def thermal_device(tmp_path):
    if sys.platform != "linux":
        pytest.skip("V4L2 is Linux's")
    library, device = tmp_path / "v4l2.so", tmp_path / "boson"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("v4l2_stand_in.c")], check=True)
    np.arange(20_000, 20_000 + 50 * 64, dtype="<u2").tofile(device)
    return device, os.environ | {"LD_PRELOAD": str(library)}


def test_y16_keeps_its_depth_and_loses_its_telemetry_rows(thermal_device, tmp_path):
    device, environment = thermal_device
    program = """if True:
        import sys, numpy
        from moetrack.runtime.sources.opening import open_feed
        from moetrack.runtime.sources.regions import Region
        with open_feed({"tir": sys.argv[1]}, {"tir": Region("0,0,64,48")}) as feed:
            picture = next(capture for capture in feed.captures if capture.time).pair[1]
        numpy.save(sys.argv[2], picture)  # The driver's buffers are unmapped by now.
    """
    arguments = [f"v4l2:{device}?format=y16&size=64x50&fps=30", tmp_path / "picture.npy"]
    subprocess.run([sys.executable, "-c", program, *arguments], env=environment, check=True, timeout=90)
    picture = np.load(tmp_path / "picture.npy")
    assert picture.dtype == np.uint16
    np.testing.assert_array_equal(picture, np.arange(20_000, 20_000 + 48 * 64).reshape(48, 64))


def test_a_camera_that_stalls_is_reported_connected_again_and_closed(thermal_device, tmp_path):
    device, environment = thermal_device
    program = """if True:
        import os, pathlib, sys, threading
        from moetrack.runtime.sources import opening, v4l2
        v4l2.SILENCE_TIMEOUT, stall = 0.5, pathlib.Path(os.environ["STALL"])
        with opening.open_feed({"tir": sys.argv[1]}, {}) as feed:
            next(capture for capture in feed.captures if capture.time)
            stall.touch()
            for _ in range(3):  # Half a second each.
                next(capture for capture in feed.captures if not capture.time)
            v4l2.SILENCE_TIMEOUT = 600
            stall.unlink()
            next(capture for capture in feed.captures if capture.cameras["tir"].reconnections)
            stall.touch()
            next(capture for capture in feed.captures if not capture.time)
        assert threading.active_count() == 1
    """
    command = [sys.executable, "-c", program, f"v4l2:{device}?format=y16"]
    environment |= {"STALL": str(tmp_path / "stall")}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
    assert process.returncode == 0, process.stderr
    assert process.stderr.splitlines() == [
        "the thermal camera is away (it has fallen silent); trying again",
        "the thermal camera is connected",
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("format=yuyv", "gives gray16le at 64x50"), ("size=640x512", "at 64x50"), ("y16", "not understood")],
)
def test_a_setting_that_the_driver_lacks_is_refused(thermal_device, settings, cause):
    device, environment = thermal_device
    arguments = [f"--tir=v4l2:{device}?{settings}", "--box=9,9,9,9", "--device=cpu"]
    assert cause in refusal("moetrack", "track", *arguments, env=environment, timeout=90)
