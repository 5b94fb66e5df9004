"""Opens the writer of tracks in any format."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from moetrack.runtime.outputs.boxes import BoxWriter, mot_rows
from moetrack.runtime.outputs.cvat import CvatWriter
from moetrack.runtime.outputs.formats import BoxFormat
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.table import TableWriter
from moetrack.runtime.outputs.view import View


@contextmanager
def track_writer(
    file: LineFile,
    form: BoxFormat,
    first: View,
    *,
    labels: Mapping[int, str] | None = None,
    may_add: bool = False,
    has_positions: bool = False,
) -> Iterator[Callable[[Step], None]]:
    """Yields the function that takes each step. `may_add` says that an operator can add targets."""
    match form:
        case "boxes":
            with closing(BoxWriter(file, first.step, may_add)) as boxes:
                yield boxes.write
        case "mot":
            yield lambda step: file.write(mot_rows(step))
        case "csv":
            with closing(TableWriter(file.write, labels or {}, has_positions)) as table:
                yield table.write
        case "cvat":
            size = first.size(first.stream.modalities[0])
            with closing(CvatWriter(file.write, labels or {}, size, first.stream.goes_on_after)) as cvat:
                yield cvat.write
