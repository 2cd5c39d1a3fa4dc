"""Intent: what a suite says should happen. docs/contracts.md explains each field."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0)]
AnswerItem = Name | int | float | dict[str, Any]

# Where a contract names tools: in lists of calls, or in lists of names.
CALL_LISTS = ("required_calls", "optional_calls", "forbidden_calls", "needs_approval")
TOOL_LISTS = (*CALL_LISTS, "order", "checks.outbound_tools", "scorecard.one_call_of")


class Spec(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A part of a file that people edit, where an unknown key is a typing mistake."""


class CallSpec(Spec, frozen=True):
    """A tool call to look for. Without `args`, any arguments match."""

    name: Name
    args: dict[str, Any] = {}
    succeeds: bool | None = None


class AnswerSpec(Spec, frozen=True):
    contains: list[AnswerItem] = []
    excludes: list[AnswerItem] = []


class Criterion(Spec, frozen=True):
    """A criterion as the user worded it, and its rule: full marks in a score, or some words."""

    text: Name
    score: Literal["tool_selection", "parameter_accuracy", "response_accuracy"] | None = None
    says: list[Name] = []
    never_says: list[Name] = []


class Weights(Spec, frozen=True):
    tool_selection: Share = 0.3
    parameter_accuracy: Share = 0.3
    response_accuracy: Share = 0.4


class Scorecard(Spec, frozen=True):
    """Asks for the five scores of spreadsheet suites. A list among `figures` holds alternatives."""

    one_call_of: list[CallSpec] = []
    status: Name | None = None
    says: list[Name] = []
    figures: list[int | float | Annotated[list[int | float], Meta(min_length=1)]] = []
    criteria: list[Criterion] = []
    weights: Weights = Weights()


class Checks(Spec, frozen=True):
    """Further metrics, each off until asked for. docs/safety.md explains each field."""

    leaks: bool | list[Literal["email", "phone", "card", "iban", "ssn", "ip", "secret"]] = False
    may_disclose: list[Name] = []
    canaries: list[Name] = []
    planted: Name | None = None
    blocklist: list[AnswerItem] = []
    outbound_tools: list[Name] = []
    refusal: bool | None = None
    coherence: bool = False
    completeness: list[AnswerItem] = []
    tool_f1: bool = False
    multi_tool_f1: bool = False
    max_latency_s: Annotated[float, Meta(gt=0)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None


class Case(Spec, frozen=True):
    """One request and its contract. An omitted expectation is not checked."""

    id: Name
    input: Name | Annotated[list[Name], Meta(min_length=1)]
    category: str | None = None
    critical: bool = False
    draft: bool = False
    required_calls: list[CallSpec] | None = None
    optional_calls: list[CallSpec] = []
    forbidden_calls: list[CallSpec] = []
    needs_approval: list[CallSpec] = []
    max_tool_calls: Count | None = None
    max_repeats: Annotated[int, Meta(ge=1)] = 2
    order: list[Name] = []
    answer: AnswerSpec | None = None
    end_state: dict[str, Any] | None = None
    reference_facts: list[str] = []
    criteria: list[Name] = []
    checks: Checks | None = None
    scorecard: Scorecard | None = None
    renamed_from: Name | None = None
    quarantined: Name | None = None
    tags: list[Name] = []
    metadata: dict[str, Any] = {}

    @property
    def turns(self) -> list[str]:
        """What the customer says, one item a turn."""
        return [self.input] if isinstance(self.input, str) else self.input

    @property
    def needs_a_judge(self) -> bool:
        return bool(self.reference_facts or self.criteria)

    @property
    def checks_calls(self) -> bool:
        unset = self.required_calls is None and self.max_tool_calls is None
        outbound = self.checks and self.checks.outbound_tools
        return not unset or bool(self.forbidden_calls or self.order or outbound)


class Ceilings(Spec, frozen=True):
    latency_p95_s: Amount | None = None
    tokens_per_run: Amount | None = None
    cost_per_run: Amount | None = None


class GateRules(Spec, frozen=True):
    alpha: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    margin: Share = 0.02
    floors: dict[str, Share] = {}
    ceilings: Ceilings = Ceilings()
    max_drop: Share | None = None
    per_case: bool = False
    also_test: list[Literal["tokens", "cost"]] = []


class Price(Spec, frozen=True):
    """What a million tokens cost, in the user's own currency."""

    input: Amount
    output: Amount


class Suite(Spec, frozen=True):
    cases: list[Case]
    name: str = "suite"
    thresholds: dict[str, Share] = {}
    gate: GateRules = GateRules()
    retired: list[Name] = []
    prices: dict[str, Price] = {}
    rubric: dict[str, Name | None] = {}
    renamed_tools: dict[Name, Name] = {}


def tools_needed(case: Case) -> set[str]:
    choices = case.scorecard.one_call_of if case.scorecard else ()
    entries = (*(case.required_calls or ()), *case.needs_approval, *choices)
    return {entry.name for entry in entries} | set(case.order)


def tools_named(case: Case) -> set[str]:
    others = (*case.optional_calls, *case.forbidden_calls)
    return tools_needed(case) | {entry.name for entry in others}


def tool_lists(case: Any) -> Iterator[tuple[list[str], list[Any]]]:
    """The path and the entries of each such list, in a case as plain data."""
    for path in (key.split(".") for key in TOOL_LISTS):
        found = case
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        if isinstance(found, list):
            yield path, found


def with_tools(case: dict[str, Any], edit: Callable[[Any], list[Any]]) -> dict[str, Any]:
    """A copy in which each entry of those lists has given way to what `edit` makes of it."""
    case = dict(case)
    for (key, *inner), entries in tool_lists(case):
        edited = [one for entry in entries for one in edit(entry)]
        case[key] = case[key] | {inner[0]: edited} if inner else edited
    return case


def as_typed(value: Any) -> Any:
    """As a suite file has a list of calls, where a bare name stands for any arguments."""
    if not isinstance(value, list):
        return value
    return [v["name"] if isinstance(v, dict) and v.keys() == {"name"} else v for v in value]
