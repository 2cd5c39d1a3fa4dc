"""The calls of a run's earlier attempts. Only the checks of what must never happen read them."""

from evaluation.scoring.calls import Call, read_calls
from evaluation.traces import Attempt


class EarlierCall(Call, gc=False):
    """`attempt` counts from 1, and `number` starts again in each attempt."""

    attempt: int

    def __str__(self) -> str:
        return f"call {self.number} {self.name}{in_attempt(self.attempt)}"

    @property
    def lacks_arguments(self) -> bool:
        """They were not recorded, or the outage may have cut them off."""
        unanswered = self.made.result is None and not self.made.error
        return self.made.args is None or (unanswered and not self.args)


def earlier_calls(attempts: list[Attempt]) -> list[EarlierCall]:
    return [
        EarlierCall(call.number, call.name, call.args, call.made, call.identity, number)
        for number, attempt in enumerate(attempts, 1)
        for call in read_calls(attempt.tool_calls or [])
    ]


def in_attempt(number: int) -> str:
    """What a reason adds to a fault, to say where it was."""
    return f" in earlier attempt {number}"
