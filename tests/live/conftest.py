import shutil
import subprocess

import cv2
import numpy as np
import pytest

from moetrack.runtime.synthetic.scene import aerial_scene
from support.live import PATIENCE, SYSTEM_PYTHON, Command, RtspCamera, Tracking
from support.videos import write_video


@pytest.fixture(scope="session")
def scene():
    return list(aerial_scene(8, (320, 240), blinding=False))


@pytest.fixture(scope="session")
def gstreamer():
    if not shutil.which("gst-launch-1.0"):
        pytest.skip("needs Debian's gstreamer1.0-tools, gstreamer1.0-plugins-base and gstreamer1.0-plugins-good")


@pytest.fixture(scope="session")
def gimbal_video(scene, tmp_path_factory, gstreamer):
    """A minute of both sensors side by side, in which the target sways about its first box."""
    probe = [SYSTEM_PYTHON, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    if not shutil.which(SYSTEM_PYTHON) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Debian's python3-gi and gir1.2-gst-rtsp-server-1.0")
    pictures = [np.hstack([frame.rgb, cv2.cvtColor(frame.tir, cv2.COLOR_GRAY2BGR)]) for frame in scene]
    path = tmp_path_factory.mktemp("gimbal") / "both.mp4"
    return write_video(path, (pictures + pictures[-2:0:-1]) * 43, fps=10, preset="ultrafast", g="5")


@pytest.fixture
def rtsp_camera(gimbal_video):
    cameras = []
    yield lambda: cameras.append(RtspCamera(gimbal_video)) or cameras[-1]
    for camera in cameras:
        camera.kill()


@pytest.fixture
def tracking(tmp_path):
    runs = []
    yield lambda *arguments, **options: runs.append(Tracking(tmp_path, *arguments, **options)) or runs[-1]
    for run in runs:
        run.kill()


@pytest.fixture
def reviewing(tmp_path):
    runs = []

    def start(*arguments):
        runs.append(Command(tmp_path, "review", "--device=cpu", "--threads=1", "--at=0", *arguments))
        return runs[-1], runs[-1].until_printed(r"http://127\.0\.0\.1:\d+/")[0]

    yield start
    for run in runs:
        run.kill()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Debian's chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        # No name resolves, so that the browser reaches nothing but the tests' own servers.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline, "--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1000, "height": 640}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        errors = []
        context.on("weberror", lambda fault: errors.append(fault.error))
        yield context.new_page()
    assert not errors
