"""A comparison as a table, as JSON and as a plot."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from moetrack.benchmarks.comparison import Comparison, Row
from moetrack.benchmarks.timing import REST, STAGES
from moetrack.benchmarks.variants import PLAIN_PORT, PYTORCH
from moetrack.runtime.atomic import staged


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal as on a page."""
    lines = [heading, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def as_text(comparison: Comparison) -> str:
    rows = comparison.rows
    baselines = [row for row in rows if row.name in (PYTORCH, PLAIN_PORT)]

    def speed(row: Row) -> dict[str, str]:
        timing = row.timing
        return {
            **{name: f"{value:.2f}" for name, value in timing.percentiles_ms.items()},
            "FPS": f"{timing.frames_per_second:.1f}",
            **{f"x {one.name}": f"{timing.frames_per_second / one.timing.frames_per_second:.2f}" for one in baselines},
        }

    def costs(row: Row) -> dict[str, str]:
        return {
            **{stage.capitalize(): f"{value:.2f}" for stage, value in row.timing.stages_ms.items()},
            "Start, s": f"{row.start.seconds:.2f}",
            **({"Peak, MB": f"{row.start.peak_megabytes:.0f}"} if row.start.peak_megabytes else {}),
            **({} if row.millijoules is None else {"mJ a frame": f"{row.millijoules:.0f}"}),
        }

    tables = [
        markdown_table([title, *cells(rows[0])], ([row.name, *cells(row).values()] for row in rows))
        for title, cells in (("Whole frame, ms", speed), ("Stages, ms", costs))
    ]
    legend = [*(f"- {row.name}: {row.description}" for row in rows), *(f"- {note}" for note in comparison.notes)]
    return "\n\n".join([f"{comparison.machine}\n{_conditions(comparison)}", *tables, "\n".join(legend)])


def as_json(comparison: Comparison) -> str:
    return json.dumps(asdict(comparison), indent=2)


def write_report(comparison: Comparison, folder: Path) -> None:
    for name, text in (("bench.md", as_text(comparison)), ("bench.json", as_json(comparison))):
        with staged(folder / name) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
    with staged(folder / "bench.png") as draft:
        _plot(comparison, draft)


def _conditions(comparison: Comparison) -> str:
    width, height = comparison.picture_size
    return f"{comparison.frames} frames of {width}x{height} each; threads: {comparison.threads or 'one for each core'}"


def _plot(comparison: Comparison, path: Path) -> None:
    from matplotlib.figure import Figure

    rows = comparison.rows
    figure = Figure((9, 1.6 + 0.4 * len(rows)), dpi=130, layout="constrained")
    axes, places, ends = figure.subplots(), range(len(rows)), [0.0] * len(rows)
    for stage in (*STAGES, REST):
        lengths = [max(row.timing.stages_ms[stage], 0) for row in rows]
        axes.barh(places, lengths, 0.6, ends, label=stage)
        ends = [end + length for end, length in zip(ends, lengths, strict=True)]
    tails = [row.timing.percentiles_ms["p99"] for row in rows]
    axes.plot(tails, places, "k|", markersize=12, label="p99")
    for place, row, end, tail in zip(places, rows, ends, tails, strict=True):
        label = f"{row.timing.frames_per_second:.1f} FPS"
        axes.annotate(label, (max(end, tail), place), (6, 0), textcoords="offset points", va="center")
    axes.set_yticks(places, [row.name for row in rows], parse_math=False)
    axes.set(xlabel="Milliseconds a frame", xlim=(0, 1.15 * max(*ends, *tails)))
    axes.set_title(f"{comparison.machine.gpu or comparison.machine.processor}; {_conditions(comparison)}", fontsize=10)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path)
