"""The report as JUnit XML: one test for the gate, and one for each case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evaluation.gate.comparison import Sides, fallen_metrics, shared_cases
from evaluation.gate.summary import pass_rate
from evaluation.render import phrases
from evaluation.render.terminal import printable
from evaluation.results import Report
from evaluation.scores import RunScore

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report, *, strict: bool = False) -> str:
    suite_name = printable(report.suite.name)
    root = Element("testsuites", name="evallab")
    tests = SubElement(root, "testsuite", name=suite_name)
    _add_gate(SubElement(tests, "testcase", classname=suite_name, name="[gate]"), report, strict)

    shared = shared_cases(report.baseline, report.candidate) if report.baseline else {}
    ran = report.candidate.by_case()
    for case in report.suite.cases:
        if runs := ran.get(case.id):
            group = printable(f"{report.suite.name}.{case.category or 'cases'}")
            test = SubElement(tests, "testcase", classname=group, name=printable(case.id))
            test.set("time", f"{sum(run.latency_s or 0 for run in runs):.3f}")
            _add_outcome(test, shared.get(case.id, Sides([], runs)))

    for element in (root, tests):
        element.set("tests", str(len(tests)))
        for total, tag in _TOTALS.items():
            element.set(total, str(len(tests.findall(f"testcase/{tag}"))))
        element.set("time", f"{sum(run.latency_s or 0 for run in report.candidate.runs):.3f}")
    indent(root)
    # In ASCII, so that it is right whatever encoding stdout has.
    body: bytes = tostring(root, "us-ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body.decode()}'


def _add_gate(test: Element, report: Report, strict: bool) -> None:
    """It is red exactly when the exit code is not 0."""
    message = f"{report.verdict.upper()}: {phrases.headline(report)}"
    if report.exit_code(strict=strict):
        tag = "error" if report.verdict == "unusable" else "failure"
        _add(test, tag, message, report.problems + report.notes)
    elif report.verdict != "pass":
        _add(test, "skipped", message, report.problems + report.notes)


def _add_outcome(test: Element, sides: Sides) -> None:
    before, after = sides
    if any(run.input_changed for run in after):
        _add(test, "error", "Not measured: the case's input has changed since this run", [])
        return
    failed = [run for run in after if not run.passed]
    if not failed:
        return
    details = [line for run in failed for line in _faults(run)]
    fault = phrases.fault_of(sides)
    if unjudged := next(filter(_is_unjudged, failed), None):
        metric = "completed" if unjudged.status != "ok" else unjudged.unmeasured[0]
        _add(test, "error", f"Not measured: {unjudged.reasons.get(metric, metric)}", details)
    elif not before or any(map(_is_unjudged, before)):
        _add(test, "failure", fault, details)
    elif _made_forbidden_call(after) and not _made_forbidden_call(before):
        _add(test, "failure", f"Now makes a forbidden call. {fault}", details)
    elif pass_rate(after) < pass_rate(before):
        counts = (f"{sum(run.passed for run in runs)}/{len(runs)}" for runs in sides)
        _add(test, "failure", f"Regressed, {' to '.join(counts)} passed. {fault}", details)
    else:
        lower = ", now scoring lower" if fallen_metrics(sides) else ""
        _add(test, "skipped", f"Known failure in the baseline{lower}. {fault}", details)


def _is_unjudged(run: RunScore) -> bool:
    return run.status == "infra_error" or (run.status == "ok" and bool(run.unmeasured))


def _made_forbidden_call(runs: list[RunScore]) -> bool:
    return any(run.made_forbidden_call for run in runs)


def _faults(run: RunScore) -> list[str]:
    return [
        f"trial {run.trial}, {metric} {phrases.score(run.scores[metric])}: {reason}"
        for metric, reason in run.reasons.items()
    ]


def _add(test: Element, tag: str, message: str, lines: list[str]) -> None:
    SubElement(test, tag, message=printable(message)).text = "\n".join(map(printable, lines))
