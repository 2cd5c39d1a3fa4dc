"""A contract and a trace, with the work that several scorers share done once."""

from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import NamedTuple

from evaluation.contracts import Case
from evaluation.matching import identity
from evaluation.scorers.calls import Call, read_calls
from evaluation.scorers.pairing import pair_calls
from evaluation.scorers.toolbox import Toolbox
from evaluation.scores import Kind, Score, unmeasured
from evaluation.traces import Trace

CALLS_UNSEEN = unmeasured("the tool calls could not be seen")


class Evidence:
    __slots__ = (
        "calls",
        "case",
        "cost",
        "paired",
        "pairs",
        "repeats",
        "tokens",
        "toolbox",
        "trace",
    )

    def __init__(self, case: Case, trace: Trace, toolbox: Toolbox | None = None) -> None:
        self.case = case
        self.trace = trace
        self.toolbox = toolbox or Toolbox(trace.agent_config)
        self.calls = None if trace.tool_calls is None else read_calls(trace.tool_calls)
        self.pairs = pair_calls(case, self.calls or [])
        self.paired = {pair.call.number for pair in self.pairs if pair.call}
        self.repeats = _identical_calls(self.calls or [])
        # Filled in by scoring, which has the suite's prices.
        self.tokens: int | None = None
        self.cost: float | None = None

    def excess(self, group: list[Call], free: int) -> int:
        """How many of these identical calls go beyond `free`, and beyond what is required."""
        return max(0, len(group) - max(free, sum(call.number in self.paired for call in group)))

    def needless_repeats(self) -> tuple[int, int]:
        """Repeated calls that the contract does not require, and how many came back to back."""
        needless = adjacent = 0
        for group in self.repeats:
            excess = self.excess(group, 1)
            needless += excess
            adjacent += min(excess, sum(b.number == a.number + 1 for a, b in pairwise(group)))
        return needless, adjacent


class Scorer(NamedTuple):
    """`measure` gives `None` where the metric does not apply. An advisory score fails no run."""

    name: str
    kind: Kind
    measure: Callable[[Evidence], Score | None]
    advisory: bool = False


def _identical_calls(calls: list[Call]) -> list[list[Call]]:
    by_name: dict[str, list[Call]] = {}
    for call in calls:
        by_name.setdefault(call.name, []).append(call)
    groups: dict[Hashable, list[Call]] = {}
    for name, namesakes in by_name.items():
        if len(namesakes) > 1:
            for call in namesakes:
                args = call.made.args if call.args is None else call.args
                groups.setdefault((name, identity(args)), []).append(call)
    return [group for group in groups.values() if len(group) > 1]
