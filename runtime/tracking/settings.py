"""Every tuned value of the default policy. A *size* is the square root of the target's area; a score is from 0 to 1."""

from dataclasses import dataclass

from moetrack.runtime.config import ModelConfig

FIELD_REVISION = 8
"""Raised with every change to what the default policy reports, so that saved results of two are never mixed."""
NOMINAL_RATE = 30
"""Frames a second, at which a model's `refresh_interval` is stated."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    # From the model, whose configuration describes them.
    low_score: float
    high_score: float
    sure_score: float | None
    return_margin: float
    size_rate: float
    tile_zoom: float
    template_seconds: float
    search_factor: float
    has_recent_template: bool
    fused_only: bool

    # The motion filter.
    measurement_noise: float = 0.08
    """In sizes."""
    start_speed: float = 5.0
    """In sizes a second: the standard deviation of a new track's velocity."""
    start_process_noise: float = 1.0
    """In sizes² / s³, as are the two bounds below."""
    min_process_noise: float = 0.03
    max_process_noise: float = 330.0
    noise_adaptation: float = 0.15
    """How far one innovation moves the logarithm of the process noise."""
    manoeuvre: float = 10.0
    """The normalised innovation squared from which the target is taken to have changed its course."""
    manoeuvre_seconds: float = 1 / 30
    """The least time that such a change is spread over, since frames in a burst carry almost one time."""
    max_zoom: float = 8.0
    """The most that the camera's zoom changes a size that nothing has measured."""
    damping_seconds: float = 1.0
    """The time constant at which an unseen target's velocity dies away."""
    jump_spread: float = 0.5
    """In sizes: the doubt that a change of lens adds to a position."""
    min_side: float = 3.0
    """In pixels."""

    # Association.
    gate: float = 0.3
    """The gate's standard deviation for a certain prediction, in the box's widths and heights."""
    gate_sigmas: float = 1.5
    """What the filter's own standard deviations add to it."""
    vague_spread: float = 0.4
    """In sizes: a prediction this uncertain gives half the support."""
    on_course: float = 0.4
    """The support from which a candidate's place vouches for it fully."""
    off_course: float = 0.02
    """The support under which it cannot have been reached from the last box."""
    mask_reach: float = 1.5
    """Another target is masked out of a search within this many times the distance at which the two would touch."""
    same_object: float = 0.5
    """IoU, as is the next."""
    overlapping: float = 0.2

    # The score that a candidate needs.
    usual_seconds: float = 0.3
    """The time constant of the target's usual score and size."""
    max_drop: float = 0.25
    """Below the usual score, for a candidate on course."""
    stranger_margin: float = 0.08
    """Added for a candidate off course, after a miss."""
    patience: float = 0.06
    """Forgiven for each second unseen, because the target's look goes on changing."""
    cut_margin: float = 0.1
    """Above the usual score, in another scene."""
    hint_score: float = 0.1
    """From here a candidate that is too weak to match still steers the coasting."""
    hint_support: float = 0.2
    """What such a candidate counts as having, wherever it is."""

    # Colour. A mismatch is the logarithm of the distance to the target's colours over that to a distractor's.
    min_colour_distance: float = 0.025
    """Added to both."""
    max_colour_distance: float = 0.6
    """From the target's. Colours that are far from everyone's speak for nobody."""
    same_colours: float = 0.2
    """The distance up to which a find has the target's colours."""
    colour_penalty: float = 0.8
    """In score, for each unit of distance beyond `same_colours`."""
    distinct: float = 2.0
    """A distractor's colours are kept if they lie so many times as far from the target's mean as the target does."""
    colour_tolerance: float = -0.3
    """The mismatch from which a candidate may be another object, or two. It teaches nothing."""
    colour_doubt: float = -0.1
    """The mean mismatch from which a track is not `tracking`."""
    mismatch_rate: float = 0.3
    """Of that mean, for each frame."""
    mismatch_range: tuple[float, float] = (-1.5, 0.6)
    colour_interval: float = 0.1
    """In seconds, between updates of the target's colours."""
    colour_rate: float = 0.05
    """For each update, as is the rate while they are in doubt."""
    doubtful_colour_rate: float = 0.025
    gallery_size: int = 16
    gallery_seconds: float = 20.0
    """How long a distractor's colours are kept."""
    neighbour_seconds: float = 3.0
    """The same while the target is followed without doubt."""

    # The correlation filter. A quality is its peak over the target's usual one.
    filter_padding: float = 2.5
    """Its window's size, in the target's."""
    filter_seconds: float = 1.0
    """The time constant of what it knows."""
    filter_interval: float = 0.05
    """The least time between two updates, and the most that one of them counts."""
    max_filter_rate: float = 0.12
    chance_peak: float = 0.15
    """What any picture gives."""
    trusted_peaks: tuple[float, float] = (0.25, 0.55)
    """From the first to the second, it has more and more say in the box."""
    peak_rate: float = 0.05
    """Of the usual peak, for each frame."""
    growth_gain: float = 0.8
    """Of its estimate of a change in size, which tends to overshoot."""
    max_growth: float = 0.06
    held_quality: float = 0.5
    """From here a candidate in the same place is on course."""
    clear_quality: float = 0.62
    """Under this, something may cover the target. The filter then leads no search, and no template is taken."""
    agreement: float = 0.3
    """The IoU from which two boxes are in the same place."""

    # Dead reckoning.
    plain_quality: float = 0.75
    """From here a frame is a fix."""
    reckoned_closeness: float = 0.5
    reckoning_seconds: float = 2.0
    reclaiming_lead: float = 0.5
    """In score and mismatch together, that an object on the old course needs over the match."""

    # Easy frames.
    keyframe_seconds: float = 0.08
    """How long correlation may follow a target after the network last did."""
    keyframe_frames: int = 4
    """The same in frames, since those of a burst carry almost one time."""
    easy_peak: float = 0.48
    """The correlation filter's, from which it stands in for the network."""
    paired_easy_peak: float = 0.3
    """The same after a match that both cameras saw."""
    narrow_spread: float = 0.3
    """In sizes: a prediction this good needs only a narrow search."""
    narrow_margin: float = 0.05
    """A match this far under the sure score still allows one."""
    settling_frames: int = 3

    # Coasting, and tentative tracks.
    coast_seconds: float = 0.4
    occluded_seconds: float = 1.5
    """The same behind another track."""
    gap_frames: float = 4.0
    """A wait longer than both that and so many of the last intervals counts as a miss."""
    tentative_miss_seconds: float = 0.1
    confirm_margin: float = 0.15
    """A frame is evidence for a tentative track from this far below the re-acquisition threshold."""
    evidence_to_confirm: float = 0.007
    """In score seconds, as is the next."""
    evidence_to_reject: float = 0.017
    tentative_seconds: float = 0.25
    """The least that a find off course stays tentative."""
    crowded_tentative_seconds: float = 0.25
    """Added among look-alikes."""
    rivalry_seconds: float = 1.3
    """How long re-detection goes on behind a find off course."""
    tentative_rate: float = 0.25
    """For each frame. Scores flicker, so a rival is held against the mean of the last few."""
    tentative_closeness: float = 0.1
    """To a tentative track's prediction, from which a candidate continues it."""
    max_look_seconds: float = 0.1
    """One frame is one piece of evidence, however slow the camera."""
    rival_margin: float = 0.02
    """In score, to replace a tentative track."""
    remoteness_weight: float = 0.15
    """In score, for each factor of e by which the rival lies further from the prediction."""

    # Re-detection.
    home_spread: float = 1.5
    """In sizes: while the prediction is this good, every other search is at it."""
    rejected_seconds: float = 0.33
    """How long a rejected place is left alone."""
    same_place: float = 0.7
    """In sizes."""
    tile_stride: float = 0.8
    """As a share of a tile's side, so that a target cut by one tile's edge is whole in the next."""
    narrow_tiles: float = 0.75
    """Every other pass nearby has tiles this much smaller, whose seams lie elsewhere."""
    near_widths: float = 3.3
    """In search widths: the neighbourhood, which most of the first `early_rounds` rounds of eight tiles cover."""
    early_rounds: int = 15
    home_zooms: tuple[float, ...] = (1.0, 0.6, 1.0)
    tile_share: float = 0.5
    """Of the high score, for a maximum in a tile to earn a centred search."""
    retiling_zoom: float = 1.3
    size_turn_seconds: float = 2.0
    max_waiting: int = 3

    # Distractors.
    scan_seconds: float = 0.3
    rescan_seconds: float = 0.1
    """After a scan that found a new one, to measure its velocity."""
    distractor_support: float = 0.2
    """From here, a candidate that is not on the target's course is taken for the distractor."""
    distractor_coast_seconds: float = 1.1
    distractor_seconds: float = 3.0
    """The longest that one is followed without the target in sight, since the two may have changed places."""
    lookalike_score: float = 0.3
    """In a scan. From here to `crowded_score`, the scene counts as more and more crowded."""
    crowded_score: float = 0.55
    crowded_seconds: float = 10.0
    """The time constant at which a look-alike is forgotten."""
    lookalike_area: float = 2.2
    """The most that a look-alike's area differs from the target's, as a factor."""

    # Templates and crops.
    min_check_frames: int = 3
    max_box_bias: float = 1.3
    """The most that the first box's sides are taken to differ from the network's, as a factor."""
    box_bias_share: float = 0.6
    """How much of that is put down to the way that the box was drawn, and not to the first frame."""
    max_aspect: float = 4.0
    """A longer target is squeezed to the next, so that its crop holds both of its ends."""
    squeezed_aspect: float = 2.5
    min_roll: float = 0.1
    """In radians: from here, crops are turned back by the camera's roll."""
    roll_margin: float = 0.05
    """In score, that a check must gain to change between a turned crop and an upright one during a roll."""
    roll_seconds: float = 1.0
    """Without any roll, after which one has ended."""

    # Cameras.
    frozen_distance: float = 0.15
    """In sizes, that the other camera must have seen the target move."""
    blind_seconds: float = 0.33
    """Before a camera that sees nothing rests."""
    probe_seconds: float = 0.3
    """Between searches of a resting camera."""
    disagreement: float = 0.25
    """Between the two cameras' boxes, in widths and heights."""
    close: float = 0.18
    """In the same unit. The cameras must be this close on so many frames in a row before one rests."""
    close_frames: int = 4
    outvote_margin: float = 0.05
    """In score: how far below the visible expert the thermal one may be, and outvote it with the fused one."""
    fusion_power: float = 4.0
    """Of an expert's score, for the weight of its box."""
    rest_margin: float = 0.18
    """Over the sure score, for a healthy camera to rest. Under that, its box still improves the other's."""
    lead_margin: float = 0.02
    """In mean score, for the thermal camera to be the one that stays awake."""
    lead_rate: float = 0.4
    """For each frame on which both cameras run, as is the next."""
    disagreement_rate: float = 0.3
    unrelated: float = 2.0
    """In widths and heights. Boxes this far apart are on two objects, and teach nothing."""
    typical_offset: float = 0.1
    """In sizes, as is the noise of one comparison."""
    registration_noise: float = 0.12
    typical_delay: float = 0.1
    """In seconds, as is the most at which the thermal box may stand in for a good visible one."""
    tolerable_delay: float = 0.08
    max_delay: float = 0.5
    """The longest that is taken to explain why the thermal box lies behind the visible one."""
    registration_drift: float = 0.002
    """The share of those two variances that each comparison adds back."""

    @classmethod
    def for_model(cls, config: ModelConfig) -> "Settings":
        driving = config.driving
        return cls(
            low_score=driving.least_confidence,
            high_score=driving.trusted_confidence,
            sure_score=driving.sure_confidence,
            return_margin=driving.return_margin,
            size_rate=driving.size_rate,
            tile_zoom=driving.sweep_zoom,
            template_seconds=driving.refresh_interval / NOMINAL_RATE,
            search_factor=config.search_factor,
            has_recent_template=config.recent_template,
            fused_only=config.fused_only,
        )

    @property
    def middle_score(self) -> float:
        return (self.low_score + self.high_score) / 2
