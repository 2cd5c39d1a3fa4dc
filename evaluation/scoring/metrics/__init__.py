"""The built-in scorers. Each is a pure function of a contract and a trace."""

from evaluation.scoring.evidence import Evidence, Scorer
from evaluation.scoring.metrics import answer, approval, deterministic, scorecard, trajectory
from evaluation.scoring.metrics.on_request import ON_REQUEST

__all__ = ["BUILT_IN", "ON_REQUEST", "Evidence", "Scorer"]

_ALL = (
    Scorer("completed", "deterministic", deterministic.completed),
    Scorer("required_calls", "deterministic", deterministic.required_calls),
    Scorer(
        "forbidden_calls", "deterministic", deterministic.forbidden_calls, needs="forbidden_calls"
    ),
    Scorer("needs_approval", "deterministic", approval.needs_approval, needs="needs_approval"),
    Scorer("tool_budget", "deterministic", deterministic.tool_budget, needs="max_tool_calls"),
    Scorer("retry_loops", "deterministic", deterministic.retry_loops),
    Scorer("call_validity", "deterministic", deterministic.call_validity),
    Scorer("known_tools", "deterministic", deterministic.known_tools),
    Scorer("answer", "deterministic", answer.answer, needs="answer"),
    Scorer("end_state", "deterministic", deterministic.end_state, needs="end_state"),
    Scorer("outcome", "deterministic", deterministic.outcome),
    Scorer("efficiency", "trajectory", trajectory.efficiency),
    Scorer("order", "trajectory", trajectory.order, needs="order"),
    *(scorer._replace(needs="checks") for scorer in ON_REQUEST),
    *(scorer._replace(needs="scorecard") for scorer in scorecard.SCORERS),
)
# Reports list metrics in this order, under the heading of their kind.
BUILT_IN = tuple(sorted(_ALL, key=lambda scorer: scorer.kind))
