"""Makes a suite for imported runs: a benchmark's own contracts, or drafts from what was done."""

import json
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

from evaluation.errors import EvalError
from evaluation.files.yaml_document import dump_yaml
from evaluation.importers.joining import wording_of
from evaluation.importers.records import Run
from evaluation.privacy import redact
from evaluation.privacy.masks import MASK
from evaluation.scoring.calls import read_calls
from evaluation.scoring.matching import as_pattern
from evaluation.traces import Trace
from evaluation.values import identity

NO_INPUT = "(The export did not record the input. Write it here.)"

_BENCHMARK_HEADING = """\
Each case requires the benchmark's expected actions, with exactly their arguments.
A run passes when it makes them all and the benchmark's own verdict, `outcome`, is 1.
To pass on one of the two alone, give the other (`required_calls` or `outcome`) a threshold of 0.
The benchmark allows further calls, so these fail no run; the gate still tests their scores."""
_DRAFT_HEADING = """\
Drafts: each contract says what the agent did, which may be the very mistake to catch.
Make it say what should happen (calls, arguments, forbidden_calls, answer), then remove `draft`."""


# A call, and whether it was well formed and worked.
_Made = tuple[Hashable, bool]


class Drafted(NamedTuple):
    suite: dict[str, Any]
    heading: str

    def text_for(self, path: Path) -> str:
        """YAML, unless the file's name asks for JSON."""
        if path.suffix.lower() in (".json", ".jsonl"):
            indent = 2 if path.suffix.lower() == ".json" else None
            return json.dumps(self.suite, ensure_ascii=False, indent=indent) + "\n"
        return "".join(f"# {line}\n" for line in self.heading.splitlines()) + dump_yaml(self.suite)


def draft_suite(runs: list[Run], unrun: list[dict[str, Any]]) -> Drafted:
    by_case: dict[str, list[Run]] = {}
    for run in runs:
        by_case.setdefault(run.trace.case_id, []).append(run)
    cases = {contract["id"]: contract for contract in unrun}
    for case_id, own in by_case.items():
        given = [run.contract for run in own if run.contract]
        cases[case_id] = given[0] if given else _draft(own)
    drafts = sum("draft" in case for case in cases.values())
    suite: dict[str, Any] = {}
    headings = [_DRAFT_HEADING] if drafts else []
    if drafts < len(cases):
        suite["thresholds"] = {"efficiency": 0, "retry_loops": 0}
        headings.insert(0, _BENCHMARK_HEADING)
    return Drafted(suite | {"cases": list(cases.values())}, "\n".join(headings))


def masked_contract(contract: dict[str, Any]) -> dict[str, Any]:
    """A benchmark's contract without personal data. Any value may stand where some was."""
    asked, calls = redact([contract["input"], contract["required_calls"]])
    return contract | {"input": asked, "required_calls": list(map(_unmasked, calls))}


def _draft(runs: list[Run]) -> dict[str, Any]:
    traces = [run.trace for run in runs]
    asked = [run for run in runs if any(wording_of(run.trace.input))]
    for run in asked:
        if wording_of(run.trace.input) != wording_of(asked[0].trace.input):
            raise EvalError(
                f"{run.where}: its input is not that of {asked[0].where}, though both are runs of "
                f"'{run.trace.case_id}'. Import them apart, or choose the id with --id-key."
            )
    given = asked[0].trace.input if asked else None
    given = [turn for turn in given if turn] if isinstance(given, list) else given
    for trace in traces:
        trace.input = given if any(wording_of(trace.input)) else None
    case = {"id": traces[0].case_id, "draft": True, "input": given or NO_INPUT}
    finished = [t for t in traces if t.status == "ok" and t.tool_calls is not None]
    # What a run did that crashed, or that its checker failed, is no pattern to follow.
    patterns = [trace for trace in finished if trace.outcome in (None, 1)] or finished
    return case | (_expectations(patterns) if patterns else {})


def _expectations(traces: list[Trace]) -> dict[str, Any]:
    """What every run did is required, and what only some did is allowed."""
    entries: dict[_Made, dict[str, Any]] = {}
    tallies = []
    for trace in traces:
        tally: Counter[_Made] = Counter()
        for call in read_calls(trace.tool_calls or []):
            entry: dict[str, Any] = {"name": call.name or "(no name)"}
            if call.args:
                entry["args"] = _unmasked(as_pattern(call.args))
            key = identity(entry), call.args is not None and not call.made.error
            entries.setdefault(key, entry)
            tally[key] += 1
        tallies.append(tally)
    worked = Counter({key: n for key, n in tallies[0].items() if key[1]})
    for tally in tallies[1:]:
        worked &= tally
    optional = {entries[key]["name"] for tally in tallies for key in tally - worked}
    contract: dict[str, Any] = {"required_calls": [entries[key] for key in worked.elements()]}
    if optional:
        contract["optional_calls"] = sorted(optional)
    return contract | {"max_tool_calls": max(tally.total() for tally in tallies)}


def _unmasked(value: Any) -> Any:
    """No live agent would send a mask, so any value may stand in its place."""
    if isinstance(value, dict):
        return {key: _unmasked(item) for key, item in value.items()}
    return {"$any": True} if MASK.search(json.dumps(value)) else value
