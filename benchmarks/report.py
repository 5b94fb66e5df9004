"""A comparison as a table, as JSON and as a plot."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from moetrack.benchmarks.cold_start import ColdStart
from moetrack.benchmarks.comparison import Comparison, Row
from moetrack.benchmarks.timing import REST, STAGES
from moetrack.benchmarks.variants import PYTORCH
from moetrack.runtime.atomic import staged

FILES = ("bench.md", "bench.json", "bench.png")


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal as on a page."""
    lines = [heading, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def as_text(comparison: Comparison) -> str:
    rows = comparison.rows
    speed = _by_target_count if any(row.targets > 1 for row in rows) else _against_baselines
    tables = [
        _table("Whole frame, ms", {row.name: _times(row) | speed(row, rows) for row in rows}),
        _table("Stages, ms", {row.name: _costs(row, row.start) for row in rows if row.start}),
    ]
    described: dict[str, list[str]] = {}
    for row in rows:
        described.setdefault(row.description, []).append(row.name)
    legend = [*(f"{'; '.join(names)}: {description}" for description, names in described.items()), *comparison.notes]
    heading = f"{comparison.machine}\n{_conditions(comparison)}"
    return "\n\n".join([heading, *tables, "\n".join(f"- {line}" for line in legend)])


def as_json(comparison: Comparison) -> str:
    return json.dumps(asdict(comparison), indent=2)


def write_report(comparison: Comparison, folder: Path) -> None:
    table, figures, plot = (folder / name for name in FILES)
    for file, text in ((table, as_text(comparison)), (figures, as_json(comparison))):
        with staged(file) as draft:
            draft.write_text(text + "\n", encoding="utf-8", errors="replace")
    with staged(plot) as draft:
        _plot(comparison, draft)


def _table(title: str, rows: Mapping[str, Mapping[str, str]]) -> str:
    columns = [name for name in next(iter(rows.values())) if any(cells[name] for cells in rows.values())]
    return markdown_table([title, *columns], ([name, *map(cells.__getitem__, columns)] for name, cells in rows.items()))


def _number(value: float | None, decimals: int = 2) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _times(row: Row) -> dict[str, str]:
    return {
        "Mean": _number(row.timing.mean_ms),
        "p99": _number(row.timing.percentiles_ms["p99"]),
        "FPS": _number(row.timing.frames_per_second, 1),
        "Passes": _number(row.passes),
        "Success": _number(row.success, 1),
    }


def _against_baselines(row: Row, rows: Sequence[Row]) -> dict[str, str]:
    ratios: dict[str | None, float] = {one.name: one.timing.mean_ms / row.timing.mean_ms for one in rows}
    against = {PYTORCH: PYTORCH, "Plain port": row.plain_port} | {one.name: one.name for one in rows if not one.start}
    return {f"x {title}": _number(ratios.get(name)) for title, name in against.items()}


def _by_target_count(row: Row, rows: Sequence[Row]) -> dict[str, str]:
    """The first row has one target, and the last has a tracker for each."""
    assert rows[0].start and row.start
    alone, separate, each = rows[0].start.megabytes, rows[-1], row.timing.mean_ms / row.targets
    resident, further = row.start.megabytes, row.targets - 1
    return {
        "For each target": _number(each),
        "Of separate trackers": _number(each * separate.targets / separate.timing.mean_ms),
        "MB for each further": _number((resident - alone) / further if resident and alone and further else None),
    }


def _costs(row: Row, start: ColdStart) -> dict[str, str]:
    return {
        **{stage.capitalize(): _number(value) for stage, value in row.timing.stages_ms.items()},
        "Start, s": _number(start.seconds),
        "Peak, MB": _number(start.peak_megabytes, 0),
        "mJ a frame": _number(row.millijoules, 0),
    }


def _conditions(comparison: Comparison) -> str:
    return f"{comparison.frames} frames of {comparison.footage}; threads: {comparison.threads or 'one for each core'}"


def _plot(comparison: Comparison, path: Path) -> None:
    from matplotlib.figure import Figure

    rows = comparison.rows
    figure = Figure((9, 1.6 + 0.4 * len(rows)), dpi=130, layout="constrained")
    axes, places, ends = figure.subplots(), range(len(rows)), [0.0] * len(rows)
    for stage in (*STAGES, REST):
        lengths = [max(row.timing.stages_ms.get(stage, 0), 0) for row in rows]
        axes.barh(places, lengths, 0.6, ends, label=stage)
        ends = [end + length for end, length in zip(ends, lengths, strict=True)]
    tails = [row.timing.percentiles_ms["p99"] for row in rows]
    axes.plot(tails, places, "k|", markersize=12, label="p99")
    for place, row, end, tail in zip(places, rows, ends, tails, strict=True):
        label = f"{row.timing.frames_per_second:.1f} FPS"
        axes.annotate(label, (max(end, tail), place), (6, 0), textcoords="offset points", va="center")
    axes.set_yticks(places, [row.name for row in rows], parse_math=False)
    axes.set(xlabel="Milliseconds a frame", xlim=(0, 1.15 * max(*ends, *tails)))
    axes.set_title(
        f"{comparison.machine.gpu or comparison.machine.processor}; {_conditions(comparison)}",
        fontsize=10,
        parse_math=False,
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path)
