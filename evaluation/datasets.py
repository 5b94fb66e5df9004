"""Finds the sequences under a folder, and recognises which benchmark they are."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moetrack.evaluation.layouts import BENCHMARKS, LAYOUTS, MOT15, MOT17, MOT20, OWN, Layout
from moetrack.evaluation.mot.files import is_mot_file, read_rows
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.picture_paths import find_pictures
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES
from moetrack.runtime.review.provenance import PROVENANCE

__all__ = ["Dataset", "LabelledSequence", "open_dataset", "open_datasets"]

_DEEPEST = 4


@dataclass(frozen=True)
class Dataset:
    name: str
    layout: Layout
    """OWN, too, for a mix of benchmarks."""
    sequences: tuple[LabelledSequence, ...]
    roots: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        seen: dict[str, LabelledSequence] = {}
        for sequence in self.sequences:
            if (other := seen.setdefault(sequence.name, sequence)) is not sequence:
                raise InputError(
                    f"two sequences are called {sequence.name} ({other.folder} and {sequence.folder});"
                    " rename one, or take one folder at a time"
                )

    def only(self, names: Sequence[str]) -> "Dataset":
        """Just these sequences; all of them if none is named."""
        if unknown := set(names) - {sequence.name for sequence in self.sequences}:
            raise InputError(f"{self.name} has no sequence called {min(unknown)}; check its spelling and case")
        return replace(self, sequences=tuple(one for one in self.sequences if not names or one.name in names))

    def crowds(self) -> list[MotSequence]:
        """Every sequence, or none."""
        return [one for one in self.sequences if isinstance(one, MotSequence)]

    def caveats(self) -> Iterator[str]:
        count, name = len(self.sequences), self.layout.name
        if self.layout.sizes and count not in self.layout.sizes:
            sizes = " or ".join(map(str, self.layout.sizes))
            yield f"this covers {count} of {name}'s sequences, not {sizes}, so it does not compare with papers"
        if by_model := sum((one.folder / "model-labelled.json").is_file() for one in self.sequences):
            yield f"{by_model} of {count} sequences are model-labelled, so they measure agreement with that model"
        if reviewed := sum((one.folder / PROVENANCE).is_file() for one in self.sequences):
            yield f"{reviewed} of {count} sequences are tracker output that was reviewed, so they favour that tracker"

    def missing_cameras(self) -> Iterator[str]:
        """One camera is allowed, so a second one under a name that is not looked for would otherwise go unnoticed."""
        for modality in MODALITIES:
            lacking = [one for one in self.sequences if one.layout.cameras(modality) and not one.picture_path(modality)]
            if lacking:
                names = ", ".join(name for name in lacking[0].layout.cameras(modality) if name != ".")
                yield (
                    f"{len(lacking)} of {len(self.sequences)} sequences, such as {lacking[0].name}, have no {modality} "
                    f"pictures; those are looked for in a video or folder called {names}"
                )


def open_dataset(root: Path, benchmark: str | None = None, *, crowds: bool = False) -> Dataset:
    """The sequences in or under `root`, which may also be one box file. `benchmark` is a key of BENCHMARKS.

    MOTChallenge data is refused unless the caller takes `crowds`.
    """
    if not root.exists():
        raise InputError(f"{root} does not exist; give the folder of a data set or of one sequence")
    root = Path(os.path.abspath(root))  # noqa: PTH100 - a link keeps the name that the user gave it
    name, subset = None, None
    if benchmark is not None:
        name = _benchmark_named(benchmark)
        layout, subset = BENCHMARKS[name]
    else:
        layout = _recognise_crowd(root) or (OWN if root.is_file() else _recognise(root))
    if layout.is_crowd and not crowds:
        raise InputError(f"{root} has MOTChallenge's many targets, which only score and eval read; give single targets")
    sequences = _sequences_under(root, layout)
    if layout.is_crowd:
        sequences = list(map(_as_crowd, sequences))
    if subset is not None:
        sequences = [sequence for sequence in sequences if in_subset(sequence, subset)]
    needed = layout.truth[0]
    if layout.only_described:
        sequences = [sequence for sequence in sequences if sequence.description_file]
        needed += f" and {layout.descriptions[0].format(sequence='NAME')}"
    if not sequences:
        raise InputError(f"{root} holds no {name} sequence (a folder with {needed}); check --benchmark")
    splits = [s for s in layout.splits if any(re.fullmatch(s, one.folder.parent.name, re.I) for one in sequences)]
    if len(splits) > 1:
        raise InputError(f"{root} holds both the training and the test sequences; give the folders of one of them")
    return Dataset(
        root.name if layout is OWN or layout.is_crowd else name or layout.name, layout, tuple(sequences), (root,)
    )


def open_datasets(roots: Sequence[Path], benchmark: str | None = None, *, crowds: bool = False) -> Dataset:
    """Several folders as one data set."""
    parts = [open_dataset(root, benchmark, crowds=crowds) for root in roots]
    if len({part.layout.is_crowd for part in parts}) > 1:
        raise InputError("MOTChallenge data and single targets have different measures; take one kind at a time")
    layout = parts[0].layout if all(part.layout is parts[0].layout or part.layout.is_crowd for part in parts) else OWN
    names = list(dict.fromkeys(part.name for part in parts))
    name = " + ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more"
    sequences = tuple(sequence for part in parts for sequence in part.sequences)
    return Dataset(name, layout, sequences, tuple(root for part in parts for root in part.roots))


def _benchmark_named(name: str) -> str:
    """Its key in BENCHMARKS, however it was capitalised."""
    for key in BENCHMARKS:
        if key.lower() == name.lower():
            return key
    raise InputError(f"there is no benchmark called {name}; choose from {', '.join(BENCHMARKS)}")


def in_subset(sequence: LabelledSequence, subset: str) -> bool:
    return re.match(sequence.layout.subsets[subset], f"{sequence.folder.parent.name}/{sequence.name}") is not None


def _recognise_crowd(root: Path) -> Layout | None:
    """By the first sequence: whether its truth is MOTChallenge's, and whether that has classes."""
    truth: Path | None = root
    if root.is_dir():
        folder = next(_sequence_folders(root, [*LAYOUTS, MOT15]), root)
        truth = next(iter((_truth_files(folder, MOT15)).values()), None)
    if truth is None or not is_mot_file(truth):
        return None
    if not read_rows(truth).has_classes:
        return MOT15
    return MOT20 if any(part.upper().startswith("MOT20") for part in truth.parts[-3:]) else MOT17


def _as_crowd(found: LabelledSequence) -> MotSequence:
    """A sequence is named after the folder that holds gt/, even where the user names that or the file in it."""
    folder = found.folder.parent if found.folder.name == found.name == "gt" else found.folder
    return MotSequence(found.name if folder == found.folder else folder.name, found.layout, folder, found.truth_file)


def _recognise(root: Path) -> Layout:
    folders = list(_sequence_folders(root, LAYOUTS))
    if not folders:
        raise InputError(
            f"{root} holds no sequence in a known layout; give each sequence a folder with groundtruth.txt,"
            " or give --benchmark for a flat folder of box files"
        )
    fits = {layout.name: [folder for folder in folders if _fits(folder, layout)] for layout in LAYOUTS}
    begun = [layout for layout in LAYOUTS if _truth_files(folders[0], layout)]
    # Files that only one benchmark has outrank those that several share.
    distinct = [layout for layout in LAYOUTS if layout.aliases is None and fits[layout.name]]
    candidates = distinct or [layout for layout in LAYOUTS if fits[layout.name]] or begun
    clues = [candidates]
    for parent in (folders[0], *folders[0].parents):
        clues.append([one for one in candidates if one.aliases and re.fullmatch(one.aliases, parent.name, re.I)])
    clues.append([one for one in candidates if len(_sequences_in(folders, one)) in one.sizes])
    layout = next((clue[0] for clue in clues if len(clue) == 1), None)
    if layout is None:
        names = " or ".join(layout.name for layout in candidates)
        raise InputError(f"{root} could be {names}; say which with --benchmark, or list each data set's own folder")
    if odd := set(folders) - set(fits[layout.name]):
        needed = " and ".join(name.format(folder=min(odd).name) for name in (layout.truth[0], *_companions(layout)))
        raise InputError(f"{min(odd)} needs {needed} to be read as {layout.name}; complete it, or move it elsewhere")
    return layout


def _companions(layout: Layout) -> list[str]:
    return [*layout.marks, *filter(None, [layout.thermal_truth])]


def _fits(folder: Path, layout: Layout) -> bool:
    return bool(_truth_files(folder, layout)) and all((folder / name).exists() for name in _companions(layout))


def _sequences_under(root: Path, layout: Layout) -> list[LabelledSequence]:
    if root.is_file():
        name = root.parent.name if root.name in layout.truth else root.stem
        return [LabelledSequence(name, layout, root.parent, root)]
    folders = list(_sequence_folders(root, [layout]))
    if not folders and layout.thermal_truth is None and not layout.hidden_if_set + layout.hidden_if_zero:
        return [LabelledSequence(file.stem, layout, root, file) for file in sorted(root.glob("[!.]*.txt"))]
    # A sequence that has lost its truth would otherwise just be left out of the mean.
    for parent in sorted({folder.parent for folder in folders if folder != root}):
        for other in sorted(set(_subfolders(parent)) - set(folders)):
            if any(find_pictures(other, layout, modality, other.name) for modality in MODALITIES):
                truth = layout.truth[0].format(folder=other.name)
                raise InputError(f"{other} has pictures but no {truth}; add it, or move the folder elsewhere")
    return _sequences_in(folders, layout)


def _sequences_in(folders: Sequence[Path], layout: Layout) -> list[LabelledSequence]:
    return [
        LabelledSequence(name, layout, folder, file)
        for folder in folders
        for name, file in _truth_files(folder, layout).items()
    ]


def _truth_files(folder: Path, layout: Layout) -> dict[str, Path]:
    """By the name of the sequence."""
    for pattern in layout.truth:
        if "*" not in pattern:
            if (file := folder / pattern.format(folder=folder.name)).is_file():
                return {folder.name: file}
            continue
        before, after = Path(pattern).name.split("*")
        # OTB ships an empty file for a target that it withdrew.
        files = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]  # noqa: PTH207 - no dot files
        stars = {file.name[len(before) : -len(after)]: file for file in files if file.stat().st_size}
        if stars:
            return {layout.star_name.format(folder=folder.name, star=star): file for star, file in stars.items()}
    return {}


def _sequence_folders(folder: Path, layouts: Sequence[Layout], depth: int = 0) -> Iterator[Path]:
    if any(_truth_files(folder, layout) for layout in layouts):
        yield folder
    elif depth < _DEEPEST:
        for child in _subfolders(folder):
            yield from _sequence_folders(child, layouts, depth + 1)


def _subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir() and not entry.name.startswith((".", "__")))
