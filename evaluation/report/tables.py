"""The report's tables as plain text, so that the terminal and the page say the same."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from moetrack.evaluation.curves import Figures
from moetrack.evaluation.datasets import Dataset
from moetrack.evaluation.reliability import RIGHT_OVERLAP, WRONG_OVERLAP
from moetrack.evaluation.report.build import Report
from moetrack.evaluation.study import Groups
from moetrack.runtime.result import EXPERTS

LABELS = {
    "hota": "HOTA",
    "deta": "Detection accuracy (DetA)",
    "assa": "Association accuracy (AssA)",
    "idf1": "IDF1",
    "mota": "MOTA",
    "id_switches": "Identity switches",
    "on_right_person": "On the right person",
    "two_on_one_person": "Frames with two boxes on one person",
    "two_tracking_one_person": "Frames with two tracking one person",
    "precision": "Precision (PR)",
    "success": "Success (SR)",
    "normalised_precision": "Normalised precision at 0.2 (NPR)",
    "normalised_precision_area": "Normalised precision, area",
    "centre_in_box": "Centre in the true box (N-PRE)",
    "average_overlap": "Average overlap (AO)",
    "sr50": "SR50",
    "sr75": "SR75",
    "false_tracking": "False tracking",
    "tracking_when_right": "Tracking, of the right boxes",
    "tracking_when_absent": "Tracking, with the target absent",
    "long_term_precision": "Long-term precision",
    "long_term_recall": "Long-term recall",
    "long_term_f": "Long-term F",
    "eao": "Expected average overlap (EAO)",
    "accuracy": "Accuracy",
    "robustness": "Robustness",
    "restarts": "Restarts per run",
    "failures_per_1000_frames": "Failures per 1,000 frames",
    "longest_run": "Longest successful run, frames",
    "r_ope_robustness": "R-OPE robustness",
    "hard_frame_success": "Success on hard frames",
    "frames_skipped": "Frames skipped",
    "won_rgb": "Frames won by rgb",
    "won_tir": "Frames won by tir",
    "won_fused": "Frames won by fused",
    "fps": "Frames per second",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def heading(report: Report) -> str:
    return heading_of(report.dataset, f"{report.protocol}, {report.method.rules.name} rules")


def heading_of(dataset: Dataset, method: str) -> str:
    count = len(dataset.sequences)
    return f"{dataset.name}: {count} sequence{'s' * (count != 1)}, {method}"


def figures_table(report: Report) -> Table:
    return table_of_figures([score.name for score in report.scores], [score.figures for score in report.scores])


def table_of_figures(names: Sequence[str], figures: Sequence[Figures]) -> Table:
    keys = [key for key in LABELS if any(key in one for one in figures)]
    return Table("", ["", *names], [[LABELS[key], *(cell(one, key) for one in figures)] for key in keys])


def group_tables(report: Report) -> list[Table]:
    study, scores = report.study, report.scores
    tables = [
        _group_table(report, "subset", study.subsets, [score.subsets for score in scores]),
        _group_table(report, "attribute", study.attributes, [score.attributes for score in scores]),
    ]
    return [table for table in tables if table.rows]


def reliability_tables(report: Report) -> list[Table]:
    return [
        Table(
            f"Boxes by confidence: {score.name}",
            ["Confidence", "Boxes", f"IoU over {RIGHT_OVERLAP}", f"IoU under {WRONG_OVERLAP}"],
            [
                [f"{one.low:.1f} to {one.high:.1f}", str(one.boxes), f"{one.right:.1f}", f"{one.wrong:.1f}"]
                for one in score.reliability
            ],
        )
        for score in report.scores
        if score.reliability
    ]


def fusion_tables(report: Report) -> list[Table]:
    header = ["", *EXPERTS, "gain", "gap", "mean rank"]
    tables = [
        Table(
            f"Modality balance by {measure}",
            header,
            [[row.dataset, *(f"{value:.1f}" for value in astuple(row)[1:])] for row in rows],
        )
        for measure, rows in report.balance.items()
    ]
    return [_best_expert_table(report), *tables] if tables else []


def _best_expert_table(report: Report) -> Table:
    """Where a single camera beats the fused expert, fusing does harm."""
    alone = {score.results.expert: score.sequences for score in report.scores}
    success = [{expert: alone[expert][name]["success"] for expert in EXPERTS} for name in alone["fused"]]
    rows = []
    for expert in EXPERTS:
        leads = [one[expert] - one["fused"] for one in success if one[expert] == max(one.values())]
        rows.append([expert, str(len(leads)), f"{sum(leads) / len(leads):.1f}" if leads and expert != "fused" else "-"])
    return Table("Which expert is best alone, by success", ["", "Sequences", "Mean lead over fused"], rows)


def _group_table(report: Report, kind: str, groups: Groups, figures: Sequence[Mapping[str, Figures]]) -> Table:
    keys = ("accuracy", "robustness") if report.protocol.name == "anchors" else ("precision", "success")
    rows = [
        [name, str(len(members)), *(" / ".join(cell(one[name], key, 1) for key in keys) for one in figures)]
        for name, members in groups.items()
    ]
    header = ["", "Sequences", *(score.name for score in report.scores)]
    return Table(f"{' / '.join(keys).capitalize()} by {kind}", header, rows)


def cell(figures: Figures, key: str, decimals: int = 2) -> str:
    return f"{figures[key]:.{0 if key == 'id_switches' else decimals}f}" if key in figures else "-"
