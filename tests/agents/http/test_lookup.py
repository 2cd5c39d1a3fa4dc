"""Finding calls afterwards, in a trace store."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from evaluation import capture_suite, read_traces, score_run
from evaluation.agents.http import HttpAgent
from evaluation.settings.http import HttpOptions, TraceLookup
from tests.builders import call, case, suite_of
from tests.chat_server import Reply, completion, made, run_against, serving, started

TRACE, OTHER = "ab" * 16, "cd" * 16
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr("evaluation.agents.http.lookup._POLL_S", 0.01)


def span(number, parent, attributes, trace_id=TRACE, event=None):
    def typed(plain):
        return [{"key": key, "value": {"stringValue": value}} for key, value in plain.items()]

    return {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "step",
        "startTimeUnixNano": str(10**18 + number),
        "endTimeUnixNano": str(10**18 + 100),
        "attributes": typed(attributes),
        "events": [{"name": "gen_ai.tool.message", "attributes": typed(event)}] if event else [],
    }


def export(*spans):
    return {"batches": [{"scopeSpans": [{"spans": list(spans)}]}]}


ROOT = span(1, 0, {"gen_ai.operation.name": "invoke_agent"})
CALL = span(2, 1, TOOL, event={"content": '{"q": "mine"}'})
LATER = span(9, 0, TOOL, OTHER, event={"content": '{"q": "theirs"}'})


def looked_up(*script, reply=None, wait_s=5, **options):
    with serving(*script) as store, serving(reply or completion("Hi", trace_id=TRACE)) as agent:
        lookup = TraceLookup("tempo", store.url, wait_s=wait_s)
        return run_against(agent.url, traces=lookup, **options), store.asked


def test_it_waits_for_the_whole_trace_and_takes_no_other():
    part = export(CALL)
    trace, asked = looked_up(Reply({}, 404), Reply({}, 503), part, part, export(LATER, CALL, ROOT))
    assert (trace.status, made(trace)) == ("ok", [("find", {"q": "mine"})])
    assert [request.path for request in asked] == [f"/api/traces/{TRACE}"] * 6
    assert trace.metadata["trace_ids"] == [TRACE]


def test_the_agents_key_is_not_sent_to_the_store():
    reply = Reply(completion("Hi"), headers={"X-Trace-Id": TRACE})
    trace, asked = looked_up(export(ROOT, CALL), reply=reply, headers={"X-Api-Key": "KEY-1"})
    assert (len(trace.tool_calls), "x-api-key" in asked[0].headers) == (1, False)


@pytest.mark.parametrize(
    ("stored", "fault"),
    [
        (export(LATER), "it is not there"),
        (export(CALL), "only part"),
        (Reply({}, 401), "HTTP 401"),
        (b"<html>", "sent no trace"),
    ],
)
def test_a_trace_that_cannot_be_had_is_not_the_agents_failure(stored, fault):
    trace, _ = looked_up(stored, wait_s=0.3)
    assert (trace.status, trace.tool_calls, trace.answer) == ("infra_error", None, "Hi")
    assert fault in trace.error


def test_a_trace_without_model_or_tool_spans_shows_nothing():
    trace, _ = looked_up(export(ROOT))
    assert (trace.status, trace.tool_calls) == ("ok", None)


def test_arguments_that_a_span_lacks_pass_no_check():
    trace, _ = looked_up(export(ROOT, span(2, 1, TOOL), span(3, 1, TOOL)))
    wanted = case(input="hi", forbidden_calls=[call("find", q="theirs")], max_repeats=1)
    run = score_run(suite_of(wanted).cases[0], trace)
    assert (run.unmeasured, run.duplicate_calls) == (("forbidden_calls",), 0)


def test_a_span_without_arguments_is_the_call_that_the_reply_showed():
    reply = completion("Hi", trace_id=TRACE, tool_invocations=[call("find", q="mine")])
    hidden = span(3, 1, TOOL | {"gen_ai.tool.name": "wipe"})
    trace, _ = looked_up(export(ROOT, span(2, 1, TOOL), hidden), reply=reply)
    assert made(trace) == [("find", {"q": "mine"}), ("wipe", None)]
    assert trace.metadata["unseen_arguments"] == ["wipe"]


def each_run_has_its_own_call(agent, out, name, key):
    suite = suite_of(*(case(str(n)) for n in range(8)))
    capture_suite(suite, agent, out, concurrency=4)
    traces = list(read_traces(out))
    assert [trace.error for trace in traces] == [None] * 8
    assert [made(trace) for trace in traces] == [[(name, {key: trace.input})] for trace in traces]


def test_concurrent_runs_join_the_real_sdks_spans_by_traceparent(tmp_path):
    def traced(asked):
        arguments = {
            "gen_ai.tool.call.arguments": json.dumps({"q": asked.body["messages"][0]["content"]})
        }
        with tracer.start_as_current_span("agent", extract(asked.headers)):
            tracer.start_span("execute_tool find", attributes=TOOL | arguments).end()
        return completion("Hi")

    spans = tmp_path / "spans.jsonl"
    with spans.open("a") as file, serving(traced) as server:
        provider = TracerProvider(shutdown_on_exit=False)
        exporter = ConsoleSpanExporter(out=file, formatter=lambda s: s.to_json(indent=None) + "\n")
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer = provider.get_tracer("test")
        agent = HttpAgent(server.url, HttpOptions(traces=TraceLookup("otlp-file", str(spans))))
        each_run_has_its_own_call(agent, tmp_path / "t.jsonl", "find", "q")


@pytest.mark.heavy
def test_concurrent_runs_join_a_real_mlflow_servers_traces(tmp_path):
    # Not the `install` fixture: MLflow needs an older cryptography than constraints.txt pins.
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "-q"]
    subprocess.run([*pip, "--no-compile", "mlflow==3.18.2"], check=True)
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env = os.environ | quiet | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    server = "mlflow server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri"
    service = [programs / "python", Path(__file__).with_name("traced_service.py"), "{port}"]
    with (
        started([*server.split(), "sqlite:///mlflow.db"], env=env, cwd=tmp_path) as store,
        started(service, env=env | {"MLFLOW_TRACKING_URI": store}, cwd=tmp_path) as url,
    ):
        agent = HttpAgent(url, HttpOptions(traces=TraceLookup("mlflow", store, wait_s=60)))
        each_run_has_its_own_call(agent, tmp_path / "t.jsonl", "order_status", "order_id")
