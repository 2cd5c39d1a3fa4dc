"""Exports written by the real libraries, each in a process of its own: they set global tracers."""

import os
import subprocess
import sys

import pytest

from tests.builders import REPOSITORY
from tests.exports import calls_of, imported

MLFLOW = """
import mlflow
from mlflow.tracing.export.mlflow_v3 import MlflowV3SpanExporter as Exporter

# The finished trace is printed where it would be sent to a tracking server.
Exporter._log_trace = lambda self, trace, *args, **kwargs: print(trace.to_json())
Exporter._export_spans_incrementally = lambda *args: None
mlflow.tracing.set_destination(mlflow.entities.trace_location.MlflowExperimentLocation("0"))

@mlflow.trace(span_type="TOOL")
def find(account, limit=1):
    if account == "0":
        raise LookupError("no such account")
    return {"plan": "Team"}

def think(messages, reply):
    with mlflow.start_span("chat", span_type="CHAT_MODEL") as span:
        span.set_inputs({"messages": messages})
        span.set_outputs({"choices": [{"message": {"role": "assistant", **reply}}]})
        span.set_attribute("mlflow.chat.tokenUsage", {"input_tokens": 9, "output_tokens": 4})

@mlflow.trace(span_type="AGENT")
def agent(question):
    mlflow.update_current_trace(tags={"case_id": "plan"})
    asked = [{"role": "user", "content": question}]
    function = {"name": "find", "arguments": '{"account": "0"}'}
    think(asked, {"tool_calls": [{"id": "1", "type": "function", "function": function}]})
    try:
        find("0")
    except LookupError:
        find("7", limit=2)
    think(asked, {"content": "You are on Team."})
    return "You are on Team."

agent("Which plan?")
"""

STRANDS = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from strands import Agent, tool
from strands.models.ollama import OllamaModel
from tests.scripted_ollama import MODEL, reply, scripted_ollama

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
trace.set_tracer_provider(provider)

@tool
def find(account: str) -> str:
    "Find an account."
    if account == "0":
        raise LookupError("no such account")
    return "Team"

with scripted_ollama() as server:
    calls = [("find", {"account": "0"}), ("find", {"account": "7"})]
    server.script = [reply(calls=calls), reply(calls=calls[1:]), reply("You are on Team.")]
    model = OllamaModel(f"http://127.0.0.1:{server.server_port}", model_id=MODEL)
    options = {"callback_handler": None, "trace_attributes": {"case_id": "plan"}}
    Agent(model=model, tools=[find], system_prompt="Be brief.", **options)("Which plan?")
"""


def written_by(script, folder, **environment):
    quiet = {"DO_NOT_TRACK": "true", "MLFLOW_DISABLE_TELEMETRY": "true"}
    with (folder / "export.json").open("w") as out:
        subprocess.run(
            [sys.executable, "-c", script],
            stdout=out,
            env=os.environ | quiet | environment | {"PYTHONPATH": str(REPOSITORY)},
            check=True,
        )
    return folder / "export.json"


def test_a_trace_that_mlflow_wrote(evallab, folder):
    options = {
        "MLFLOW_TRACKING_URI": "http://127.0.0.1",
        "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false",
    }
    [trace] = imported(evallab, written_by(MLFLOW, folder, **options))
    assert calls_of(trace, "args", "result") == [
        ("find", {"account": "0"}, None),
        ("find", {"account": "7", "limit": 2}, {"plan": "Team"}),
    ]
    assert "no such account" in trace["tool_calls"][0]["error"]
    assert (trace["case_id"], trace["input"], trace["status"]) == ("plan", "Which plan?", "ok")
    assert (trace["answer"], trace["usage"]["input_tokens"]) == ("You are on Team.", 18)


@pytest.mark.parametrize("conventions", ["", "gen_ai_latest_experimental"])
def test_spans_that_strands_emitted(evallab, folder, conventions):
    export = written_by(STRANDS, folder, OTEL_SEMCONV_STABILITY_OPT_IN=conventions)
    [trace] = imported(evallab, export)
    failed, *others = calls_of(trace, "args", "turn", "result", "error")
    assert failed[:3] == ("find", {"account": "0"}, 0)
    assert "no such account" in failed[-1]
    assert others == [("find", {"account": "7"}, turn, "Team", None) for turn in (0, 1)]
    assert (trace["case_id"], trace["input"], trace["status"]) == ("plan", "Which plan?", "ok")
    assert (trace["answer"].strip(), trace["usage"]["input_tokens"]) == ("You are on Team.", 30)
    assert trace["agent_config"]["system_prompt"] == "Be brief."
