"""What is known about a data set's sequences, whichever tracker is scored on them."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from moetrack.evaluation.attributes import find_attributes, read_attributes
from moetrack.evaluation.challenges import frame_attributes, frame_correlations
from moetrack.evaluation.datasets import Dataset, in_subset
from moetrack.evaluation.measures import Flags, Floats
from moetrack.runtime.errors import InputError

Groups = Mapping[str, Sequence[str]]
"""The names of the sequences in each subset, or with each attribute."""


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    subsets: Groups
    attributes: Groups
    correlations: Mapping[str, Floats] | None = None
    """None unless the pictures were read."""

    @cached_property
    def frame_attributes(self) -> dict[str, dict[str, Flags]]:
        correlations = self.correlations or {}
        return {one.name: frame_attributes(one, correlations.get(one.name)) for one in self.dataset.sequences}

    def with_pictures(self, on_sequence: Callable[[], None]) -> "Study":
        """Decodes every labelled frame."""
        sequences, correlations = self.dataset.sequences, {}
        with ThreadPoolExecutor(4) as pool:
            for sequence, values in zip(sequences, pool.map(frame_correlations, sequences), strict=True):
                correlations[sequence.name] = values
                on_sequence()
        return replace(self, correlations=correlations)


def study_dataset(dataset: Dataset, attribute_file: Path | None = None) -> Study:
    layout, names = dataset.layout, [sequence.name for sequence in dataset.sequences]
    subsets = {key: [one.name for one in dataset.sequences if in_subset(one, key)] for key in layout.subsets}
    labels = find_attributes(dataset) if attribute_file is None else read_attributes(attribute_file, names)
    attributes = {key: members for key, having in labels.items() if (members := [n for n in names if n in having])}
    if attribute_file is not None and not attributes:
        raise InputError(f"{attribute_file} gives no attribute to a sequence of {dataset.name}; check its names")
    parts = {f"{layout.name}-{key}": members for key, members in subsets.items() if 0 < len(members) < len(names)}
    return Study(dataset, parts, attributes)
