"""Real Strands spans, sent to a small collector. Tracing is global, so each agent is a process."""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from evaluation.clients import phoenix
from evaluation.runner.telemetry import SpanOptions, annotating, sending_spans
from tests.builders import REPOSITORY, case, read_jsonl, trace, write_jsonl, write_suite
from tests.scripted_ollama import reply, scripted_ollama

EMAIL = "dana.reyes@example.com"
SPAN, OTHER_SPAN = "0123456789abcdef", "fedcba9876543210"
CAPTURE = ["-m", "evaluation.capture", "--suite=suite.json", "--agent=support_agent:make_agent"]


class _Collector(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((self.path, self.headers["Authorization"], body))
        self._send(404 if OTHER_SPAN.encode() in body else self.server.status)

    def _send(self, status):
        self.send_response(status)
        if self.server.is_phoenix:
            self.send_header("x-phoenix-server-version", "1")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Collector) as server:
        server.posts, server.status, server.is_phoenix = [], 200, True
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", server.address)
        for name in ("EVALLAB_NO_SPANS", "PHOENIX_PROJECT_NAME", "PHOENIX_API_KEY"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def run_agent(*args, typed=None, **env):
    write_suite({"id": "c", "input": ["Hello.", f"Mail me at {EMAIL}"]})
    with scripted_ollama() as ollama:
        failing = ("get_account", {"account_id": EMAIL})
        ollama.script = [reply("Hi."), reply(calls=[failing]), reply(f"I wrote to {EMAIL}.")]
        env |= {"OLLAMA_HOST": f"127.0.0.1:{ollama.server_port}", "MODEL": "scripted"}
        env = os.environ | env | {"PYTHONPATH": str(REPOSITORY)}
        command = [sys.executable, *args]
        return subprocess.run(command, env=env, input=typed, text=True, capture_output=True)


def received(collector):
    """(project, span, attributes) for each span."""
    return [
        (
            group.resource.attributes[0].value.string_value,
            span,
            {item.key: item.value.string_value for item in span.attributes},
        )
        for _, _, body in collector.posts
        for group in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in group.scope_spans
        for span in scope.spans
    ]


def ids_of_turns(collector):
    roots = [span for _, span, _ in received(collector) if not span.parent_span_id]
    return [{"trace_id": span.trace_id.hex(), "span_id": span.span_id.hex()} for span in roots]


def test_capture_sends_readable_spans_and_keeps_their_ids(collector):
    assert run_agent(*CAPTURE, "--out=runs.jsonl").returncode == 0
    spans = received(collector)
    assert {project for project, _, _ in spans} == {"customer-support-agent"}
    assert read_jsonl("runs.jsonl")[0]["metadata"]["spans"] == ids_of_turns(collector)
    _, second = [shown for _, span, shown in spans if not span.parent_span_id]
    assert f"Mail me at {EMAIL}" in second["input.value"]
    assert "I wrote to" in second["output.value"]


@pytest.mark.parametrize("command", [CAPTURE, [REPOSITORY / "support_agent.py"]])
def test_redact_masks_what_is_sent_and_printed(collector, command):
    flags = ["--redact", "--print-spans"]
    done = run_agent(*command, *flags, typed=f"Hi\nI am {EMAIL}\n", PHOENIX_PROJECT_NAME="mine")
    spans = received(collector)
    assert {project for project, _, _ in spans} == {"mine"}
    assert any(span.status.message for _, span, _ in spans), "an error should be among them"
    for sent in (b"".join(body for _, _, body in collector.posts), done.stderr.encode()):
        assert b"execute_tool get_account" in sent
        assert b"EMAIL_1" in sent
        assert EMAIL.encode() not in sent
    if command == CAPTURE:
        assert read_jsonl("results/latest.jsonl")[0]["metadata"]["spans"] == ids_of_turns(collector)


def test_a_collector_that_fails_is_named_once_and_fails_no_capture(collector):
    collector.status = 503
    done = run_agent(*CAPTURE, "--out=runs.jsonl")
    assert (done.returncode, done.stderr.count("HTTP 503")) == (0, 1)
    assert "spans did not arrive" in done.stderr


def test_only_phoenix_is_taken_for_phoenix_on_the_default_port(collector, monkeypatch):
    monkeypatch.delenv("PHOENIX_COLLECTOR_ENDPOINT")
    monkeypatch.setattr(phoenix, "DEFAULT_ADDRESS", collector.address)
    assert phoenix.find_phoenix().address == collector.address
    collector.is_phoenix = False
    told = []
    with sending_spans(SpanOptions(to_phoenix=True, tell=told.append)):
        assert (phoenix.find_phoenix(), told) == (None, [])


@pytest.mark.parametrize(
    "address", ["http://me:hunter22@127.0.0.1:{}/v1/traces", "http://127.0.0.1:x{}"]
)
def test_an_endpoint_that_is_down_or_mistyped_gets_one_line(monkeypatch, address):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", address.format(unused.getsockname()[1]))
        told = []
        with sending_spans(SpanOptions(to_phoenix=True, tell=told.append)):
            (line,) = told
    assert "PHOENIX_COLLECTOR_ENDPOINT" in line
    assert "hunter22" not in line


def with_span(span_id, **fields):
    return trace("c", metadata={"spans": [{"span_id": span_id}]}, **fields)


def test_annotate_attaches_each_score_with_its_reason(collector, evallab, monkeypatch):
    monkeypatch.setenv("PHOENIX_API_KEY", "k-1")
    write_suite(case(required_calls=["book"], end_state={"n": 1}))
    result = evallab("annotate", write_jsonl("runs.jsonl", [with_span(SPAN)]), "--suite=suite.json")
    assert (result.exit_code, "1 of 1 run" in result.stdout) == (0, True)
    ((_, key, body),) = collector.posts
    sent = {one["name"]: one["result"] for one in json.loads(body)["data"]}
    assert sent["required_calls"] == {"label": "fail", "score": 0, "explanation": "missing book()"}
    assert (sent["passed"]["score"], sent["end_state"]["label"]) == (0, "unmeasured")
    assert key == "Bearer k-1"


def test_annotate_names_each_run_that_it_left_out(collector, evallab, monkeypatch):
    monkeypatch.setattr(annotating, "_PAUSES_S", (0, 0))
    runs = [with_span(SPAN), with_span(OTHER_SPAN, trial=1), trace("c", trial=2)]
    runs.append(with_span(SPAN, trial=3, input="older words"))
    result = evallab("annotate", write_jsonl("runs.jsonl", runs), "--suite", write_suite(case()))
    assert (result.exit_code, "1 of 4 runs" in result.stdout) == (2, True)
    assert all(f"c trial {trial}" in result.stderr for trial in (1, 2, 3))


def test_annotate_needs_span_ids(collector, evallab):
    result = evallab("annotate", write_jsonl("r.jsonl", [trace()]), "--suite", write_suite(case()))
    assert (result.exit_code, "holds no span ids" in result.stderr) == (2, True)
