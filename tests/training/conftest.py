import cv2
import numpy as np
import pytest

from moetrack.runtime.synthetic.scene import aerial_scene
from support.videos import write_folder, write_video


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A user's data: two cameras as frames, one camera as a video, and stills of each kind."""
    root = tmp_path_factory.mktemp("données d'essai")
    frames = list(aerial_scene(12, (320, 240), blinding=False))
    write_folder(root / "sequences/pair/rgb", [frame.rgb for frame in frames])
    write_folder(root / "sequences/pair/tir", [frame.tir.astype(np.uint16) * 40 for frame in frames])
    (root / "sequences/lone").mkdir()
    write_video(root / "sequences/lone/video.mp4", [frame.rgb for frame in frames])
    for name in ("pair", "lone"):
        np.savetxt(root / "sequences" / name / "groundtruth.txt", [frame.box for frame in frames], delimiter=",")

    mask = cv2.circle(np.zeros((240, 320), np.uint8), (100, 100), 30, 255, -1)
    for name, picture in {
        "masked/images": frames[0].rgb,
        "masked/masks": mask,
        "boxed/images": frames[5].rgb,
        "paired/visible": frames[9].rgb,
        "paired/infrared": frames[9].tir,
    }.items():
        write_folder(root / "stills" / name, [picture])
    (root / "stills/boxed/labels").mkdir()
    (root / "stills/boxed/labels/0.txt").write_text("3 0.5 0.25 0.1 0.2\n")
    return root
