"""The first template standing in for the recent one, against back ends that only ever had one or the other."""

from contextlib import closing

import pytest

from moetrack.runtime.geometry import window_around
from moetrack.runtime.loading import open_model
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.synthetic.scene import aerial_scene

FRAMES = list(aerial_scene(12, blinding=False))


def pictures(frame, modalities=("rgb", "tir")):
    return {modality: view_picture(getattr(frame, modality), modality) for modality in modalities}


def search(backend, first_only=False, mode=EXPERTS):
    return backend.search(pictures(FRAMES[-1]), window_around(FRAMES[-1].box, 4), mode, first_only)


def refresh(backend, frame, modalities=("rgb", "tir")):
    backend.set_templates(pictures(frame, modalities), frame.box, recent_only=True)


@pytest.fixture
def backend():
    with closing(open_model(None, "cpu", 1).backend) as opened:
        opened.set_templates(pictures(FRAMES[0]), FRAMES[0].box)
        yield opened


def test_the_recent_template_is_set_aside_and_comes_back(backend):
    first = search(backend)
    refresh(backend, FRAMES[5])
    recent = search(backend)
    assert recent != first
    search(backend, first_only=True, mode=("tir",))
    assert [search(backend, first_only) for first_only in (True, True, False, True)] == [first, first, recent, first]


def test_one_that_is_cut_meanwhile_is_kept(backend):
    refresh(backend, FRAMES[5])
    refresh(backend, FRAMES[9], ["rgb"])
    expected = search(backend)
    refresh(backend, FRAMES[5])
    search(backend, first_only=True)
    refresh(backend, FRAMES[9], ["rgb"])
    assert search(backend) == expected
