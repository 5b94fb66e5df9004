"""The forms that engines can take, from the fastest to the least likely to be miscomputed, and their batches."""

from dataclasses import dataclass

from moetrack.runtime.result import Precision

MAX_BATCH = 8
"""Rows, which is four targets on both cameras. Each doubling adds a profile to build, and to probe at every start."""
BATCH_RANGE = range(2, 129)


@dataclass(frozen=True)
class Form:
    precision: Precision
    float32_attention: bool = False
    """Attention and layer norms stay in float32, which also keeps them out of TensorRT's fused FP16 kernels."""

    def __str__(self) -> str:
        return f"{self.precision} with float32 attention" if self.float32_attention else self.precision


FORMS = (Form("int8"), Form("fp16"), Form("fp16", float32_attention=True), Form("fp32"))


def forms_from(precision: Precision) -> tuple[Form, ...]:
    return FORMS[FORMS.index(Form(precision)) :]
