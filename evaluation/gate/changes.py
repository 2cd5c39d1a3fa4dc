"""Names each edit and waiver that bears on a verdict, those that hide most first."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from evaluation.contracts import Suite
from evaluation.gate.critical import tally
from evaluation.gate.ledger import Effect, Entry
from evaluation.gate.renames import renames_since
from evaluation.gate.terms import old_terms, rule_edits
from evaluation.results import ChangeKind, ConfigChange, SuiteChange
from evaluation.scores import ScoredTraces
from evaluation.selection import Tag
from evaluation.wording import quoted

_Line = tuple[ChangeKind, str, str | None]

_EFFECTS: dict[Effect, str] = {
    "loosened": "Passes only because its contract was loosened or changed",
    "no_longer_gated": "No longer gated, as both sides fail today's contract",
    "moved": (
        "Contract and agent changed together, so each side is scored by its own contract "
        "(for a renamed tool, set renamed_tools)"
    ),
}


def suite_changes(
    suite: Suite,
    ledger: list[Entry],
    candidate: ScoredTraces,
    baseline: ScoredTraces | None,
    only: Sequence[str],
) -> list[SuiteChange]:
    lines = [line for entry in ledger for line in _of_case(entry, baseline)]
    if baseline:
        lines += _of_suite(suite, candidate, baseline)
        if tags := [item for item in only if isinstance(item, Tag)]:
            lines += _untagged(suite, baseline, tags)
    grouped: dict[tuple[ChangeKind, str], SuiteChange] = {}
    for kind, what, case_id in lines:
        change = grouped.setdefault((kind, what), SuiteChange(kind, what))
        change.cases += [case_id] if case_id else []
    return sorted(grouped.values(), key=lambda change: get_args(ChangeKind).index(change.kind))


def _of_case(entry: Entry, baseline: ScoredTraces | None) -> Iterator[_Line]:
    case = entry.case
    if entry.accepted:
        which = "fall of a critical case" if entry.is_critical else "fall"
        yield "accepted", f"Accepted {which} ({entry.accepted})", case.id
    if case.quarantined:
        passes = "{} of {} passed".format(*tally(entry.sides.after))
        yield "quarantined", f"Quarantined ({case.quarantined}), {passes}", case.id
    for effect in entry.effects:
        yield effect, _EFFECTS[effect], case.id
    for edit in entry.terms.edits if entry.terms else ():
        is_told = edit.key == "tags" or (edit.key == "quarantined" and case.quarantined)
        if not is_told:
            yield "contract", _in_words(edit), case.id
    if baseline and case.renamed_from in baseline.case_ids:
        yield "renamed", f"Renamed from {case.renamed_from}", case.id
    if any(run.input_changed for run in entry.sides.before):
        yield "reworded", "Reworded, and still compared", case.id


def _of_suite(suite: Suite, candidate: ScoredTraces, baseline: ScoredTraces) -> Iterator[_Line]:
    for case_id in sorted(baseline.unknown_cases.intersection(suite.retired)):
        contract = baseline.terms.get(case_id, {}).get("contract")
        was_critical = isinstance(contract, dict) and contract.get("critical")
        yield "retired", "Retired, and was critical" if was_critical else "Retired", case_id
    # Every line of a baseline records the same rules.
    recorded = baseline.terms[min(baseline.terms)] if baseline.terms else {}
    scorers = [name for name, kind in candidate.kinds.items() if kind == "custom"]
    for edit in rule_edits(suite, scorers, recorded):
        yield "rule", _in_words(edit), None
    for old, new in renames_since(suite, recorded).items():
        yield "renamed", f"The tool {old} is now {new}", None


def _untagged(suite: Suite, baseline: ScoredTraces, tags: Sequence[str]) -> Iterator[_Line]:
    """Taking a tag off takes its case out of a gate that selects by that tag."""
    for case in suite.cases:
        terms = old_terms(suite, case, baseline.terms.get(case.id))
        had = [e.before or () for e in terms.edits if e.key == "tags"] if terms else []
        if had and {*tags}.isdisjoint(case.tags) and not {*tags}.isdisjoint(had[0]):
            yield "no_longer_gated", "No longer selected, as its tags have changed", case.id


def _in_words(edit: ConfigChange) -> str:
    return f"{edit.key}: {_shown(edit.before)} → {_shown(edit.after)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):  # As it is typed: a call with any arguments is a bare name.
        value = [v["name"] if isinstance(v, dict) and v.keys() == {"name"} else v for v in value]
    return "not set" if value is None else quoted(value, 100)
