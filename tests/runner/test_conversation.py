"""The runner plays the user, so an adapter is one module and one row."""

import sys
import threading
from pathlib import Path

import pytest

from evaluation import Limits, ToolCall, agents, capture_suite, read_traces
from tests.builders import case, contributing_example, suite_of

ADAPTER = """
from evaluation.agents.protocol import Agent, Session
from evaluation.clients.http import Secrets

closed = []

class Echo(Agent):
    secrets = Secrets(["s3cret"])

    def describe(self):
        return {"agent": "echo"}

    def start(self, request, seen):
        seen.calls.sight = "shown"
        return Talk(self, request, seen)

class Talk(Session):
    said = 0

    def say(self, text):
        call = self.seen.calls.request("shout", {"text": text}, self.said)
        self.said += 1
        if text == "crash":
            raise ValueError("no")
        self.seen.calls.answer(call, text)
        return text

    def close(self):
        closed.append(self.said)

def load(source):
    return Echo()
"""


@pytest.fixture
def echo(folder, monkeypatch):
    Path("echo_adapter.py").write_text(ADAPTER)
    monkeypatch.syspath_prepend(Path.cwd())
    row = agents.Adapter("echo_adapter", lambda source: source.kind == "echo")
    monkeypatch.setattr(agents, "ADAPTERS", (row, *agents.ADAPTERS))
    yield "echo/any"
    del sys.modules["echo_adapter"]


def run_of(agent, *turns, **options):
    capture_suite(suite_of(case(input=list(turns))), agent, "runs.jsonl", **options)
    (trace,) = read_traces("runs.jsonl")
    return trace


def test_a_new_adapter_gets_every_turn_and_has_its_keys_masked(echo):
    trace = run_of(echo, "s3cret", "two")
    assert trace.answer == "two"
    assert trace.metadata == {"key_in_answer": True, "key_in_calls": ["shout"]}
    assert [(call.turn, call.result) for call in trace.tool_calls] == [(0, "***"), (1, "two")]


def test_the_manuals_adapter_works(echo):
    Path("echo_adapter.py").write_text(contributing_example("An agent adapter"))
    trace = run_of(echo, "one", "two")
    assert (trace.answer, [call.result for call in trace.tool_calls]) == ("TWO", ["ONE", "TWO"])


def test_a_crash_ends_the_conversation_and_keeps_its_calls(echo):
    trace = run_of(echo, "one", "crash", "three")
    assert (trace.status, trace.answer, len(trace.tool_calls)) == ("agent_error", "", 2)
    assert sys.modules["echo_adapter"].closed == [2]


def test_an_earlier_answer_does_not_stand_in_for_one_that_never_came(folder):
    release = threading.Event()

    def agent(prompt):
        return "Hello." if prompt == "one" else str(release.wait())

    trace = run_of(agent, "one", "two", limits=Limits(timeout_s=0.3))
    release.set()
    assert (trace.status, trace.answer) == ("agent_error", "")


def test_an_object_that_takes_the_whole_script_is_run_once(folder):
    class Whole:
        def describe(self):
            return {}

        def run(self, request, seen):
            seen.tool_calls = seen.tool_calls or []
            for turn in request.turns:
                seen.add_calls([ToolCall(turn, turn=0)])
            seen.answer = "Done."

    trace = run_of(Whole(), "one", "two")
    assert trace.answer == "Done."
    assert [(call.name, call.turn) for call in trace.tool_calls] == [("one", 0), ("two", 1)]
