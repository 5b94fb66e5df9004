"""From a click to a box."""

from contextlib import closing

import pytest

from moetrack import InputError
from moetrack.runtime.geometry import centre_of, iou
from moetrack.runtime.loading import open_model
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.synthetic.scene import aerial_scene
from moetrack.runtime.tracking.click import box_at


def clicked(model, frame, modalities, point):
    pictures = {modality: view_picture(getattr(frame, modality), modality) for modality in modalities}
    with closing(open_model(model, "cpu", 1).backend) as backend:
        return box_at(backend, pictures, frame.rgb.shape[1::-1], point)


@pytest.mark.parametrize("size", [(320, 240), (1280, 960)])
@pytest.mark.parametrize("modalities", [("rgb",), ("tir",), ("rgb", "tir")])
def test_a_click_beside_the_centre_of_a_car_gives_its_box(size, modalities):
    (frame,) = aerial_scene(1, size, blinding=False)
    x, y = centre_of(frame.box)
    assert iou(clicked(None, frame, modalities, (x + frame.box[2] / 10, y - frame.box[3] / 10)).box, frame.box) > 0.6


def test_a_click_in_a_corner_gives_a_box_inside_the_picture():
    (frame,) = aerial_scene(1, (320, 240), blinding=False)
    x, y, w, h = clicked(None, frame, ["rgb"], (319.5, 0)).box
    assert 0 <= x < x + w <= 320 and 0 <= y < y + h <= 240


def test_a_model_that_never_learnt_clicks_refuses_one(tiny_folder):
    (frame,) = aerial_scene(1, (320, 240), blinding=False)
    with pytest.raises(InputError, match="give a box"):
        clicked(tiny_folder, frame, ["rgb"], (100, 100))
