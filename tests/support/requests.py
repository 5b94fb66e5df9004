"""Search requests that all differ from each other."""

from moetrack.runtime.backends.search import SearchInput, SearchRequest
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import EXPERTS, MODALITIES
from moetrack.runtime.synthetic.scene import aerial_scene

FRAMES = list(aerial_scene(4, blinding=False))
MODES = (EXPERTS, ("tir",), ("rgb",), ("fused",), ("rgb", "tir"), ("tir", "fused"))


def varied_requests(backend, modes):
    def row(modality, number):
        pictures = [view_picture(getattr(frame, modality), modality) for frame in FRAMES]
        wanted = [(modality, pictures[index], FRAMES[index].box) for index in (number % 2, 2)]
        left, top, side = window_around(FRAMES[3].box, 4)
        return SearchInput(pictures[3], (left + number, top, side + number), tuple(backend.make_templates(wanted)))

    return [
        SearchRequest({modality: row(modality, 3 * index + k) for k, modality in enumerate(MODALITIES)}, mode)
        for index, mode in enumerate(modes)
    ]
