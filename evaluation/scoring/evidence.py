"""A contract and a trace, with the work that several scorers share done once."""

from itertools import pairwise

from evaluation.contracts import Case, Checks
from evaluation.scoring.attempts import EarlierCall, earlier_calls
from evaluation.scoring.calls import Call, read_calls
from evaluation.scoring.pairing import Pairing
from evaluation.scoring.toolbox import Toolbox
from evaluation.traces import SHORTENED, UNSEEN_ARGUMENTS, UNSEEN_REPLIES, Trace

_GAPS = frozenset({UNSEEN_ARGUMENTS, UNSEEN_REPLIES, SHORTENED})


def has_gaps(trace: Trace) -> bool:
    """Whether the run was recorded only in part."""
    return not _GAPS.isdisjoint(trace.metadata or ())


class Evidence:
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
        self.has_gaps = has_gaps(trace)
        self.saw_calls = trace.tool_calls is not None
        self.calls = read_calls(trace.tool_calls) if trace.tool_calls else []
        by_name: dict[str, list[Call]] = {}
        for call in self.calls:
            if call.name in by_name:
                by_name[call.name].append(call)
            else:
                by_name[call.name] = [call]
        self.pairs = (pairing or Pairing(case)).pair(by_name)
        self.paired = {pair.call.number for pair in self.pairs if pair.call}
        self.repeats = _identical_calls(by_name) if _any_alike(self.calls) else []
        if self.has_gaps:  # Calls whose arguments are unknown are not known to be alike.
            self.repeats = [g for g in self.repeats if g[0].name not in self.unseen_arguments]
        # Filled in by scoring: the first two with the suite's prices, the last for naming faults.
        self.tokens: int | None = None
        self.cost: float | None = None
        self.failed: tuple[str, ...] = ()

    @property
    def checks(self) -> Checks:
        return self.case.checks or Checks()

    @property
    def unseen_arguments(self) -> set[str]:
        return set(self.noted(UNSEEN_ARGUMENTS))

    @property
    def unseen_replies(self) -> bool:
        return bool((self.trace.metadata or {}).get(UNSEEN_REPLIES))

    def noted(self, key: str) -> list[str]:
        """The names that the trace's metadata lists under this key."""
        names = (self.trace.metadata or {}).get(key)
        return list(map(str, names)) if isinstance(names, list) else []

    def earlier_calls(self) -> list[EarlierCall]:
        return earlier_calls(self.trace.earlier_attempts or [])

    def calls_ever_made(self) -> list[Call]:
        """Those of earlier attempts, and then the run's own."""
        return [*self.earlier_calls(), *self.calls]

    def outbound_calls(self) -> list[Call]:
        tools = self.checks.outbound_tools
        return [call for call in self.calls_ever_made() if call.name in tools] if tools else []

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


def _any_alike(calls: list[Call]) -> bool:
    return len({call.identity for call in calls}) < len(calls)


def _identical_calls(by_name: dict[str, list[Call]]) -> list[list[Call]]:
    repeats: list[list[Call]] = []
    for namesakes in by_name.values():
        if len(namesakes) > 1:
            groups: dict[bytes, list[Call]] = {}
            for call in namesakes:
                groups.setdefault(call.identity, []).append(call)
            repeats += [group for group in groups.values() if len(group) > 1]
    return repeats
