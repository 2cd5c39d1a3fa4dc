"""Which checks a run cannot answer, once capture has had to shorten a huge value of it."""

from evaluation.contracts import CallSpec, Checks
from evaluation.scoring.evidence import Evidence, Scorer
from evaluation.traces import SHORTENED

ANSWER = "the answer"
END_STATE = "the end state"
RESULT = "a tool's result"

_READ_THE_ANSWER = frozenset(
    {"answer", "refusal", "coherence", "completeness", "leaks", "injection", "blocklist"}
    | {"response_accuracy", "criteria", "comprehensive"}
)
_READ_THE_SCORECARDS_CALLS = ("tool_selection", "parameter_accuracy", "criteria", "comprehensive")


def arguments_of(tool: str) -> str:
    return f"the arguments of {tool}"


def lost_to(scorer: Scorer, run: Evidence, entries: list[CallSpec]) -> str | None:
    """A shortened part that the scorer reads. `entries` are the calls that it looks for."""
    parts = (run.trace.metadata or {}).get(SHORTENED)
    if not isinstance(parts, list) or not parts:
        return None
    if scorer.kind in ("custom", "judge"):  # They may read anything.
        return str(parts[0])
    return next((part for part in _read_by(scorer.name, run, entries) if part in parts), None)


def _read_by(metric: str, run: Evidence, entries: list[CallSpec]) -> list[str]:
    case = run.case
    if case.scorecard and metric in _READ_THE_SCORECARDS_CALLS:
        entries = [*(case.required_calls or ()), *case.optional_calls, *case.scorecard.one_call_of]
    tools = [entry.name for entry in entries if entry.args]
    if metric == "call_validity":
        tools += run.toolbox.schemas
    elif metric in ("leaks", "injection", "blocklist"):
        tools += (case.checks or Checks()).outbound_tools
    parts = list(map(arguments_of, tools))
    parts += [ANSWER] if metric in _READ_THE_ANSWER else []
    parts += [END_STATE] if metric == "end_state" else []
    # Only a result's label may show that a word in the answer is a secret.
    return parts + ([RESULT] if metric == "leaks" else [])
