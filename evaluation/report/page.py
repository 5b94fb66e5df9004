"""The report as one HTML file that needs nothing else: no scripts, and every picture inside it."""

import base64
from pathlib import Path

import jinja2

from moetrack.evaluation.report import tables
from moetrack.evaluation.report.build import Report
from moetrack.evaluation.report.failures import TRUTH_COLOUR, worst_failures
from moetrack.evaluation.report.plots import charts, tracker_colour
from moetrack.evaluation.report.timelines import timeline
from moetrack.runtime.atomic import staged
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.legend import EXPERT_COLOURS

_SIGNATURE = b'<meta name="generator" content="moetrack">'


def check_destination(path: Path) -> None:
    """A page replaces nothing but an earlier page."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as earlier:
            if _SIGNATURE in earlier.read(1000):
                return
    raise InputError(f"{path} exists, and is not a moetrack report; give --html a new name")


def write_page(path: Path, report: Report) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    first = report.scores[0].sequences
    page = templates.get_template("page.html.jinja").render(
        report=report,
        heading=tables.heading(report),
        headline=tables.LABELS[report.headline],
        figures=tables.figures_table(report),
        groups=tables.group_tables(report),
        reliability=tables.reliability_tables(report),
        fusion=tables.fusion_tables(report),
        charts=list(charts(report)),
        failures=worst_failures(report),
        worst_first=sorted(first, key=lambda name: first[name][report.headline]),
        timeline=timeline,
        tracker_colour=tracker_colour,
        truth_colour=TRUTH_COLOUR,
        expert_colours={expert: f"rgb{colour[::-1]}" for expert, colour in EXPERT_COLOURS.items()},
    )
    check_destination(path)
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
