"""The one run of the real teacher."""

import numpy as np
import pytest
import torch
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from moetrack import ModelError
from moetrack.training.labelling import sam
from support.footage import frames, true_box

TEACHER, CPU = "facebook/sam2.1-hiera-tiny", torch.device("cpu")


def test_batched_crops_get_the_masks_of_the_librarys_own_session(monkeypatch):
    monkeypatch.setattr(sam, "has_bfloat16", lambda device: False)
    pictures = frames(count=sam.RECENT_MEMORIES + 1, rows=(0, 1))
    crops = np.pad(np.array(pictures)[:, :, : sam.SIZE].transpose(0, 3, 1, 2), [(0, 0), (0, 0), (0, 64), (0, 0)])
    corners = np.array([(x, y, x + w, y + h) for x, y, w, h in (true_box(0, 1), true_box(0))], np.float32)
    ours = sam.Sam(TEACHER, CPU)
    steps = [ours.start(crops[[0, 0]], corners)]
    steps.append(ours.step(crops[[1, 1]], steps[-1][1]))
    steps.append(ours.step(crops[[2]], steps[-1][1].of_rows([1])))
    steps.append(ours.step(crops[[3]], steps[-1][1]))

    model = sam.load_model(TEACHER, Sam2VideoModel, sam.SIZE, torch.float32, CPU)
    session = Sam2VideoInferenceSession(dtype=torch.float32)
    prompt = {"point_coords": torch.tensor(corners[1]).view(1, 1, 2, 2), "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    mean, deviation = (torch.tensor(one)[:, None, None] for one in (sam.MEAN, sam.DEVIATION))
    for crop, (masks, memory) in zip(crops, steps, strict=True):
        logits = model(session, frame=(torch.tensor(crop) / 255 - mean) / deviation).pred_masks
        expected = torch.nn.functional.interpolate(logits, sam.SIZE, mode="bilinear")[0, 0].numpy() > 0
        assert expected.sum() == pytest.approx(np.pi / 4 * 21 * 31, rel=0.2)
        assert (masks.inside[-1] != expected).sum() <= 2
        pointer = session.get_output(0, memory.frames - 1, "object_pointer", memory.frames == 1)
        torch.testing.assert_close(memory.pointers[-1][:, -1].flatten(), pointer.flatten(), rtol=0, atol=0.01)

    x, y, w, h = true_box(0)
    clicked = ours.at_points(crops[0].repeat(2, 1).repeat(2, 2), 2 * np.array([[x + w / 2, y + h / 2]]))
    best, disc = clicked.inside[clicked.quality.argmax()], steps[0][0].inside[1]
    assert (best & disc).sum() > 0.8 * (best | disc).sum()


def test_a_folder_that_holds_no_teacher_is_refused(tmp_path):
    with pytest.raises(ModelError, match="--teacher"):
        sam.Sam(str(tmp_path), CPU)
