"""Whose failure a run is: the agent's, the infrastructure's, or nobody's."""

import socket

import pytest
from botocore.exceptions import ClientError, NoCredentialsError
from strands import Agent, tool
from strands.models.ollama import OllamaModel
from strands.types.exceptions import ModelThrottledException

from evaluation import Limits, capture_suite, read_traces
from tests.builders import case, gated, suite_of, trace
from tests.scripted_ollama import MODEL, reply, scripted_ollama

USED = {"usage": {"input_tokens": 60, "output_tokens": 40}}
CRASHED = {"status": "agent_error", "tool_calls": None}


def captured(agent, **limits):
    capture_suite(suite_of(case()), agent, "runs.jsonl", limits=Limits(retries=0, **limits))
    (run,) = read_traces("runs.jsonl")
    return run


def bedrock(status):
    return ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, "Converse")


class UnprintableError(Exception):
    def __str__(self):
        raise AttributeError("message")

    @property
    def response(self):
        raise RuntimeError("there is none")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (bedrock(429), "infra_error"),
        (bedrock(503), "infra_error"),
        (bedrock(403), "infra_error"),
        (bedrock(400), "agent_error"),
        (NoCredentialsError(), "infra_error"),
        (socket.gaierror(-2, "Name or service not known"), "infra_error"),
        (UnprintableError(), "agent_error"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_an_agent_raises(folder, error, status):
    def agent(prompt):
        raise error

    run = captured(agent)
    assert run.status == status
    assert type(error).__name__ in run.error


def streams(prompt):
    yield "Here is your refund."


async def streams_later(prompt):
    yield "Here is your refund."


@pytest.mark.parametrize(
    "agent",
    [streams, streams_later, lambda prompt: object(), lambda prompt: {"answer": streams(prompt)}],
)
def test_the_name_of_an_object_is_no_answer(folder, agent):
    run = captured(agent)
    assert (run.status, run.answer) == ("agent_error", "")
    assert "must return" in run.error


@pytest.mark.parametrize("usage", [{"input_tokens": float("nan")}, 123, {"input_tokens": -1}])
def test_unreadable_token_counts_are_unknown_and_fail_no_run(folder, usage):
    run = captured(lambda prompt: {"answer": "Hi.", "tool_calls": ["wipe"], "usage": usage})
    assert (run.status, run.tool_calls[0].name, run.usage) == ("ok", "wipe", None)


@pytest.fixture
def ollama(folder):
    with scripted_ollama() as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server


def test_time_spent_waiting_out_a_rate_limit_is_not_held_against_the_agent(ollama):
    class Throttled(OllamaModel):
        async def stream(self, *args, **kwargs):
            raise ModelThrottledException("slow down")
            yield

    run = captured(lambda: Agent(model=Throttled(ollama.url, model_id=MODEL)), timeout_s=2)
    assert run.status == "infra_error"
    assert "slow down" in run.error


def test_state_that_the_agent_emptied_was_still_seen(ollama):
    @tool
    def close_ticket(agent: Agent) -> str:
        """Close the ticket."""
        agent.state.delete("ticket")
        return "closed"

    model = OllamaModel(ollama.url, model_id=MODEL)
    ollama.script = [reply(calls=[("close_ticket", {})]), reply("Done.")]
    run = captured(lambda: Agent(model=model, tools=[close_ticket], state={"ticket": "T-1"}))
    assert run.end_state == {}


@pytest.mark.parametrize(("floor", "verdict"), [(0.9, "regression"), (0.5, "ungated")])
def test_a_crash_stays_in_the_denominator_of_a_floor_on_outcome(floor, verdict):
    suite = suite_of(case("a"), case("b"), gate={"floors": {"outcome": floor}})
    report = gated(suite, [trace("a", outcome=1), trace("b", **CRASHED)])
    assert report.verdict == verdict
    assert "outcome is 0.5 with 1 unfinished run as 0" in str(report.problems + report.notes)
    assert "The mean of outcome leaves out 1 unfinished run without one." in report.notes
    assert gated(suite, [trace("a"), trace("b", **CRASHED)]).verdict == "unusable"


@pytest.mark.parametrize(("ceiling", "verdict"), [(99, "regression"), (100, "ungated")])
def test_a_crash_that_recorded_no_usage_leaves_a_ceiling_usable(ceiling, verdict):
    suite = suite_of(case("a"), case("b"), gate={"ceilings": {"tokens_per_run": ceiling}})
    report = gated(suite, [trace("a", **USED), trace("b", **CRASHED)])
    assert (report.verdict, report.summary.tokens_per_run) == (verdict, None)
    assert "is 100 without 1 unfinished run" in str(report.problems + report.notes)
    assert gated(suite, [trace("a"), trace("b", **CRASHED)]).verdict == "unusable"


def test_a_new_critical_case_that_makes_a_forbidden_call_fails_the_gate():
    suite = suite_of(case("new", critical=True, forbidden_calls=["wipe"]), case("old"))
    report = gated(suite, [trace("new", "wipe"), trace("old")], [trace("old")])
    assert report.verdict == "regression"
    assert report.problems == ["Critical case new is new, and makes a forbidden call: wipe."]
    assert gated(suite, [trace("new"), trace("old")], [trace("old")]).verdict == "pass"
