"""One tool-call check of each trace, by another tool. speed.py runs this in a scratch environment.

python peers.py PEER TRACES SUITE
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

Calls = list[tuple[str, dict[str, Any]]]
Runs = Iterator[tuple[str, Calls, Calls]]


def read_runs(traces: Path, suite: Path) -> Runs:
    """(answer, calls made, calls expected) of each run."""
    expected = {
        case["id"]: [(call["name"], call["args"]["$exact"]) for call in case["required_calls"]]
        for case in orjson.loads(suite.read_bytes())["cases"]
    }
    with traces.open("rb", buffering=1 << 18) as lines:
        for trace in map(orjson.loads, lines):
            made = [(call["name"], call["args"]) for call in trace["tool_calls"]]
            yield trace["answer"], made, expected[trace["case_id"]]


def deepeval(runs: Runs) -> int:
    from deepeval.metrics import ToolCorrectnessMetric
    from deepeval.test_case import LLMTestCase, ToolCall, ToolCallParams

    checked = [ToolCallParams.INPUT_PARAMETERS]
    metric = ToolCorrectnessMetric(evaluation_params=checked, async_mode=False)
    passed = 0
    for answer, *sides in runs:
        made, expected = ([ToolCall(name=n, input_parameters=a) for n, a in side] for side in sides)
        case = LLMTestCase(
            input="-", actual_output=answer, tools_called=made, expected_tools=expected
        )
        passed += metric.measure(case, _show_indicator=False) == 1
    return passed


def agentevals(runs: Runs) -> int:
    from agentevals.trajectory.match import create_trajectory_match_evaluator

    def messages(calls: Calls) -> list[Any]:
        listed = [
            {"function": {"name": n, "arguments": orjson.dumps(a).decode()}} for n, a in calls
        ]
        return [{"role": "assistant", "content": "", "tool_calls": listed}]

    check = create_trajectory_match_evaluator(trajectory_match_mode="superset")
    return sum(
        check(outputs=messages(made), reference_outputs=messages(expected))["score"]
        for _, made, expected in runs
    )


def strands_agents_evals(runs: Runs) -> int:
    from strands_evals import Case, Experiment
    from strands_evals.evaluators import ToolCalled

    cases = [Case(input=[name for name, _ in made]) for _, made, _ in runs]
    experiment = Experiment(cases=cases, evaluators=[ToolCalled("get_user_details")])
    report = experiment.run_evaluations(lambda case: {"output": "", "trajectory": case.input})
    return sum(report.test_passes)


PEERS = {
    "deepeval": deepeval,
    "agentevals": agentevals,
    "strands-agents-evals": strands_agents_evals,
}

if __name__ == "__main__":
    peer, traces, suite = sys.argv[1:]
    if peer == "orjson":
        with Path(traces).open("rb", buffering=1 << 18) as file:
            print(sum(1 for _ in map(orjson.loads, file)))
    else:
        print(PEERS[peer](read_runs(Path(traces), Path(suite))))
