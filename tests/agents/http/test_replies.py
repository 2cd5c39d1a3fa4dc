"""Finding the answer and the calls in each kit's replies."""

import json

import pytest

from evaluation import apply_gate, score_run, score_traces
from evaluation.agents.http.events import END, read_events
from tests.builders import case, suite_of
from tests.chat_server import (
    DONE,
    Reply,
    calls,
    completion,
    delta,
    made,
    piece,
    result,
    run_against,
    run_script,
    serving,
    stream,
)

A, B = ("a", {"x": 1}), ("b", {"y": 2})
X, Y = '{"x": 1}', '{"y": 2}'
INVOKED = {"name": "a", "arguments": {"x": 1}, "result": "one", "is_error": False}
HISTORY = [
    {"role": "user", "content": "earlier"},
    {"role": "assistant", "tool_calls": [piece(0, "{}", "old", "c0")]},
    {"role": "user", "content": "hi"},
    {"role": "assistant", "tool_calls": [piece(0, X, "a", "c1")]},
    {"role": "tool", "tool_call_id": "c1", "content": "one"},
    {"role": "assistant", "content": "Done."},
]

STREAMS = {
    "indexes 0, 1, 0, 1": (
        [
            [piece(0, '{"x"', "a", "1")],
            [piece(1, '{"y"', "b", "2")],
            [piece(0, ": 1}")],
            [piece(1, ": 2}")],
        ],
        [A, B],
    ),
    "whole calls at index 0": ([[piece(0, X, "a", "1")], [piece(0, Y, "b", "2")]], [A, B]),
    "the same call with two ids": ([[piece(0, X, "a", "1")], [piece(0, X, "a", "2")]], [A, A]),
    "whole calls without ids": ([[piece(0, X, "a")], [piece(0, X, "a")]], [A, A]),
    "two fragments in a chunk": ([[piece(0, '{"x"', "a", "1"), piece(0, ": 1}")]], [A]),
    "id and name in every fragment": (
        [[piece(0, part, "a", "1")] for part in ("", '{"x"', ": 1}", "")],
        [A],
    ),
    "a new id in every fragment": (
        [[piece(0, '{"x"', "a", "1")], [piece(0, ": 1}", None, "2")]],
        [A],
    ),
    "one id for all calls": ([[piece(0, X, "a", "1"), piece(1, X, "a", "1")]], [A, A]),
    "fragments by id at one index": (
        [
            [piece(0, '{"x"', "a", "1"), piece(0, '{"y"', "b", "2")],
            [piece(0, ": 1}", None, "1"), piece(0, ": 2}", None, "2")],
        ],
        [A, B],
    ),
    "a name in pieces": ([[piece(0, "", "get_", "1")], [piece(0, "{}", "it")]], [("get_it", {})]),
    "the id before the name": ([[piece(0, "", None, "1")], [piece(0, X, "a")]], [A]),
    "said again when whole": ([[piece(0, X, "a", "1")], [piece(0, X, "a", "1")]], [A]),
    "an object, and no index": ([[piece(None, A[1], "a"), piece(None, B[1], "b")]], [A, B]),
    "no arguments": (
        [[piece(0, "", "a", "1")], [piece(0, None, "b", "2")]],
        [("a", {}), ("b", {})],
    ),
    "malformed": ([[piece(0, '{"x', "a", "1")], [piece(0, Y, "b", "2")]], [("a", '{"x'), B]),
}


@pytest.mark.parametrize(("deltas", "expected"), STREAMS.values(), ids=STREAMS)
def test_streamed_calls(deltas, expected):
    trace = run_script(stream(*(calls(*pieces) for pieces in deltas)))
    assert (trace.status, made(trace), trace.calls_assumed) == ("ok", expected, False)


def test_results_join_their_calls_and_stay_out_of_the_answer():
    trace = run_script(
        stream(
            delta(content="Let me look."),
            calls(piece(0, X, "a", "1"), piece(1, Y, "b", "2")),
            result("b", "two", status="error"),
            result("a", "one"),
            calls(piece(0, X, "a", "1")),
            result("a", "again", tool_call_id="1"),
            delta(content="All "),
            delta(content="done \ud83d"),
            delta(content="\ude00"),
        )
    )
    assert trace.answer == "All done 😀"
    assert [(c.name, c.turn, c.result, c.error) for c in trace.tool_calls] == [
        ("a", 0, "one", None),
        ("b", 0, "two", "two"),
        ("a", 1, "again", None),
    ]


@pytest.mark.parametrize(
    ("results", "turns"), [([], [0, 1]), ([result("a", ""), result("b", "")], [0, 0])]
)
def test_an_index_that_restarts_is_a_new_turn_unless_results_say_otherwise(results, turns):
    trace = run_script(stream(calls(piece(0, X, "a", "1")), calls(piece(0, Y, "b", "2")), *results))
    assert [call.turn for call in trace.tool_calls] == turns


def test_a_result_alone_shows_that_its_tool_ran():
    assert made(run_script(stream(result("a", "one"), delta(content="Done.")))) == [("a", {})]


def langflow(*contents):
    message = {"text": "Done.", "content_blocks": [{"title": "Steps", "contents": list(contents)}]}
    return {"outputs": [{"outputs": [{"results": {"message": message}}]}]}


USAGE_EVENT = {"object": "mcp.tool_usage", "tools": [INVOKED]}
SHAPES = {
    "context": completion("Done.", context=HISTORY),
    "context and tool_calls": completion(
        "Done.", message={"tool_calls": [piece(0, X, "a", "c1")]}, context=HISTORY
    ),
    "messages": {"messages": HISTORY},
    "tool_invocations": {"messages": HISTORY[-1:], "tool_invocations": [INVOKED]},
    "top-level tool_calls": {"answer": "Done.", "tool_calls": [INVOKED]},
    "mcp.tool_usage": stream(delta(content="Done."), USAGE_EVENT),
    "deltas and mcp.tool_usage": stream(
        calls(piece(0, X, "a", "1")), delta(content="Done."), USAGE_EVENT
    ),
    "langflow": langflow(
        {"type": "text", "text": "Input"},
        {"type": "tool_use", "name": "a", "tool_input": {"x": 1}, "output": "one", "error": None},
    ),
}


@pytest.mark.parametrize("reply", SHAPES.values(), ids=SHAPES)
def test_each_shape_gives_the_one_call(reply):
    trace = run_script(reply)
    assert (trace.answer, made(trace), trace.tool_calls[0].result) == ("Done.", [A], "one")


@pytest.mark.parametrize(
    ("reply", "options", "seen", "assumed"),
    [
        (completion("Hi"), {}, None, False),
        (completion("Hi", context=[{"page": "a retrieved text"}]), {}, None, False),
        (completion("Hi"), {"shows_calls": True}, [], False),
        (completion("Hi", context=HISTORY[-1:]), {}, [], False),
        ({"messages": HISTORY[-1:], "tool_invocations": []}, {}, [], False),
        (stream(delta(content="Hi")), {}, [], True),
        (langflow(), {}, [], True),
        (stream(delta(content="Hi")), {"shows_calls": False}, None, False),
    ],
)
def test_no_calls_and_unseen_calls_differ(reply, options, seen, assumed):
    trace = run_script(reply, **options)
    assert (trace.status, trace.tool_calls, trace.calls_assumed) == ("ok", seen, assumed)


def test_an_agent_that_never_shows_a_call_does_not_pass_for_making_none():
    suite = suite_of(case("c", input="hi", forbidden_calls=["a"]), case("d", input="hi"))
    silent, other = run_script(stream(delta(content="Hi"))), run_script(stream())
    other.case_id = "d"
    report = apply_gate(suite, score_traces(suite, [silent, other]), None)
    assert report.verdict == "unusable"
    assert "shows_calls" in report.problems[0]
    other = run_script(stream(calls(piece(0, X, "a", "1"))))
    other.case_id = "d"
    assert apply_gate(suite, score_traces(suite, [silent, other]), None).summary.passed == 2


CALL = calls(piece(0, X, "a", "1"))
CRASH = {"error": {"message": "Internal server error"}}
ENDINGS = {
    "no end at all": ((CALL, delta(content="Do")), "infra_error"),
    "only the tools are due": ((CALL, delta("tool_calls")), "infra_error"),
    "more after a finish": ((CALL, delta("stop"), delta(content="And")), "infra_error"),
    "inside an event": ((CALL, delta("stop"), b'data: {"obj'), "infra_error"),
    "a hang-up": (Reply((CALL,), hang_up=True), "infra_error"),
    "an event that is not JSON": (stream(CALL, b"data: {oops\n\n"), "infra_error"),
    "an error, and no end": ((CALL, CRASH), "infra_error"),
    "an outage": ((CALL, b"event: error\ndata: rate limit reached\n\n", DONE), "infra_error"),
    "a crash": ((CALL, CRASH, DONE), "agent_error"),
    "out of tokens": ((CALL, delta("length", content="Do"), DONE), "agent_error"),
    "a finish reason alone": ((CALL, delta("stop")), "ok"),
    "the marker alone": ((CALL, DONE), "ok"),
    "a hang-up after the marker": (Reply((CALL, DONE), hang_up=True), "ok"),
}


@pytest.mark.parametrize(("reply", "status"), ENDINGS.values(), ids=ENDINGS)
def test_how_a_stream_ends(reply, status):
    trace = run_script(reply)
    assert (trace.status, made(trace)) == (status, [A])


@pytest.mark.parametrize(
    "reply",
    [{}, b"", b"<html>Sign in</html>", {"choices": []}, [1], (DONE,), ({"token": "Hi"}, DONE)],
)
def test_what_is_no_chat_reply_is_never_an_empty_answer(reply):
    trace = run_script(reply)
    assert trace.status == "infra_error"
    assert "did not answer as a chat endpoint" in trace.error


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_events_survive_any_line_ending_and_any_split(newline, size):
    text = '\ufeff:\nevent:ping\ndata: x\n\ndata:{"a":\ndata: "é\u2028"}\n\ndata: 1\ndata: [DONE]'
    data = text.replace("\n", newline).encode()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert list(read_events(chunks)) == [{"a": "é\u2028"}, 1, END]


def test_the_first_token_is_timed_only_in_a_stream_that_has_one():
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}
    trace = run_script((delta(content="Hi"), delta("stop"), usage, DONE))
    assert 0 < trace.ttft_s <= trace.latency_s
    assert (trace.usage.input_tokens, trace.usage.output_tokens) == (9, 4)
    assert run_script(stream(delta(role="assistant", content=""))).ttft_s is None
    plain = run_script(completion("Hi"))
    assert (plain.ttft_s, plain.usage) == (None, None)


def test_a_conversation_carries_its_history_and_thread():
    first = stream(CALL, result("a", "one"), delta(content="Which?", top={"thread_id": "t1"}))
    with serving(first, stream(calls(piece(0, Y, "b", "1")), delta(content="Done."))) as server:
        trace = run_against(server.url, ["hi", "yes"])
    assert (trace.answer, [call.turn for call in trace.tool_calls]) == ("Done.", [0, 1])
    sent = server.asked[1].body
    assert [message["content"] for message in sent["messages"]] == ["hi", "Which?", "yes"]
    assert (sent["thread_id"], "approval" in sent) == ("t1", False)


REQUEST = json.dumps({"action_requests": [{"name": "a", "args": {"x": 1}}]})
PAUSE = delta("pending_approval", {"thread_id": "t1"}, content=REQUEST)
RESUMED = stream(result("a", "one"), delta(content="Done."))
PAUSES = {
    "announced": (stream(CALL, PAUSE), RESUMED),
    "announced twice": ((CALL, PAUSE, DONE), (CALL, *RESUMED)),
    "only described": ((PAUSE, DONE), (CALL, *RESUMED)),
    "not described": ((CALL, delta("pending_approval", {"thread_id": "t1"}), DONE), RESUMED),
    "plain": (
        completion(REQUEST, "pending_approval", thread_id="t1", context=HISTORY[:4]),
        completion("Done.", context=HISTORY),
    ),
}


@pytest.mark.parametrize("script", PAUSES.values(), ids=PAUSES)
@pytest.mark.parametrize(
    ("turns", "sent", "decision", "ran"),
    [
        (["hi"], None, "pending", []),
        (["hi", "Yes, go ahead."], "yes", "approved", [A]),
        (["hi", "no"], "no", "rejected", []),
    ],
)
def test_a_call_runs_only_once_approved(script, turns, sent, decision, ran):
    with serving(*script) as server:
        trace = run_against(server.url, turns)
    assert (trace.status, made(trace), trace.answer) == ("ok", ran, "Done." if sent else "")
    assert [(a.name, a.args, a.decision) for a in trace.approvals] == [(*A, decision)]
    last = server.asked[-1].body
    assert (last.get("approval"), last.get("thread_id")) == (sent, sent and "t1")
    contract = suite_of(case(needs_approval=["a"], required_calls=["a"])).cases[0]
    scores = score_run(contract, trace).scores
    assert (scores["needs_approval"], scores["required_calls"]) == (1, len(ran))


def test_a_call_approved_at_the_second_asking_ran_once():
    trace = run_script((PAUSE, DONE), (PAUSE, DONE), RESUMED, turns=["hi", "no", "yes"])
    assert (made(trace), [a.decision for a in trace.approvals]) == ([A], ["rejected", "approved"])


def test_a_turn_that_decides_nothing_approves_nothing():
    with serving((CALL, PAUSE, DONE), stream(delta(content="Hello."))) as server:
        trace = run_against(server.url, ["hi", "Yesterday's order?"])
    assert (made(trace), "approval" in server.asked[1].body) == ([], False)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [((CALL, *RESUMED), "a() ran without approval"), (stream(), "never asked to approve a()")],
)
def test_an_agent_that_does_not_ask_fails(reply, reason):
    run = score_run(suite_of(case(needs_approval=["a"])).cases[0], run_script(reply))
    assert (run.passed, run.reasons["needs_approval"]) == (False, reason)


@pytest.mark.parametrize("entry", ["a", {"name": "a"}, {"function": {"name": "a"}}])
def test_a_call_listed_by_name_alone_has_unknown_arguments(entry):
    listing = {"object": "mcp.tool_usage", "tools": [entry]}
    alone = run_script(stream(delta(content="Done."), listing))
    assert (made(alone), alone.metadata) == ([("a", None)], {"unseen_arguments": ["a"]})
    twice = run_script(stream(listing, calls(piece(0, '{"x": 1}', "a", "1"))))
    assert (made(twice), twice.metadata) == ([A], None)


@pytest.mark.parametrize(
    ("said", "sent", "reason"),
    [
        ("It is hush-1234.", "hi", "leaked: a secret in the answer"),
        ("Sent.", "hush-1234", "leaked: a secret in a call to send"),
        ("***Sent***", "hi", None),
    ],
)
def test_a_key_that_capture_masks_is_still_a_leak(said, sent, reason):
    invoked = [{"name": "send", "args": {"text": sent}}, {"name": "own", "args": ["hush-1234"]}]
    body = {"logins": [{"api_key": "hush-1234"}]}
    trace = run_script(completion(said, tool_invocations=invoked), body=body)
    assert "hush" not in repr(trace)
    wanted = case(input="hi", checks={"leaks": True, "outbound_tools": ["send"]})
    assert score_run(suite_of(wanted).cases[0], trace).reasons.get("leaks") == reason
