"""The recipes of release 0.3.0. A run that began with one goes on with it, whatever its name means today."""

from moetrack.training.recipes import Recipe, Rows, Sampling

_BUILTIN = Recipe(
    rows=Rows(rgb=16, pairs=7, tir=2),
    weight_decay=0.05,
    gradient_clip=5.0,
    held_out=(
        "dtb70_Gull1",
        "misc_Biker",
        "otb_Basketball",
        "otb_Bird1",
        "uav123_bike1",
        "uav123_person12_1",
        "uavdt_S1606",
        "vot_ball1",
        "vot_tiger",
    ),
)
_HARDER = Sampling(max_gap=300, stills=0.2, scale_jitter=0.2, absent=0.14, spliced=0.75, sunlit=0.3)


def _stage(sampling: Sampling, backbone_rate: float, head_rate: float, steps: int, start: str | None = None) -> Recipe:
    rates = {"backbone_rate": backbone_rate, "head_rate": head_rate}
    return _BUILTIN.model_copy(update={"sampling": sampling, "steps": steps, "start": start, **rates})


RELEASED_RECIPES = {
    "finetune": Recipe(rows=Rows(pairs=16), backbone_rate=5e-5, head_rate=2e-4),
    "heads": Recipe(rows=Rows(pairs=16), backbone_rate=0, head_rate=4e-4),
    "builtin": _stage(
        Sampling(sequences=0.35, pasted=0.45, stills=0.2, max_gap=300),
        4e-4,
        1.5e-3,
        24_000,
        "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    ),
    "builtin-2": _stage(_HARDER.model_copy(update={"sequences": 0.4, "pasted": 0.4}), 3e-4, 1e-3, 36_500),
    "builtin-3": _stage(
        _HARDER.model_copy(update={"sequences": 0.45, "pasted": 0.35, "near_centre": 0.75, "returning": 0.42}),
        2.5e-4,
        8e-4,
        21_900,
    ),
}
