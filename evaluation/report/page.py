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
from moetrack.runtime.outputs.legend import EXPERT_COLOURS


def write_page(path: Path, report: Report) -> None:
    first = report.scores[0].sequences
    render(
        path,
        "page.html.jinja",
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
        truth_colour=TRUTH_COLOUR,
        expert_colours={expert: f"rgb{colour[::-1]}" for expert, colour in EXPERT_COLOURS.items()},
    )


def render(path: Path, template: str, **contents: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = templates.get_template(template).render(tracker_colour=tracker_colour, **contents)
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
