"""One configuration sets the network, its crops and how it is driven. It travels inside every model file."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from moetrack.runtime.record import Record
from moetrack.runtime.result import Modality

PATCH = 16
MAP_PLANES = 5
"""An expert's maps: score, offset in x and y (cells), width and height (fractions of the search window)."""
CLICK_MARK = 1 / 8
"""The side of the mark that stands for a click, as a fraction of the template's."""

CropSize = Annotated[int, Field(gt=0, le=1024, multiple_of=PATCH)]
Fraction = Annotated[float, Field(gt=0, le=1)]
ScoreMeaning = Literal["centre", "overlap"]


class Normalisation(Record):
    """Of R, G and B on a scale of 0 to 1."""

    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)


class Elimination(Record):
    """Candidate elimination: each of `blocks` keeps the share of search tokens that the template attends to most."""

    blocks: tuple[NonNegativeInt, ...] = (3, 6, 9)
    keep: Fraction = 0.7


class Driving(Record):
    """What the default policy needs to know about a model's confidences."""

    size_rate: Fraction = 1.0
    """How far the box's size moves towards each frame's estimate."""
    least_confidence: Fraction = 0.25
    """Below this, an expert does not see the target."""
    trusted_confidence: Fraction = 0.5
    """A box this good may give a template, end a search for a lost target, or let the other modality rest."""
    sure_confidence: Fraction | None = None
    """While one camera scores this, the other rests. None, until it is calibrated, rests only a blind camera."""
    return_margin: Fraction = 1.0
    """How far below its usual confidence a target that went unseen may be, and still be taken back."""
    sweep_zoom: Annotated[float, Field(ge=1, le=4)] = 1.5
    """How much wider than a search a window may be for the network still to notice the target in it."""
    refresh_interval: PositiveInt = 10
    """Frames between refreshes of the recent template, if the model has one."""


class ModelConfig(Record):
    """The defaults are the paper's ViT-B."""

    # A multiple of 64 keeps each modality's features on the 256-byte boundary that TensorRT requires.
    width: Annotated[int, Field(gt=0, multiple_of=64)] = 768
    depth: PositiveInt = 12
    attention_heads: PositiveInt = 12
    template_size: CropSize = 128
    search_size: CropSize = 256
    template_factor: PositiveFloat = 2.0
    search_factor: PositiveFloat = 4.0
    head_channels: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (256, 128, 64, 32)
    shared_tower: bool = False
    """One stack of convolutions for score, offset and size, instead of one each."""
    recent_template: bool = False
    """A second template beside the first frame's, which the tracker refreshes as the target changes."""
    marked_templates: bool = False
    """Templates have a fourth plane that marks the target's box."""
    encoded_templates: bool = False
    """Each template attends only to itself, so its keys and values are computed once, by the template encoder."""
    point_prompts: bool = False
    """It was also trained to box the object under a template's mark that is only a dot, which stands for a click."""
    score_meaning: ScoreMeaning = "centre"
    """What scores are trained to say: that a cell holds the target's centre, or what IoU the cell's box will have."""
    elimination: Elimination | None = None
    rgb_normalisation: Normalisation = Normalisation()
    tir_normalisation: Normalisation = Normalisation()
    fused_only: bool = False
    """Only the fused expert was trained, so the others run only when a modality is missing."""
    driving: Driving = Driving()

    @model_validator(mode="after")
    def _parts_fit(self) -> "ModelConfig":
        if self.width % self.attention_heads:
            raise ValueError(f"width {self.width} does not divide into {self.attention_heads} attention heads")
        if self.elimination and any(block >= self.depth for block in self.elimination.blocks):
            raise ValueError(f"elimination in blocks {self.elimination.blocks} needs more than {self.depth} blocks")
        if self.point_prompts and not self.marked_templates:
            raise ValueError("a point is given as a template's mark, so point prompts need marked templates")
        if self.elimination and self.encoded_templates:
            raise ValueError("elimination needs templates that attend to the search, which encoded templates do not")
        return self

    @property
    def cells(self) -> int:
        """The side of the maps."""
        return self.search_size // PATCH

    @property
    def templates_shape(self) -> tuple[int, int, int, int]:
        """For one modality, as are the shapes below."""
        return 1 + self.recent_template, 3 + self.marked_templates, self.template_size, self.template_size

    @property
    def encoding_shape(self) -> tuple[int, int, int]:
        """Of one encoded template: the keys, then the values, of each block in turn."""
        return 2 * self.depth, (self.template_size // PATCH) ** 2, self.width

    @property
    def stored_template_shape(self) -> tuple[int, int, int]:
        """Of one template as the bank holds it and the backbone reads it."""
        return self.encoding_shape if self.encoded_templates else self.templates_shape[1:]

    @property
    def search_shape(self) -> tuple[int, int, int]:
        return 3, self.search_size, self.search_size

    @property
    def features_shape(self) -> tuple[int, int, int]:
        return self.width, self.cells, self.cells

    @property
    def maps_shape(self) -> tuple[int, int, int]:
        return MAP_PLANES, self.cells, self.cells

    def normalisation(self, modality: Modality) -> Normalisation:
        return self.rgb_normalisation if modality == "rgb" else self.tir_normalisation
