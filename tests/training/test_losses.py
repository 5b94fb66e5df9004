"""The losses, against values worked out by hand and a plain transcription of CenterNet's target."""

import math

import numpy as np
import pytest
import torch

from moetrack.training.losses import _centre_heat, expert_loss, overlaps

TRUTH = torch.tensor([[0.5625, 0.3125, 0.25, 0.25]])  # the middle of cell (row 2, column 4) of 8
YES, NO = torch.tensor([True]), torch.tensor([False])


def maps_for(truth, scores):
    """Every cell points at `truth`."""
    cells = torch.arange(8.0)
    x, y, w, h = truth[0]
    planes = [
        scores,
        (8 * x - cells).expand(8, 8),
        (8 * y - cells)[:, None].expand(8, 8),
        w.expand(8, 8),
        h.expand(8, 8),
    ]
    return torch.stack(planes)[None]


def test_overlaps_by_hand():
    iou, giou = overlaps(torch.tensor([1.0, 1, 2, 2]), torch.tensor([[2.0, 2, 2, 2], [5, 1, 2, 2]]))
    assert iou.tolist() == pytest.approx([1 / 7, 0])
    assert giou.tolist() == pytest.approx([1 / 7 - 2 / 9, -4 / 12])


@pytest.mark.parametrize("seed", range(20))
def test_the_heat_map_is_centernets(seed):
    x, y, w, h = np.random.default_rng(seed).uniform(0.1, 0.9, 4) * 16
    cases = [(1, h + w, w * h * 0.3 / 1.7), (4, 2 * (h + w), 0.3 * w * h), (2.8, -1.4 * (h + w), -0.3 * w * h)]
    radius = int(min((b + math.sqrt(b * b - 4 * a * c)) / 2 for a, b, c in cases))
    expected = np.zeros((16, 16))
    for row, column in np.ndindex(16, 16):
        across, down = column - round(x), row - round(y)
        if max(abs(across), abs(down)) <= radius:
            expected[row, column] = math.exp(-(across**2 + down**2) / (2 * ((2 * radius + 1) / 6) ** 2))
    grid = torch.tensor([(column, row) for row, column in np.ndindex(16, 16)])
    heat = _centre_heat(grid, torch.tensor([[[x, y, w, h]]]) / 16, 16)
    np.testing.assert_allclose(heat.reshape(16, 16), expected, atol=1e-9)


def test_the_papers_loss_by_hand():
    scores = torch.full((8, 8), 1e-4)
    scores[2, 4], scores[6, 6] = 0.5, 0.2
    half_as_wide = TRUTH * torch.tensor([1, 1, 0.5, 1])
    loss, iou = expert_loss(maps_for(half_as_wide, scores), TRUTH, YES, "centre")
    focal = -(0.5**2) * math.log(0.5) - 0.2**2 * math.log(0.8)
    assert (float(loss), float(iou)) == pytest.approx((focal + 2 * 0.5 + 5 * (0.0625 * 2 / 4), 0.5), abs=1e-5)


def test_overlap_scores_are_drawn_to_the_iou_of_their_box():
    half_as_wide = TRUTH * torch.tensor([1, 1, 0.5, 1])
    slopes = []
    for score in (0.45, 0.55):
        maps = maps_for(half_as_wide, torch.full((8, 8), score)).requires_grad_()
        expert_loss(maps, TRUTH, YES, "overlap")[0].backward()
        slopes.append(float(maps.grad[0, 0, 2, 4]))
    assert slopes[0] < 0 < slopes[1]


@pytest.mark.parametrize("meaning", ["centre", "overlap"])
def test_with_no_target_every_score_falls_and_no_box_is_taught(meaning):
    maps = maps_for(TRUTH / 2, torch.full((8, 8), 0.3)).requires_grad_()
    expert_loss(maps, TRUTH, NO, meaning)[0].backward()
    assert (maps.grad[0, 0] > 0).all() and not maps.grad[0, 1:].any()
