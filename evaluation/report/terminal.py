"""The report as tables in the terminal."""

import sys
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.measure import Measurement
from rich.text import Text

from moetrack.evaluation.report import tables
from moetrack.evaluation.report.build import Report
from moetrack.evaluation.report.tables import Table


def print_report(report: Report) -> None:
    details = *tables.reliability_tables(report), *tables.group_tables(report), *tables.fusion_tables(report)
    print_tables(tables.heading(report), [tables.figures_table(report), *details])
    for score in report.scores:
        for worst in score.weaknesses[:1]:
            if worst.of_failures > worst.of_successes:
                shares = f"{worst.of_failures:.0f}% of failed frames, {worst.of_successes:.0f}% of the others"
                print(printable(f"{score.name} is weakest on: {worst.attribute} ({shares})"))


def print_tables(heading: str, contents: Iterable[Table]) -> None:
    console = Console(highlight=False)
    console.print(Text(printable(heading), style="bold"), soft_wrap=True)
    for table in contents:
        _print_table(console, table)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)


def printable(text: str) -> str:
    """A name cannot move the cursor or recolour the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _print_table(console: Console, table: Table) -> None:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    for column, name in enumerate(table.header):
        grid.add_column(Text(printable(name)), justify="right" if column else "left")
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    if table.title:
        console.print(Text(printable(table.title), style="bold"))
    # In a narrow terminal, long lines are better than figures cut short.
    grid.width = Measurement.get(console, console.options.update_width(10_000), grid).maximum
    console.print(grid, crop=False)
