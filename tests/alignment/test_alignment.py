"""`moetrack align`, against mappings that OpenCV applied."""

import json

import cv2
import numpy as np
import pytest

from moetrack import InputError
from moetrack.benchmarks.alignment import error_of, random_warp
from moetrack.calibration.alignment.fit import Unsure
from moetrack.calibration.alignment.overlay import EDGE_COLOUR, draw_overlay
from moetrack.calibration.alignment.pictures import align_pictures
from moetrack.calibration.alignment.points import align_points
from moetrack.runtime.alignment import Alignment
from support.commands import refusal, succeed
from support.shared import shared
from support.videos import write_folder

RGB_SIZE, TIR_SIZE = (800, 450), (320, 256)


def cluttered(seed):
    """The same shapes for both cameras, each as bright in one as chance has it in the other."""
    random = np.random.default_rng(seed)
    rgb, tir = np.full((450, 800, 3), 90, np.uint8), np.full((450, 800), 120, np.uint8)
    for _ in range(300):
        corners = (random.uniform((0, 0), RGB_SIZE) + random.uniform(-35, 35, (3, 2))).astype(np.int32)
        cv2.fillPoly(rgb, [corners], random.uniform(0, 255, 3).tolist())
        cv2.fillPoly(tir, [corners], random.uniform(0, 255))
    return rgb, tir


def mounted(zoom, roll, stretch=1):
    """From visible to thermal, in OpenCV's coordinates, which count from the centre of the first pixel."""
    matrix = np.diag([stretch, 1]) @ cv2.getRotationMatrix2D((0, 0), roll, zoom)
    matrix[:, 2] = (160, 128) - matrix[:, :2] @ (430, 210)
    return matrix


def pair(seed, matrix):
    rgb, tir = cluttered(seed)
    return rgb, cv2.warpAffine(cv2.GaussianBlur(tir, (0, 0), 0.8), matrix, TIR_SIZE)


def worst_error(alignment, matrix):
    """In thermal pixels, at that picture's corners."""
    corners = np.array([(0, 0), (319, 0), (0, 255), (319, 255)], float)
    visible = cv2.transform(corners[None], cv2.invertAffineTransform(matrix))[0] + 0.5
    return np.abs([alignment.to_thermal((*point, 0, 0))[:2] for point in visible] - (corners + 0.5)).max()


@pytest.mark.parametrize("mount", [(1.3, 5), (0.7, -3), (0.3, 2), (0.8, 0, 1.07)], ids=str)
def test_it_finds_the_mapping_whatever_the_contrast_and_depth(mount):
    matrix = mounted(*mount)
    rgb, tir = pair(0, matrix)
    assert worst_error(align_pictures([(rgb, 30000 - tir.astype(np.uint16) * 7)]).alignment, matrix) < 1


@pytest.mark.parametrize(
    "thermal",
    [
        lambda: pair(1, mounted(0.7, 0))[1],
        lambda: pair(0, mounted(0.7, 0))[1][:, ::-1],
        lambda: np.zeros((256, 320), np.uint8),
        lambda: np.random.default_rng(0).integers(0, 256, (256, 320), np.uint8),
    ],
    ids=["another scene", "mirrored", "blank", "noise"],
)
def test_it_refuses_rather_than_guess(thermal):
    with pytest.raises(Unsure, match="no mapping is certain"):
        align_pictures([(cluttered(0)[0], thermal())])


@pytest.mark.parametrize("shapes", [[(20, 20)], [(40, 4000)], [(99, 99), (99, 98)]])
def test_pictures_of_unusable_sizes_get_a_message(shapes):
    with pytest.raises(InputError, match="the tir pictures"):
        align_pictures([(np.zeros((99, 99), np.uint8), np.zeros(shape, np.uint8)) for shape in shapes])


def test_real_pairs_are_aligned_within_3_px():
    folder, random = shared("data/stills/roadscene"), np.random.default_rng(0)
    names = sorted(path.name for path in (folder / "visible").iterdir())[::70]
    pairs = [
        [cv2.resize(cv2.imread(str(folder / camera / name)), (480, 320)) for camera in ("visible", "infrared")]
        for name in names
    ]
    for narrower in (True, False):
        assert error_of(pairs, random_warp((480, 320), random), thermal_is_narrower=narrower) < 3


POINTS = [(x, y, x - 244.5, y - 50) for x, y in [(260, 60), (560, 70), (250, 290), (540, 300), (400, 180)]]


def written(path, rows=POINTS, separator=",", header="", decimal=".", encoding="utf-8"):
    lines = [separator.join(str(value).replace(".", decimal) for value in row) for row in rows]
    path.write_text(header + "\n".join(lines), encoding)
    return path


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": " ", "header": "# picked on 3 May 2026\n\n"},
        {"separator": ";", "decimal": ",", "header": "Gimbal 2\nrgb_x;rgb_y;tir_x;tir_y\n", "encoding": "utf-8-sig"},
        {"separator": "\t", "encoding": "utf-16"},
        {"rows": [("mast", *row[2:], *row[:2]) for row in POINTS], "header": "what,TIR x,TIR y,RGB x,RGB y\n"},
    ],
)
def test_points_are_read_however_they_were_saved(tmp_path, form):
    alignment = align_points(written(tmp_path / "points.csv", **form), RGB_SIZE, TIR_SIZE).alignment
    np.testing.assert_allclose(alignment.matrix, [(1, 0, -244.5), (0, 1, -50)], atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (POINTS[:3], "holds 3 points"),
        ([*POINTS, (420, 150, 215, 100)], "line 6 is 3. px from"),
        ([*POINTS, (420, 150, "1o5", 100)], "line 6: .* is not a point"),
        ([("#REF!", 60, 15.5, 10), *POINTS], "line 1: .* is not a point"),
        ([("26o", 60, 15.5, 10), *POINTS], "line 1: .* is not a point"),
        ([(*row[2:], *row[:2]) for row in POINTS], "line 2: a point is outside"),
        ([(300 + step, 100 + step, 50 + step, 50 + step) for step in range(0, 200, 40)], "near one line"),
        ([(300 + x, 100 + y, 50 + x, 50 + y) for x in (0, 20) for y in (0, 20)], "close together"),
    ],
)
def test_doubtful_points_get_one_line(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        align_points(written(tmp_path / "points.csv", rows), RGB_SIZE, TIR_SIZE)


def test_the_command_saves_the_mapping_and_outlines_the_thermal_view(tmp_path):
    matrix = mounted(0.8, 0)
    rgb, tir = zip(*(pair(seed, matrix) for seed in range(2)), strict=True)
    sources = ["--rgb", write_folder(tmp_path / "rgb", rgb), "--tir", write_folder(tmp_path / "tir", tir)]
    printed = json.loads(succeed("moetrack", "align", *sources, "--json", cwd=tmp_path).stdout)
    assert worst_error(Alignment.load(tmp_path / "alignment.json"), matrix) < 1
    coloured = np.ptp(cv2.imread(str(tmp_path / printed["overlay"])), axis=2) > 100
    assert cv2.boundingRect(coloured.astype(np.uint8)) == pytest.approx(2 * np.array([230, 50, 400, 320]), abs=5)


def test_the_command_keeps_the_last_alignment_when_unsure_and_takes_points_and_regions(tmp_path):
    cv2.imwrite(str(tmp_path / "both.png"), np.zeros((450, 1120), np.uint8))
    arguments = [
        "--rgb",
        "both.png",
        "--tir",
        "both.png",
        "--rgb-region",
        "0,0,800,450",
        "--tir-region",
        "800,0,320,256",
    ]
    succeed("moetrack", "align", *arguments, "--points", written(tmp_path / "points.csv"), cwd=tmp_path)
    saved = Alignment.load(tmp_path / "alignment.json")
    assert (saved.rgb_size, saved.tir_size) == (RGB_SIZE, TIR_SIZE)
    assert "--points" in refusal("moetrack", "align", *arguments, cwd=tmp_path)
    assert "damage an input" in refusal("moetrack", "align", *arguments, "--out", "both.png", cwd=tmp_path)
    assert Alignment.load(tmp_path / "alignment.json") == saved


def test_an_inset_is_not_matched_to_itself_and_no_other_file_is_replaced(tmp_path):
    matrix = mounted(1.3, 2)
    rgb, tir = pair(0, matrix)
    screen = np.pad(rgb, ((0, 100), (0, 0), (0, 0)), "reflect")
    screen[294:, :320] = tir[..., None]
    cv2.imwrite(str(source := tmp_path / "screen.png"), screen)
    command = ["moetrack", "align", f"--rgb={source}", f"--tir={source}", f"--out={tmp_path / 'a.json'}"]
    assert "same picture" in refusal(*command)

    command.append("--tir-region=0,294,320,256")
    (tmp_path / "a-overlay.png").write_text("mine")
    assert "--overwrite" in refusal(*command)
    assert (tmp_path / "a-overlay.png").read_text() == "mine"
    succeed(*command, "--overwrite")
    assert worst_error(Alignment.load(tmp_path / "a.json"), matrix) < 1.5


def test_the_overlay_of_a_faint_noisy_picture_shows_its_one_object():
    tir = np.random.default_rng(0).normal(100, 1, (256, 320)).round().astype(np.uint8)
    tir[100:140, 200:220] += 8
    alignment = Alignment(rgb_size=TIR_SIZE, tir_size=TIR_SIZE, matrix=((1, 0, 0), (0, 1, 0)))
    edges = (draw_overlay(alignment, np.zeros_like(tir), tir) == EDGE_COLOUR).all(axis=2)
    assert cv2.boundingRect(edges.astype(np.uint8)) == pytest.approx(5 * np.array([200, 100, 20, 40]), abs=10)


def test_a_mark_for_thousands_is_not_taken_for_a_decimal_point(tmp_path):
    with pytest.raises(InputError, match=r"decimal commas and also 1\.247"):
        align_points(written(tmp_path / "points.csv", [("1.247", 60, "15,5", 10)], ";"), (1920, 1080), TIR_SIZE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_alignment_that_windows_saved_again_opens(tmp_path, encoding):
    alignment = Alignment(rgb_size=RGB_SIZE, tir_size=TIR_SIZE, matrix=((0.5, 0, 1), (0, 0.5, 2)))
    (tmp_path / "alignment.json").write_text(alignment.model_dump_json(), encoding)
    assert Alignment.load(tmp_path / "alignment.json") == alignment
