"""Where each benchmark keeps its pictures and its ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from moetrack.runtime.result import Modality


@dataclass(frozen=True)
class Layout:
    """Paths are relative to a sequence's folder, whose name `{folder}` stands for. The first that exists is used."""

    name: str
    truth: tuple[str, ...]
    """A `*` makes a sequence of every file that matches."""
    rgb: tuple[str, ...]
    tir: tuple[str, ...] = ()
    thermal_truth: str | None = None
    marks: tuple[str, ...] = ()
    """Further files that every sequence has."""
    star_name: str = "{folder}-{star}"
    corners: bool = False
    """Truth rows are x1, y1, x2, y2."""
    stride: int = 1
    """Frames from one truth row to the next."""
    hidden_if_set: tuple[str, ...] = ()
    """Files with a flag per frame."""
    hidden_if_zero: tuple[str, ...] = ()
    first_frames: Mapping[str, int] = field(default_factory=dict)
    """Sequences whose truth covers only part of their pictures: where it starts, counted from 1."""
    view_flag: str | None = None
    """A file that says which camera's view the other was warped into, and so which folders are aligned."""
    descriptions: tuple[str, ...] = ("nlp.txt", "language.txt")
    """Files whose first line describes the target. `{sequence}` stands for the sequence's name."""
    only_described: bool = False
    """The benchmark is those of the sequences that have such a file."""
    protocol: str = "ope"
    """The one that its published figures use."""
    aliases: str | None = None
    """Others have the same files. A folder with a name like this, or one of `sizes` sequences, settles it."""
    sizes: tuple[int, ...] = ()
    """How many sequences the whole benchmark has, or each of its published parts."""
    subsets: Mapping[str, str] = field(default_factory=dict)
    """Patterns for `parent/sequence`."""
    splits: tuple[str, ...] = ()
    """Patterns for the parent folders that must not be mixed."""
    distractor_classes: tuple[int, ...] = ()
    """MOTChallenge's classes on which a box is neither right nor wrong. With none, the class column is ignored."""

    @property
    def is_crowd(self) -> bool:
        """The truth is MOTChallenge's, with many targets."""
        return self.protocol == "mot"

    def cameras(self, modality: Modality) -> tuple[str, ...]:
        return self.rgb if modality == "rgb" else self.tir


OWN = Layout(
    "own",
    truth=("groundtruth_rect.txt", "groundtruth.txt", "groundtruth.csv", "gt.txt", "boxes.txt", "boxes.csv"),
    rgb=("rgb", "visible", "color", "video", "img", "frames", "."),
    tir=("tir", "thermal", "infrared", "ir"),
    aliases="",
)

_RGBT210 = Layout("RGBT210", ("init.txt",), ("visible",), ("infrared",), aliases="rgb.?t.?210", sizes=(210,))

_OTB99_TEST = "../../OTB_query_test/{sequence}.txt"
_OTB = Layout(
    "OTB",
    ("groundtruth_rect.txt", "groundtruth_rect.*.txt"),
    ("img",),
    marks=("img",),
    first_frames={"David": 300, "Diving": 1, "Football1": 1, "Freeman3": 1, "Freeman4": 1},
    descriptions=(_OTB99_TEST, "../../OTB_query_train/{sequence}.txt", *OWN.descriptions),
    aliases=r"otb.?\d*|otb_videos",
    sizes=(51, 100),
)
# It is never recognised, because training on its folder must not be given just the test sequences.
_OTB99_LANG = replace(_OTB, name="OTB99-Lang", descriptions=(_OTB99_TEST,), only_described=True, sizes=(48,))

# fmt: off
_UAV123_FIRST_FRAMES = {
    "bird1_1": 1, "bird1_2": 775, "bird1_3": 1573, "car1_1": 1, "car1_2": 751, "car1_3": 1627, "car6_1": 1,
    "car6_2": 487, "car6_3": 1807, "car6_4": 2953, "car6_5": 3925, "car8_1": 1, "car8_2": 1357, "car16_1": 1,
    "car16_2": 415, "group1_1": 1, "group1_2": 1333, "group1_3": 2515, "group1_4": 3925, "group2_1": 1,
    "group2_2": 907, "group2_3": 1771, "group3_1": 1, "group3_2": 1567, "group3_3": 2827, "group3_4": 4369,
    "person2_1": 1, "person2_2": 1189, "person4_1": 1, "person4_2": 1501, "person5_1": 1, "person5_2": 877,
    "person7_1": 1, "person7_2": 1249, "person8_1": 1, "person8_2": 1075, "person12_1": 1, "person12_2": 601,
    "person14_1": 1, "person14_2": 847, "person14_3": 1813, "person17_1": 1, "person17_2": 1501, "person19_1": 1,
    "person19_2": 1243, "person19_3": 2791, "truck4_1": 1, "truck4_2": 577, "uav1_1": 1, "uav1_2": 1555,
    "uav1_3": 2473,
}
# fmt: on

LAYOUTS = (
    Layout(
        "GTOT", ("groundTruth_v.txt",), ("v",), ("i",), thermal_truth="groundTruth_i.txt", corners=True, sizes=(50,)
    ),
    _RGBT210,
    replace(
        _RGBT210,
        name="RGBT234",
        truth=("visible.txt",),
        thermal_truth="infrared.txt",
        aliases="rgb.?t.?234",
        sizes=(234,),
    ),
    replace(
        _RGBT210,
        name="LasHeR",
        aliases="lasher.*|trainingset|testingset",
        sizes=(245, 979, 1224),
        splits=("trainingset", "testingset"),
    ),
    Layout(
        "VTUAV",
        ("rgb.txt",),
        ("rgb",),
        ("ir",),
        thermal_truth="ir.txt",
        stride=10,
        sizes=(74, 176, 250),
        subsets={"ST": r"(?!\w+_LT(_\d+)?/)", "LT": r"(?!\w+_ST(_\d+)?/)"},
        splits=(r"train_[SL]T.*", r"test_[SL]T.*"),
    ),
    Layout(
        "MV-RGBT",
        ("{folder}_1.txt",),
        ("color", "visible"),
        ("infrared",),
        view_flag="flag.txt",
        sizes=(59, 63, 122),
        subsets={"RGB": r".*/[EH]T", "TIR": r".*/(ER|HR|HB)"},
    ),
    Layout("VOT-RGBT", ("groundtruth.txt",), ("color",), ("ir",), marks=("sequence",), protocol="anchors", sizes=(60,)),
    _OTB,
    Layout(
        "GOT-10k",
        ("groundtruth.txt",),
        (".",),
        marks=("cover.label",),
        hidden_if_zero=("cover.label",),
        splits=("train", "val"),
    ),
    Layout(
        "LaSOT",
        ("groundtruth.txt",),
        ("img",),
        marks=("full_occlusion.txt", "out_of_view.txt"),
        hidden_if_set=("full_occlusion.txt", "out_of_view.txt"),
    ),
    Layout(
        "TNL2K",
        ("groundtruth.txt",),
        ("imgs",),
        marks=("imgs", "language.txt"),
        sizes=(700, 1300),
        splits=(r"(TNL2K_)?train(_subset.*)?", r"(TNL2K_)?test(_subset.*)?"),
    ),
    Layout(
        "UAV123",
        ("anno/UAV123/*.txt",),
        ("data_seq/UAV123/{video}",),
        star_name="{star}",
        sizes=(123,),
        first_frames=_UAV123_FIRST_FRAMES,
    ),
    OWN,
)

MOT15 = Layout("MOT15", ("gt/gt.txt", "gt.txt", "gt.csv"), ("img1", *OWN.rgb), OWN.tir, protocol="mot")
# A person on a vehicle, a static person, a distractor and a reflection; MOT20 adds non-motorised vehicles.
MOT17 = replace(MOT15, name="MOT17", distractor_classes=(2, 7, 8, 12))
MOT20 = replace(MOT15, name="MOT20", distractor_classes=(2, 6, 7, 8, 12))

BENCHMARKS: Mapping[str, tuple[Layout, str | None]] = {
    layout.name + (f"-{subset}" if subset else ""): (layout, subset)
    for layout in (*LAYOUTS, _OTB99_LANG, MOT15, replace(MOT17, name="MOT16"), MOT17, MOT20)
    for subset in (None, *layout.subsets)
}
"""What `--benchmark` accepts: a layout, or one of its subsets."""
