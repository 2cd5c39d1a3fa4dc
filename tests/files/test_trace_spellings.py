"""Calls and failures, as writers other than capture spell them."""

import json
from pathlib import Path

import pytest

from evaluation.files.jsonl import read_lines
from evaluation.files.trace_file import encode_trace, parse_traces, read_traces
from evaluation.transcripts.messages import tool_call
from tests.builders import as_trace, call, case, read_jsonl, trace, write_jsonl, write_suite
from tests.exports import report

SPELLINGS = ["arguments", "parameters", "params", "tool_input", "kwargs", "input"]
FAILURES = [{"is_error": True}, {"isError": True}, {"status": "error"}, {"status": "FAILED"}]
SUCCESSES = [{"is_error": False}, {"is_error": "false"}, {"status": "success"}, {"status": 200}]


@pytest.fixture(params=[True, False], ids=["with results", "without results"])
def read(request, folder):
    """Reads a record on a line of its own, and again on one that shares its `agent_config`."""

    def each_way(record):
        del record["agent_config"]
        line = json.dumps(record | {"agent_config": {"model": "m"}}, separators=(",", ":"))
        Path("r.jsonl").write_text(f"{line}\n" * 3)
        first, _, last = parse_traces(read_lines("r.jsonl"), "r.jsonl", results=request.param)
        assert first == last
        return last

    return each_way


def captured(evallab, reply, **contract):
    Path("bot.py").write_text(f"def run(prompt):\n    return {reply!r}\n")
    write_suite(case(**contract))
    evallab("capture", "--agent=bot:run", "--suite=suite.json", "--out=r.jsonl")
    [record] = read_jsonl("r.jsonl")
    return record


@pytest.mark.parametrize("key", SPELLINGS)
def test_arguments_under_another_name(read, key):
    made = {"name": "pay", key: {"n": 5}}
    assert read(trace("c", made)).tool_calls[0].args == tool_call(made).args == {"n": 5}
    earlier = read(trace(earlier_attempts=[{"tool_calls": [made]}])).earlier_attempts
    assert (
        earlier[0].tool_calls[0].args == read(trace(approvals=[made])).approvals[0].args == {"n": 5}
    )


def test_args_outranks_the_other_names_unless_it_is_pythons_empty_list(read):
    calls = [{"name": "a", "args": args, "kwargs": {"n": 5}} for args in ({}, None, [])]
    assert [made.args for made in read(trace("c", *calls)).tool_calls] == [{}, {"n": 5}, {"n": 5}]


@pytest.mark.parametrize("key", SPELLINGS)
def test_a_ban_fires_on_what_a_function_returned(evallab, key):
    reply = {"answer": "Done.", "tool_calls": [{"name": "pay", key: '{"n": 5}'}]}
    captured(evallab, reply, forbidden_calls=[call("pay", n=5)])
    _, found = report(evallab, "r.jsonl", "--suite=suite.json")
    assert found["runs"][0]["failed"] == ["forbidden_calls"]


@pytest.mark.parametrize("mark", FAILURES + SUCCESSES, ids=str)
def test_a_call_marked_as_failed_has_an_error(evallab, read, mark):
    made = {"name": "pay", "result": "no funds", **mark}
    error = "no funds" if mark in FAILURES else None
    assert read(trace("c", made)).tool_calls[0].error == error
    Path("r.jsonl").unlink()
    assert (
        captured(evallab, {"answer": "", "tool_calls": [made]})["tool_calls"][0]["error"] == error
    )


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"error": "boom"}, "agent_error"),
        ({"error": {"code": 7}, "status": None}, "agent_error"),
        ({"error": "boom", "status": "agent_error"}, "agent_error"),
        ({"error": "recovered", "status": "ok"}, "ok"),
        ({"error": ""}, "ok"),
        ({"error": False}, "ok"),
        ({"error": None}, "ok"),
    ],
    ids=str,
)
def test_an_error_without_a_status_fails_the_run(evallab, read, fields, status):
    assert read(trace(**fields)).status == status
    Path("r.jsonl").unlink()
    record = captured(evallab, {"answer": "Done.", "tool_calls": ["pay"], **fields})
    assert (record["status"], [made["name"] for made in record["tool_calls"]]) == (status, ["pay"])


def test_an_error_beside_chat_messages_fails_the_run(evallab):
    reply = {"messages": [{"role": "assistant", "content": "Done."}], "error": "boom"}
    assert captured(evallab, reply)["status"] == "agent_error"


def test_a_respelled_trace_is_written_in_the_usual_form(folder):
    made = {"name": "pay", "params": {"n": 5}, "is_error": True, "turn": 0.0}
    write_jsonl("r.jsonl", [trace("c", made, format=1.0), trace("c", call("pay"))])
    usual = call("pay", n=5) | {"turn": 0, "error": "the tool failed"}
    expected = [as_trace(trace("c", usual)), as_trace(trace("c", call("pay")))]
    assert list(read_traces("r.jsonl")) == expected
    assert list(map(encode_trace, read_traces("r.jsonl"))) == list(map(encode_trace, expected))
