import re

import pytest

from moetrack.evaluation.attributes import read_attributes
from moetrack.evaluation.datasets import open_dataset, open_datasets
from moetrack.evaluation.study import study_dataset
from moetrack.runtime.errors import InputError
from support.scripted import sliding, write_frames, write_rows, write_sequence
from support.shared import shared
from support.videos import number_of, numbered_picture, write_video

BOXES = [[10, 10, 10, 20], [11, 10, 10, 20]]


def lay_out(folder, truth, rgb=None, tir=None, extra=None, frames=2):
    """The visible pictures count from 0 and the thermal ones from 100."""
    for name in truth:
        write_rows(folder / name, BOXES)
    for name, first in ((rgb, 0), (tir, 100)):
        if name:
            write_frames(folder / name, frames, first)
    for name, text in (extra or {}).items():
        (folder / name).write_text(text)


def numbers(frames):
    return frames and [number_of(picture) for picture in frames]


@pytest.mark.parametrize(
    ("benchmark", "folder", "truth", "rgb", "tir", "extra"),
    [
        ("RGBT210", "RGB-T210/a", ["init.txt"], "visible", "infrared", {}),
        ("RGBT234", "RGB_T234/a", ["init.txt", "visible.txt", "infrared.txt"], "visible", "infrared", {}),
        ("LasHeR", "TrainingSet/trainingset/a", ["init.txt", "visible.txt", "infrared.txt"], "visible", "infrared", {}),
        ("MV-RGBT", "a", ["a_1.txt"], "color", "infrared", {}),
        ("VOT-RGBT", "a", ["groundtruth.txt"], "color", "ir", {"sequence": "fps=20"}),
        ("OTB", "OTB100/a", ["groundtruth_rect.txt"], "img", None, {}),
        ("LaSOT", "class/a", ["groundtruth.txt"], "img", None, {"full_occlusion.txt": "0,0", "out_of_view.txt": "0,0"}),
        ("own", "a", ["boxes.csv"], "visible", "thermal", {}),
        ("own", "a", ["groundtruth.txt"], None, "tir", {}),
    ],
)
def test_layouts_are_recognised(tmp_path, benchmark, folder, truth, rgb, tir, extra):
    lay_out(tmp_path / folder, truth, rgb, tir, extra)
    for root in (tmp_path, tmp_path / folder):
        dataset = open_dataset(root)
        (sequence,) = dataset.sequences
        assert (dataset.layout.name, sequence.name, sequence.boxes.tolist()) == (benchmark, "a", BOXES)
        assert (numbers(sequence.rgb), numbers(sequence.tir)) == (rgb and [0, 1], tir and [100, 101])


def test_gtot_has_corners(tmp_path):
    write_rows(tmp_path / "a/groundTruth_v.txt", [[1, 2, 11, 22]], " ")
    write_rows(tmp_path / "a/groundTruth_i.txt", [[2, 2, 11, 22]], " ")
    write_rows(tmp_path / "a/init.txt", [[1, 2, 10, 20]], "\t")
    truth = open_dataset(tmp_path).sequences[0].truth
    assert (truth.boxes.tolist(), truth.thermal_boxes.tolist()) == ([[1, 2, 10, 20]], [[2, 2, 9, 20]])


def test_vtuav_labels_every_tenth_frame_and_has_two_terms(tmp_path):
    for folder in ("test_ST_001/short", "test_LT_002/long"):
        lay_out(tmp_path / folder, ["rgb.txt", "ir.txt"], "rgb", "ir", frames=13)
    (short,) = open_dataset(tmp_path, "vtuav-st").sequences
    assert (short.name, len(short.boxes), short.present.nonzero()[0].tolist()) == ("short", 13, [0, 10])
    assert short.boxes[10].tolist() == BOXES[1]
    assert study_dataset(open_dataset(tmp_path)).subsets == {"VTUAV-ST": ["short"], "VTUAV-LT": ["long"]}


@pytest.mark.parametrize(("flag", "rgb", "tir"), [("rgb\r\n", "color", "rgb_ref"), ("tir ", "tir_ref", "infrared")])
def test_mv_rgbt_takes_the_aligned_views(tmp_path, flag, rgb, tir):
    lay_out(tmp_path / "a", ["a_1.txt"], "color", "infrared", {"flag.txt": flag})
    for name in ("rgb_ref", "tir_ref"):
        write_frames(tmp_path / "a" / name, 2)
    (sequence,) = open_dataset(tmp_path).sequences
    assert (sequence.rgb.path.name, sequence.tir.path.name) == (rgb, tir)


def test_mv_rgbt_subsets_follow_the_prefix(tmp_path):
    for name in ("ER_a", "ET_a", "HB_a", "HR_a", "HT_a"):
        lay_out(tmp_path / name, [f"{name}_1.txt"])
    subsets = {"MV-RGBT-RGB": ["ET_a", "HT_a"], "MV-RGBT-TIR": ["ER_a", "HB_a", "HR_a"]}
    assert study_dataset(open_dataset(tmp_path)).subsets == subsets
    assert [one.name for one in open_dataset(tmp_path, "MV-RGBT-RGB").sequences] == ["ET_a", "HT_a"]


def test_otb_has_several_targets_and_excerpts(tmp_path):
    lay_out(tmp_path / "Jogging", ["groundtruth_rect.1.txt", "groundtruth_rect.2.txt"], "img")
    lay_out(tmp_path / "Human4", ["groundtruth_rect.2.txt"], "img", extra={"groundtruth_rect.1.txt": ""})
    lay_out(tmp_path / "David", ["groundtruth_rect.txt"], "img", frames=302)
    sequences = open_dataset(tmp_path, "OTB").sequences
    assert [one.name for one in sequences] == ["David", "Human4-2", "Jogging-1", "Jogging-2"]
    assert numbers(sequences[0].rgb) == [299 % 256, 300 % 256]


def test_uav123_sequences_share_a_folder(tmp_path):
    write_frames(tmp_path / "data_seq/UAV123/car16", 416)
    write_rows(tmp_path / "anno/UAV123/car16_1.txt", BOXES)
    write_rows(tmp_path / "anno/UAV123/car16_2.txt", [BOXES[0], ["NaN"] * 4])
    first, second = open_dataset(tmp_path).sequences
    assert (numbers(first.rgb), numbers(second.rgb.at([1]))) == ([0, 1], [415 % 256])
    assert second.present.tolist() == [True, False]


def test_flag_files_hide_the_target(tmp_path):
    write_frames(tmp_path / "got", 2)
    lay_out(tmp_path / "got", ["groundtruth.txt"], extra={"cover.label": "8\n0\n"})
    lay_out(tmp_path / "lasot", ["groundtruth.txt"], extra={"full_occlusion.txt": "0,0", "out_of_view.txt": "1,0"})
    got, lasot = open_datasets([tmp_path / "got", tmp_path / "lasot"]).sequences
    assert (got.layout.name, got.present.tolist(), numbers(got.rgb)) == ("GOT-10k", [True, False], [0, 1])
    assert lasot.present.tolist() == [False, True]


def test_videos_play_backward(tmp_path):
    write_rows(tmp_path / "groundtruth.txt", sliding(40))
    write_video(tmp_path / "thermal.mp4", [numbered_picture(number) for number in range(40)])
    pairs = open_dataset(tmp_path).sequences[0].pairs(range(37, -1, -1))
    assert [(rgb, number_of(tir)) for rgb, tir in pairs] == [(None, number) for number in range(37, -1, -1)]


def test_a_flat_folder_of_truths_needs_the_benchmark(tmp_path):
    lay_out(tmp_path, ["a.txt", "b.txt"])
    assert [one.name for one in open_dataset(tmp_path, "LasHeR").sequences] == ["a", "b"]
    with pytest.raises(InputError, match="give --benchmark"):
        open_dataset(tmp_path)


def test_an_ambiguous_layout_asks(tmp_path):
    lay_out(tmp_path / "a", ["init.txt", "visible.txt", "infrared.txt"])
    with pytest.raises(InputError, match=r"could be RGBT210 or RGBT234 or LasHeR; say which with --benchmark"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, "lasher").layout.name == "LasHeR"


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ({"a": ["groundtruth.txt"], "b": []}, "b has pictures but no groundtruth"),
        ({"x/a": ["groundtruth.txt"], "y/a": ["groundtruth.txt"]}, "two sequences are called a"),
        ({"trainingset/a": ["init.txt"], "testingset/b": ["init.txt"]}, "both the training and the test"),
        ({"a": ["rgb.txt", "ir.txt"], "b": ["rgb.txt"]}, "b needs rgb.txt and ir.txt"),
        ({"a": ["groundTruth_v.txt"]}, "a needs groundTruth_v.txt and groundTruth_i.txt"),
    ],
)
def test_nothing_is_left_out_or_mixed_silently(tmp_path, folders, message):
    for folder, truth in folders.items():
        lay_out(tmp_path / folder, truth, "rgb")
    with pytest.raises(InputError, match=re.escape(message)):
        open_dataset(tmp_path)


def test_frames_and_boxes_must_agree(tmp_path):
    sequence = write_sequence(tmp_path, BOXES)
    (tmp_path / "tir/1.png").unlink()
    with pytest.raises(InputError, match=r"tir has 1 frames, but .*groundtruth.txt has 2 boxes"):
        sequence.cameras()


def test_attributes_are_read_in_each_benchmarks_form(tmp_path):
    for root in ("RGBT234", "LasHeR/testingset"):
        for name in "ab":
            lay_out(tmp_path / root / name, ["init.txt", "visible.txt", "infrared.txt"])
    write_rows(tmp_path / "RGBT234/attr_txt/SequencesName.txt", ["b", "a"])
    write_rows(tmp_path / "RGBT234/attr_txt/LI.txt", [1, 0])
    write_rows(tmp_path / "LasHeR/AttriSeqsTxt/a.txt", [[0, 1, *[0] * 16, 1]])
    table = write_rows(tmp_path / "mine.csv", ["\ufeffsequence;night;fog\r", "a;1;0\r", "b;1;1\r", ";;"])
    rgbt234 = open_dataset(tmp_path / "RGBT234")
    assert study_dataset(rgbt234).attributes == {"LI": ["b"]}
    assert study_dataset(open_dataset(tmp_path / "LasHeR/testingset")).attributes == {"PO": ["a"], "ARC": ["a"]}
    assert study_dataset(rgbt234, table).attributes == {"night": ["a", "b"], "fog": ["b"]}


def test_an_attribute_table_may_be_partial_but_not_misspelt_or_headless(tmp_path):
    for name in "ab":
        lay_out(tmp_path / "RGBT234" / name, ["init.txt", "visible.txt", "infrared.txt"])
    dataset, table = open_dataset(tmp_path / "RGBT234"), tmp_path / "RGBT234/attributes.csv"
    write_rows(table, ["sequence,night,fog,", "a,1.0,0.0,"])
    assert study_dataset(dataset).attributes == {"night": ["a"]}
    for rows, fault in (
        (["sequence,night", "a,1", "B,1"], "a row for 'B' and none for 'b'"),
        (["a,1,0", "b,1,1"], "line 1"),
        ([], "line 1"),
        (['sequence,"low', 'light"', "", "a,dim", "b,1"], "line 4: 'dim' is under 'lowlight'"),
        (["sequence,night,night", "a,1,0", "b,0,1"], "line 1"),
    ):
        write_rows(table, rows)
        with pytest.raises(InputError, match=fault):
            study_dataset(dataset)


@pytest.mark.parametrize(
    "table",
    [
        "sequence,NO\ne\u0301te\u0301 1,1\nb,0\n",
        "sep=;\nsequence;NO\nété\xa01;TRUE\nb;FALSE\n",
        "Flights of May\n\nNO\tSequence\n1\tété 1\n0\tb\n",
        'sequence,"N\nO"\nété 1,1\nb,0\n',
        ",sequence,NO\n0,été 1,1\n1,b,0\n",
        ",,sequence,NO\n0,7,été 1,1\n1,8,b,0\n",
    ],
)
def test_an_attribute_table_is_read_as_spreadsheets_save_it(tmp_path, table):
    (tmp_path / "table.csv").write_text(table, "utf-8")
    assert read_attributes(tmp_path / "table.csv", ["été 1", "b"]) == {"NO": {"été 1"}}


@pytest.mark.parametrize(("rgb", "tir"), [("RGB.MP4", "Thermal"), ("Visible", "IR.MTS")])
def test_cameras_are_found_whatever_their_case(tmp_path, rgb, tir):
    write_rows(tmp_path / "groundtruth.txt", [(1, 2, 3, 4)])
    for name in (rgb, tir):
        (tmp_path / name).touch() if "." in name else (tmp_path / name).mkdir()
    (sequence,) = open_dataset(tmp_path).sequences
    assert (sequence.picture_path("rgb"), sequence.picture_path("tir")) == (tmp_path / rgb, tmp_path / tir)


@pytest.mark.parametrize(
    ("modality", "exact", "lenient"),
    [("rgb", "rgb.mp4", "rgb.h264"), ("tir", "ir", "Thermal.mp4"), ("rgb", "visible", "RGB.MOV")],
)
def test_an_exact_name_outranks_a_lenient_one(tmp_path, modality, exact, lenient):
    write_rows(tmp_path / "groundtruth.txt", [(1, 2, 3, 4)])
    for name in (lenient, exact):
        (tmp_path / name).touch() if "." in name else (tmp_path / name).mkdir()
        assert open_dataset(tmp_path).sequences[0].picture_path(modality) == tmp_path / name


def test_real_sequences():
    roots = [shared(f"data/{name}") for name in ("rgbt/GTOT", "rgbt/RGBT234", "rgbt/VTUAV", "val/vot_car")]
    found = [(one.layout.name, len(one.rgb), one.present.sum()) for one in open_datasets(roots).sequences]
    assert found == [("GTOT", 219, 219), ("RGBT234", 144, 144), ("VTUAV", 61, 7), ("own", 252, 252)]
