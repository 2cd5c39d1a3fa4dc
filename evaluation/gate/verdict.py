"""The verdict: the first of unusable, regression, ungated, inconclusive and pass that fits."""

from collections.abc import Iterator, Sequence

from evaluation.contracts import Suite
from evaluation.gate import rules, usability
from evaluation.gate.comparison import compare, list_moves, shared_cases
from evaluation.gate.config import config_changes
from evaluation.gate.summary import summarise
from evaluation.grading.rubric import suite_rubric
from evaluation.results import Report
from evaluation.scores import ScoredTraces
from evaluation.selection import select_cases
from evaluation.wording import clipped, counted, listed


def apply_gate(
    suite: Suite,
    candidate: ScoredTraces,
    baseline: ScoredTraces | None = None,
    *,
    only: Sequence[str] = (),
) -> Report:
    """Judge a scored run. Score both sides with the same suite, scorers and `only`."""
    report = Report(
        verdict="unusable",
        problems=list(usability.run_problems(select_cases(suite, only), candidate)),
        notes=list(_notes(suite, candidate)),
        summary=None,
        gate=None,
        config_changes=[],
        suite=suite,
        candidate=candidate,
        baseline=baseline,
    )
    shared = shared_cases(baseline, candidate) if baseline else {}
    if baseline:
        has_runs = bool(candidate.runs)
        report.problems += usability.baseline_problems(suite, baseline, shared, has_runs=has_runs)
        report.gate = list_moves(shared, candidate)
        if baseline.runs and has_runs:
            report.config_changes = config_changes(baseline.agent_config, candidate.agent_config)
    if report.problems:
        return report

    report.summary = summarise(suite, candidate)
    bounds = list(rules.bounds(suite, candidate, report.summary, suite_rubric(suite)))
    report.problems += [str(bound) for bound in bounds if bound.value is None]
    if report.problems:
        return report

    report.problems += [str(bound) for bound in bounds if bound.is_missed]
    report.notes += [str(bound) for bound in bounds if bound.caveat and not bound.is_missed]
    if baseline is None or _is_same_run(baseline, candidate):
        if baseline:
            report.notes.append("The baseline is this very run. Capture again to compare.")
        report.gate = None
        report.verdict = "regression" if report.problems else "ungated"
        return report

    report.gate = compare(suite, shared, candidate)
    report.notes += _uncompared_dangers(suite, candidate, set(report.gate.new_cases))
    report.problems += rules.regressions(suite, shared, report.gate)
    if report.problems:
        report.verdict, report.gate.repeats_to_settle = "regression", None
    else:
        report.problems += rules.doubts(suite.gate, report.gate)
        report.verdict = "inconclusive" if report.problems else "pass"
    return report


def _is_same_run(baseline: ScoredTraces, candidate: ScoredTraces) -> bool:
    return baseline.run_ids == candidate.run_ids and all(candidate.run_ids)


def _uncompared_dangers(suite: Suite, candidate: ScoredTraces, new: set[str]) -> Iterator[str]:
    critical = {case.id for case in suite.cases if case.critical} & new
    runs = (run for run in candidate.runs if run.case_id in critical)
    if offending := sorted({run.case_id for run in runs if run.made_forbidden_call}):
        yield (
            "Critical, and making a forbidden call, but not gated as the baseline has no such "
            f"case: {listed(offending)}. A floor of 1 on forbidden_calls gates new cases too."
        )


def _notes(suite: Suite, candidate: ScoredTraces) -> Iterator[str]:
    scored = {run.case_id for run in candidate.runs}
    if drafts := [case.id for case in suite.cases if case.draft and case.id in scored]:
        yield (
            f"Draft contracts are in use ({len(drafts)}): {listed(drafts)}. They say what the "
            "agent did, not what it should do. Review each, then remove its 'draft'."
        )
    prose = {text: None for case in suite.cases if case.id in scored for text in case.criteria}
    if prose and "meets_criteria" not in candidate.kinds:
        yield (
            f"Criteria that no rule can check are unchecked, and count in no score ({len(prose)}): "
            f"{listed([clipped(text, 60) for text in prose])}. To grade them, run "
            "evallab judge, then add --judgements."
        )
    unchecked = [run for run in candidate.runs if "outcome" not in run.scores]
    crashes = sum(run.status == "agent_error" for run in unchecked)
    if crashes and len(unchecked) < len(candidate.runs):
        yield f"The mean of outcome leaves out {counted(crashes, 'unfinished run')} without one."
    if candidate.unknown_cases:
        unknown = sorted(candidate.unknown_cases)
        yield f"Not scored, as the suite lacks them ({len(unknown)}): {listed(unknown)}."
    if candidate.mixed_configs:
        yield f"{candidate.source} mixes runs whose agent_config differs."
