"""The report as JSON. docs/formats.md lists its fields."""

import msgspec

from evaluation.render.phrases import headline
from evaluation.results import Report, SideBySide

REPORT_FORMAT = 1


def render_json(report: Report) -> str:
    document = {
        "format": REPORT_FORMAT,
        "verdict": report.verdict,
        "headline": headline(report),
        "problems": report.problems,
        "notes": report.notes,
        "suite": report.suite.name,
        "summary": report.summary,
        "gate": report.gate,
        "judged": report.judged,
        "config_changes": report.config_changes,
        "unscored_cases": sorted(report.candidate.unknown_cases),
        "runs": [run for runs in report.candidate.by_case().values() for run in runs],
    }
    return msgspec.json.encode(document).decode()


def render_side_by_side_json(result: SideBySide) -> str:
    return msgspec.json.encode({"format": REPORT_FORMAT, **msgspec.structs.asdict(result)}).decode()
