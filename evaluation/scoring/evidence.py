"""A contract and a trace, with the work that several scorers share done once."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from evaluation.contracts import Case
from evaluation.scoring.attempts import EarlierCall, earlier_calls
from evaluation.scoring.calls import Call, read_calls
from evaluation.scoring.pairing import Pairing
from evaluation.scoring.records import Kind, Score, unmeasured
from evaluation.scoring.toolbox import Toolbox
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

    def __init__(
        self,
        case: Case,
        trace: Trace,
        toolbox: Toolbox | None = None,
        pairing: Pairing | None = None,
    ) -> None:
        self.case = case
        self.trace = trace
        self.toolbox = toolbox or Toolbox(trace.agent_config)
        self.calls = None if trace.tool_calls is None else read_calls(trace.tool_calls)
        by_name: dict[str, list[Call]] = {}
        for call in self.calls or ():
            if call.name in by_name:
                by_name[call.name].append(call)
            else:
                by_name[call.name] = [call]
        self.pairs = (pairing or Pairing(case)).pair(by_name)
        self.paired = {pair.call.number for pair in self.pairs if pair.call}
        self.repeats = _identical_calls(by_name) if _any_alike(self.calls) else []
        # Filled in by scoring, which has the suite's prices.
        self.tokens: int | None = None
        self.cost: float | None = None

    def earlier_calls(self) -> list[EarlierCall]:
        return earlier_calls(self.trace.earlier_attempts or [])

    def calls_ever_made(self) -> list[Call]:
        """Those of earlier attempts, and then the run's own."""
        return [*self.earlier_calls(), *(self.calls or ())]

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
    """`measure` gives `None` where the metric does not apply. An advisory score fails no run.

    `needs` names a key of a case. Where no case sets it, the scorer is not even called.
    """

    name: str
    kind: Kind
    measure: Callable[[Evidence], Score | None]
    advisory: bool = False
    needs: str | None = None
    # Though advisory, it decides a run of a case that nothing else checks.
    counts_alone: bool = False


def _any_alike(calls: list[Call] | None) -> bool:
    return calls is not None and len({call.identity for call in calls}) < len(calls)


def _identical_calls(by_name: dict[str, list[Call]]) -> list[list[Call]]:
    repeats: list[list[Call]] = []
    for namesakes in by_name.values():
        if len(namesakes) > 1:
            groups: dict[bytes, list[Call]] = {}
            for call in namesakes:
                groups.setdefault(call.identity, []).append(call)
            repeats += [group for group in groups.values() if len(group) > 1]
    return repeats
