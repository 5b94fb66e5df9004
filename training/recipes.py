"""Everything that decides a training run, and the runs that have names."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from moetrack.runtime.record import Record

Share = Annotated[float, Field(ge=0, le=1)]


class Rows(Record):
    """The samples in a batch. A lone modality costs half as much as a pair."""

    rgb: NonNegativeInt = 0
    pairs: PositiveInt = 32
    tir: NonNegativeInt = 0

    def shared_among(self, processes: int) -> "Rows":
        """Each one's part, rounded up."""
        return Rows(**{kind: -(-count // processes) for kind, count in self})


class Sampling(Record):
    sequences: NonNegativeFloat = 0.5
    """With the next two, the relative weight of each kind of scene, among those that the data provides."""
    pasted: NonNegativeFloat = 0.35
    stills: NonNegativeFloat = 0.15
    max_gap: PositiveInt = 200
    """Frames between the first template and the search."""
    near_centre: Share = 0.65
    """The share of searches with the target where steady tracking leaves it. The rest have it anywhere."""
    scale_jitter: NonNegativeFloat = 0.25
    augmented: Share = 0.7
    """The share of scenes that are turned, recoloured and cluttered, beyond a flip and a change of brightness."""
    invalid: Share = 0.3
    """The share of pairs in which one camera is impaired or blind."""
    absent: Share = 0.08
    """The share of searches without the target."""
    spliced: Share = 0
    """The share of augmented or empty searches that are spliced to mislead, as in data/splices.py."""
    sunlit: Share = 0
    """The share of pasted targets that cast a shadow."""
    returning: Share = 0
    """The share of searches for a target that has been lost for a while, as in data/moments.py."""
    crowded: Share = 0
    """The share of searches in which a look-alike stands close to the target, or stays when the target has gone."""
    loose: Share = 0
    """The share of targets whose boxes all have a margin."""
    reticles: Share = 0
    """The share of scenes with a reticle burnt into the picture."""
    odd_thermal: Share = 0
    """The share of thermal views that are black-hot, in false colour, far out of alignment or late."""
    clicks: Share = 0
    """The share of samples whose templates mark only a point on the target, if the model takes point prompts."""
    narrow: Share = 0
    """The share of batches that hold only the middles of searches, with no lost target or click, if the model can."""
    weights: dict[str, PositiveFloat] = Field(default_factory=dict)
    """How often the sequences in a folder of that name are drawn, where the others' weight is 1."""


class Recipe(Record):
    start: str | None = None
    """A ViT on the Hugging Face Hub that starts the built-in architecture. None needs weights from the user."""
    rows: Rows = Rows()
    sampling: Sampling = Sampling()
    backbone_rate: NonNegativeFloat = 7.5e-5
    """Zero freezes the backbone."""
    head_rate: PositiveFloat = 7.5e-5
    weight_decay: NonNegativeFloat = 1e-4
    gradient_clip: PositiveFloat = 1.0
    schedule: Literal["linear", "thirds"] = "linear"
    """Warm up, then fall linearly to zero; or fall tenfold after each third of the run."""
    steps: PositiveInt = 2000
    held_out: tuple[str, ...] = ()
    """Sequences of the training data that are used for validation instead."""
    test_split: tuple[str, ...] = ()
    """Sequences of the training data that are used for neither."""
    hold_out_share: Share = 0
    """Of the clips, those that are set aside for validation when none is named."""
    keep_best: bool = False
    """Whether weights.safetensors holds the weights that scored best in validation, which may be the starting ones."""
    seed: NonNegativeInt = 0

    def weighted(self, weights: Mapping[str, float]) -> "Recipe":
        """With these data sets drawn more or less often, as in `Sampling.weights`."""
        sampling = self.sampling.model_copy(update={"weights": {**self.sampling.weights, **weights}})
        return self.model_copy(update={"sampling": sampling})

    def adjusted(
        self, *, steps: int | None, pairs: int | None, rate: float, held_out: Sequence[str] | None, seed: int
    ) -> "Recipe":
        """With the user's changes; None keeps the recipe's own value."""
        changes = {
            "steps": steps or self.steps,
            "rows": self.rows.model_copy(update={"pairs": pairs or self.rows.pairs}),
            "backbone_rate": rate * self.backbone_rate,
            "head_rate": rate * self.head_rate,
            "held_out": tuple(held_out or self.held_out),
            "seed": seed,
        }
        return self.model_copy(update=changes)


SAMPLES_PER_EPOCH = 60_000
"""OSTrack's. The paper's epochs are not passes over the data."""

TEST_SPLIT = (
    "dtb70_Surfing06",
    "misc_football",
    "tlp_Bike",
    "tlp_CarChase2",
    "tlp_Drone1",
    "tlp_MotorcycleChase",
    "uav123_boat1",
    "uav123_car16_1",
    "uav123_car16_2",
    "uavdt_S1001",
    "vot_car1",
    "vot_zebrafish1",
)
"""Whole scenes of the `builtin` recipe's data. Their scores are for reporting, and must decide nothing."""
HELD_OUT = ("misc_Biker", "otb_Bird1", "otb_Human8", "vot_ball1")

VIT_TINY = "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"

KEEPING_SKILLS = Sampling(absent=0.12, spliced=0.5, returning=0.3, crowded=0.1, clicks=0.04)
"""A network soon forgets what it is not shown, such as how to find a lost target or to doubt a neighbour."""

_FROM_A_CLASSIFIER = Recipe(
    start=VIT_TINY,
    rows=Rows(rgb=16, pairs=7, tir=2),
    sampling=Sampling(
        sequences=0.52,
        pasted=0.32,
        stills=0.16,
        max_gap=300,
        near_centre=0.75,
        scale_jitter=0.2,
        absent=0.19,
        spliced=0.65,
        sunlit=0.3,
        returning=0.55,
        crowded=0.15,
        loose=0.08,
        reticles=0.06,
        odd_thermal=0.25,
        clicks=0.1,
        narrow=0.45,
    ),
    backbone_rate=4e-4,
    head_rate=1.5e-3,
    weight_decay=0.05,
    gradient_clip=5.0,
    steps=100_000,
)
_JUDGED = {"keep_best": True, "hold_out_share": 0.15}
_FINETUNE = Recipe(rows=Rows(pairs=16), sampling=KEEPING_SKILLS, backbone_rate=5e-5, head_rate=2e-4)

RECIPES = {
    "paper": Recipe(
        sampling=Sampling(near_centre=0, augmented=0, invalid=0, absent=0),
        gradient_clip=0.1,
        schedule="thirds",
        steps=30 * SAMPLES_PER_EPOCH // 32,
    ),
    "finetune": _FINETUNE.model_copy(update=_JUDGED),
    "heads": _FINETUNE.model_copy(update={**_JUDGED, "backbone_rate": 0.0, "head_rate": 4e-4}),
    "own": _FROM_A_CLASSIFIER.model_copy(update={**_JUDGED, "steps": 30_000}),
    "builtin": _FROM_A_CLASSIFIER.model_copy(update={"held_out": HELD_OUT, "test_split": TEST_SPLIT}).weighted(
        {"sky": 0.1}
    ),
}
