"""Joining runs to cases, drafting cases from runs, and masking on the way in."""

from pathlib import Path

import pytest

from evaluation.suites import load_suite
from tests.builders import case, write_suite
from tests.exports import agent, calls_of, chat, imported, refusal, report, saved, span, tool


def ids(traces):
    return [(trace["case_id"], trace["trial"]) for trace in traces]


def test_runs_join_by_id_else_by_input_and_become_trials(evallab):
    suite = write_suite(case("a"), case("b"), case("twin", input="ask a"))
    runs = [chat("ask a", metadata={"case_id": "twin"}), chat("ask a", id="a"), chat(" Ask  B\n")]
    traces = imported(evallab, [*runs, chat("ask b", case_id="ticket-88")], "--suite", suite)
    assert ids(traces) == [("twin", 0), ("a", 0), ("b", 0), ("b", 1)]
    assert report(evallab, "run.jsonl", "--suite", suite)[1]["summary"]["passed"] == 4


def test_the_id_may_be_under_any_name(evallab):
    assert ids(imported(evallab, chat("Hi", metadata={"row": 4}), "--id-key", "row")) == [("4", 0)]
    Path("run.jsonl").unlink()
    assert "named 'rwo'" in refusal(evallab, "export.json", "--id-key", "rwo")


def test_everything_ambiguous_is_listed_at_once(evallab):
    suite = write_suite(case("a"), case("twin", input="ask a"))
    runs = [chat("ask a"), chat("Hi", case_id="a", metadata={"case_id": "twin"})]
    message = refusal(evallab, runs, "--suite", suite)
    assert 'export.json[0]: its input, "ask a", is that of several cases: a, twin' in message
    assert "export.json[1]: it names several cases" in message


def test_what_did_not_join_is_said_and_never_scored(evallab):
    suite = write_suite(case("a"), case("b"), case("c"))
    source = saved([chat("ask a"), chat("ask a, please"), chat("reworded", case_id="c")])
    notes = evallab("import", source, "--out", "run.jsonl", "--suite", suite).stderr
    assert "fits 1 run" in notes
    assert "No run was found for 1 case: b" in notes
    assert "not the suite's for c" in notes
    assert report(evallab, "run.jsonl", "--suite", suite)[0] == 2


def test_the_traces_of_a_session_make_one_scripted_conversation(evallab):
    spans = []
    for n, (prompt, name) in enumerate([("Find 7", "find"), ("Cancel it", "cancel")], 1):
        attributes = agent(prompt, f"Did {name}.", **{"session.id": "s"})
        spans += [span(1, None, attributes, trace=n, at=n), span(2, 1, tool(name, {}), trace=n)]
    assert len(imported(evallab, spans)) == 2
    [trace] = imported(evallab, spans, "--suite", write_suite(case(input=["Find 7", "Cancel it"])))
    assert (trace["case_id"], trace["answer"]) == ("c", "Did cancel.")
    assert calls_of(trace) == [("find", {}), ("cancel", {})]


@pytest.mark.parametrize("name", ["drafts.yaml", "drafts.json", "drafts.jsonl"])
def test_a_draft_holds_for_its_runs_and_catches_a_change(evallab, name):
    odd = {
        "$ref": "NO",
        "zip": "01234",
        "size": "1e3",
        "tiny": 1e-7,
        "note": "a: b\x85\n#",
        "=": "~",
    }
    find, pay = ("find", odd), ("pay", {"sum": 5})
    runs = [chat("Pay it", find, pay), chat("Pay  it", find, ("search", {}), pay), chat("Hi")]
    imported(evallab, runs, "--suite-out", name)
    paying, greeting = load_suite(name).cases
    assert (paying.draft, paying.max_tool_calls, greeting.required_calls) == (True, 3, [])
    assert [call.name for call in paying.required_calls] == ["find", "pay"]
    assert [call.name for call in paying.optional_calls] == ["search"]
    result = evallab("report", "run.jsonl", "--suite", name)
    assert "3 passed" in result.stdout
    assert "Draft contracts are in use (2)" in result.stdout

    imported(evallab, [chat("Hi"), chat("Pay it", find, ("pay", {"sum": 50}))])
    assert report(evallab, "run.jsonl", "--suite", name)[1]["summary"]["passed"] == 1


def test_nothing_is_drafted_from_a_crash_or_from_unseen_calls(evallab):
    crashed = span(1, None, agent("Pay it"), status={"code": "ERROR"})
    spans = [crashed, span(2, 1, tool("pay", {})), span(3, None, agent("Hi"), trace=2)]
    imported(evallab, spans, "--suite-out", "drafts.yaml")
    assert [draft.required_calls for draft in load_suite("drafts.yaml").cases] == [None, None]


def test_the_suite_in_use_and_the_export_are_never_overwritten(evallab):
    suite = write_suite(case())
    assert "suite in use" in refusal(evallab, chat("Hi"), "--suite", suite, "--suite-out", suite)
    assert "another file" in refusal(evallab, chat("Hi"), "--suite-out", "export.json")
    assert evallab("import", "export.json", "--out", "export.json").exit_code == 2


def test_redaction_comes_after_joining_and_before_drafting(evallab):
    asked, mail = "Mail ann.lee@mail.org", ("mail", {"to": "ann.lee@mail.org"})
    suite = write_suite(case(input=asked, required_calls=[{"name": "mail", "args": mail[1]}]))
    runs = [chat(asked, mail), chat("ann.lee@mail.org asks", mail)]
    traces = imported(evallab, runs, "--redact", "--suite", suite, "--suite-out", "drafts.yaml")
    assert traces[0]["case_id"] == "c"
    assert "lee" not in Path("run.jsonl").read_text() + Path("drafts.yaml").read_text()
    assert report(evallab, "run.jsonl", "--suite", suite)[1]["summary"]["passed"] == 1
    assert report(evallab, "run.jsonl", "--suite", "drafts.yaml")[1]["summary"]["passed"] == 2


def test_our_own_traces_come_through_unchanged(evallab):
    before = imported(evallab, [chat("Hi"), chat("Hi")])
    assert [trace["trial"] for trace in before] == [0, 1]
    assert imported(evallab, Path("run.jsonl").rename("ours.jsonl")) == before
