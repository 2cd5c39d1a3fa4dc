"""One case in full, for the terminal: its contract, and each run of it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from click import style

from evaluation.contracts import Case
from evaluation.render.phrases import score
from evaluation.render.terminal import printable, table
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.metrics.scorecard import criteria, marked_criteria
from evaluation.scoring.records import RunScore
from evaluation.traces import Attempt, Trace
from evaluation.wording import quoted

_WHOLE = 10**9
_SHOWN_ABOVE = ("id", "input", "category", "critical")


def render_case(case: Case, runs: list[tuple[str, Trace, RunScore]]) -> str:
    """`runs` holds (side, trace, scores)."""
    marks = ", ".join(filter(None, [case.category, "critical" if case.critical else None]))
    lines = [style(printable(f"{case.id} ({marks})" if marks else case.id), bold=True)]
    lines += [line for turn in case.turns for line in _field("input", turn)]
    for key, value in msgspec.to_builtins(case).items():
        if key not in _SHOWN_ABOVE:
            lines += _field(key, value)
    for side, trace, scored in runs:
        verdict = style("passed", fg="green") if scored.passed else style("failed", fg="red")
        verdict = style("unchecked", fg="yellow") if scored.unchecked else verdict
        lines += ["", f"{style(f'{side}, trial {trace.trial}', bold=True)}: {verdict}"]
        lines += _run(trace, scored)
        lines += _criteria(case, trace, scored) if case.scorecard else ()
    return "\n".join(lines)


def _run(trace: Trace, scored: RunScore) -> Iterator[str]:
    if scored.input_changed:
        yield from _field("ran with another input", trace.input)
    for number, attempt in enumerate(trace.earlier_attempts or (), 1):
        yield from _field(f"earlier attempt {number}", attempt.error or "no message")
        said = _field("answer", attempt.answer) if attempt.answer else []
        yield from (f"  {line}" for line in (*_calls(attempt), *said))
    if trace.status != "ok":
        yield from _field(trace.status, trace.error)
    yield from _calls(trace)
    yield from _field("answer", trace.answer or "(empty)")
    if trace.end_state is not None:
        yield from _field("end_state", trace.end_state)
    rows = [
        [f"  {printable(name)}", score(value), printable(scored.reasons.get(name, ""))]
        for name, value in scored.scores.items()
    ]
    yield from table(rows, left=(0, 2))


def _calls(made: Trace | Attempt) -> Iterator[str]:
    if not made.tool_calls:
        yield from _field("calls", "could not be seen" if made.tool_calls is None else "none")
    for number, call in enumerate(made.tool_calls or (), 1):
        turn = "" if call.turn is None else f", turn {call.turn}"
        yield from _field(f"call {number}{turn}", f"{call.name}({quoted(call.args, _WHOLE)})")
        if call.error or call.result is not None:
            yield from _field("  error" if call.error else "  result", call.error or call.result)
    for asked in made.approvals or ():
        yield from _field(asked.decision, f"{asked.name}({quoted(asked.args, _WHOLE)})")


def _criteria(case: Case, trace: Trace, scored: RunScore) -> Iterator[str]:
    run = Evidence(case, trace)
    marks = marked_criteria(run)
    if criteria.meets_a_mask(run):
        marks = [("masked, see criteria", text) for _, text in marks]
    judged = "meets_criteria" in scored.scores and "meets_criteria" not in scored.unmeasured
    marks += [("see meets_criteria" if judged else "unchecked", text) for text in case.criteria]
    for mark, text in marks:
        yield from _field(f"criterion, {mark}", text)


def _field(name: str, value: Any) -> list[str]:
    text = value if isinstance(value, str) else quoted(value, _WHOLE)
    first, *rest = printable(text, keep_lines=True).split("\n")
    return [f"  {name}: {first}", *(f"      {line}" for line in rest)]
