"""Which experts can run on the pictures at hand."""

from collections.abc import Collection

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Expert, Modality


def experts_to_run(available: Collection[Modality], pinned: Expert | None, fused_only: bool) -> tuple[Expert, ...]:
    """Empty if the available modalities cannot feed the pinned expert, or any."""
    wanted = (pinned,) if pinned else EXPERTS
    able = tuple(expert for expert in wanted if all(needed in available for needed in MODALITIES_OF[expert]))
    return ("fused",) if fused_only and "fused" in able else able


def required_experts(available: Collection[Modality], pinned: Expert | None, fused_only: bool) -> tuple[Expert, ...]:
    if experts := experts_to_run(available, pinned, fused_only):
        return experts
    if pinned:
        needed = " and ".join(MODALITIES_OF[pinned])
        raise InputError(f"the {pinned} expert needs {needed} pictures; pass them, or leave `expert` out")
    raise InputError("the only picture is of a modality that has not seen the target yet; call init with it")
