"""Each agent that runs a model keeps the calls that it made before an outage."""

import os

import pytest

import support_agent
from evaluation import capture_suite, read_traces
from tests.agents.models.servers import ADD, raw_server, says
from tests.agents.models.test_llama_stack import CALL, message, response, stack  # noqa: F401
from tests.builders import case, suite_of
from tests.chat_server import Reply
from tests.scripted_ollama import reply, scripted_ollama


def earlier(trace):
    assert (trace["status"], trace["tool_calls"]) == ("ok", [])
    return [[call["name"] for call in one["tool_calls"]] for one in trace["earlier_attempts"]]


@pytest.mark.parametrize("kind", ["ollama", "openai", "anthropic"])
def test_a_model_with_tools(capture, model, kind):
    model.replies = [says("", ("add", {"a": 2, "b": 3})), Reply({}, 503), says("No.")]
    assert earlier(capture(kind, "--mcp", raw_server(ADD), "--retries=1").trace) == [["add"]]


@pytest.mark.parametrize(
    "outage", [[response(CALL), Reply({}, 503)], [response(CALL, status="failed")]]
)
def test_llama_stack(capture, stack, outage):  # noqa: F811
    stack.replies = [response(), *outage, response(message("No."))]
    assert earlier(capture("llama-stack", "--retries=1", input=["1", "2"]).trace) == [["add"]]


def test_strands(folder):
    with scripted_ollama() as server:
        os.environ |= {"OLLAMA_HOST": f"127.0.0.1:{server.server_port}", "MODEL": "scripted"}
        looking = reply(calls=[("get_account", {"account_id": "ACC-1001"})])
        server.script = [looking, (503, [{"error": "busy"}]), reply("No.")]
        capture_suite(suite_of(case()), support_agent.make_agent, "runs.jsonl")
    (run,) = read_traces("runs.jsonl")
    assert (run.status, run.tool_calls) == ("ok", [])
    assert [call.name for call in run.earlier_attempts[0].tool_calls] == ["get_account"]
