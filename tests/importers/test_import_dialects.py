"""What single instrumentations and tools write in their own way, and exports with gaps."""

import json

import pytest

from evaluation import EvalError, load_suite
from evaluation.transcripts.spans import read_activity, read_spans
from tests.exports import agent, asks, imported, model, saved, span, tool, user

pytestmark = pytest.mark.usefixtures("folder")
FIND = ("c1", "find", {"id": 7})


def activity(*spans):
    return read_activity(read_spans(list(spans)))


def made(found):
    return [(call.name, call.args, call.turn) for call in found.calls]


def test_calls_written_as_the_content_of_a_reply():
    said = {"role": "assistant", "content": json.dumps(asks(FIND)["tool_calls"])}
    found = activity(span(1, None, model([user("Find 7")], said)))
    assert (made(found), found.answer) == ([("find", {"id": 7}, 0)], "")


def test_a_printed_call_is_seen_though_no_tool_ran_it():
    def says(name, args, key):
        text = (
            f"ResponseFunctionToolCall(arguments={args!r}, call_id={key!r}, name={name!r}, x=None)"
        )
        return model([], {"role": "assistant", "parts": [{"type": "text", "content": text}]})

    args = {"note": "it's name='x'"}
    found = activity(
        span(1, None, says("transfer_to_desk", "{}", "a")),
        span(2, None, says("find", json.dumps(args), "b")),
        span(3, None, tool("find", args)),
    )
    assert made(found) == [("transfer_to_desk", {}, 0), ("find", args, 1)]


@pytest.mark.parametrize(
    "written",
    [
        lambda text, _: f"content={text!r} additional_kwargs={{}} response_metadata={{}}",
        lambda text, kind: {"kwargs": {"content": text, "type": kind}},
        lambda text, kind: {"role": kind, "text": text},
    ],
)
def test_the_words_of_a_message_however_it_was_saved(written):
    state = [written("Where's 7?", "human"), written("In\nOslo.", "ai")]
    sides = (json.dumps({"messages": messages}) for messages in (state[:1], state))
    found = activity(span(1, None, agent(*sides)))
    assert (found.prompt, found.answer) == ("Where's 7?", "In\nOslo.")


@pytest.mark.parametrize(
    ("output", "text"), [('["Os", "lo"]', "Oslo"), ('["Oslo", "Rome"]', '["Oslo", "Rome"]')]
)
def test_the_last_item_of_a_list_is_not_the_answer(output, text):
    reply = model([user("Where?")], asks(text=text), **{"output.value": text})
    assert activity(span(1, None, agent("Where?", output)), span(2, 1, reply)).answer == text


def test_the_fullest_count_of_a_reply_is_taken():
    def counted(read, wrote):
        return {"gen_ai.operation.name": "chat", "input_tokens": read, "output_tokens": wrote}

    guessed = activity(span(1, None, counted(3, 4)), span(2, 1, counted(60, 8)))
    assert (guessed.usage.input_tokens, guessed.usage.output_tokens) == (60, 8)
    outer = span(1, None, {"gen_ai.operation.name": "chat"})
    both = activity(outer, span(2, 1, counted(60, 8)), span(3, 1, counted(70, 2)))
    assert (both.usage.input_tokens, both.usage.output_tokens) == (130, 10)


def test_log_records_that_lost_their_kind():
    def record(number, given, output):
        body = {
            "input": {"messages": [user(given)]},
            "output": {"messages": [{"role": "assistant", "content": json.dumps(output)}]},
        }
        event = {"event_name": "openinference.instrumentation.langchain", "body": body}
        return span(number, None, span_events=[event])

    calls = [{"name": "find", "args": {"id": 7}, "id": "c1"}]
    found = activity(
        record(1, "Find 7", {"generations": [[{"text": "", "message": {"tool_calls": calls}}]]}),
        record(2, "{'id': 7}", {"name": "find", "content": "a lamp", "tool_call_id": "c1"}),
        record(3, "Find 7", {"generations": [[{"text": "A lamp."}]]}),
    )
    assert made(found) == [("find", {"id": 7}, 0)]
    assert (found.prompt, found.calls[0].result, found.answer) == ("Find 7", "a lamp", "A lamp.")


def test_a_conversation_that_began_out_of_sight_has_unseen_calls(evallab):
    earlier = {"role": "tool", "tool_call_id": "c0", "content": "deleted"}
    traces = imported(
        evallab,
        [
            {"messages": [user("a"), earlier, asks(FIND)]},
            {"messages": [user("b"), asks(FIND)], "previous_response_id": "r"},
            {"messages": [user("c"), asks(FIND), earlier | {"tool_call_id": "c1"}]},
        ],
    )
    gaps = ["unseen_replies" in (trace.get("metadata") or {}) for trace in traces]
    assert gaps == [True, True, False]


def eval_set(steps):
    turn = {"user_content": {"parts": [{"text": "Find 7"}]}, "intermediate_data": steps}
    return load_suite(saved({"eval_cases": [{"case_id": "find", "conversation": [turn]}]}))


def test_expected_calls_in_an_eval_set_never_read_as_no_calls():
    call = {"name": "find", "args": {"id": 7}}
    case = eval_set({"role": "model", "parts": [{"function_call": call}]}).cases[0]
    assert (case.id, case.required_calls[0].name, case.max_tool_calls) == ("find", "find", 1)
    with pytest.raises(EvalError, match="tool_calls"):
        eval_set({"tool_calls": [call]})


def test_requests_chained_by_the_previous_response_are_one_run(evallab):
    call = {"type": "function_call", "call_id": "c1", "name": "find", "arguments": '{"id": 7}'}
    result = {"type": "function_call_output", "call_id": "c1", "output": "a lamp"}
    usage = {"usage": {"input_tokens": 10, "output_tokens": 2}}
    first = {"id": "r1", "input": "Find 7", "output": [call], "metadata": {"case_id": "find"}}
    second = {"previous_response_id": "r1", "input": [result], "output": [asks(text="A lamp.")]}
    (trace,) = imported(evallab, [first | usage, second | usage])
    assert (trace["case_id"], trace["input"], trace["answer"]) == ("find", "Find 7", "A lamp.")
    assert [(call["name"], call["result"]) for call in trace["tool_calls"]] == [("find", "a lamp")]
    assert trace["usage"] == {"input_tokens": 20, "output_tokens": 4}
    assert not trace.get("metadata")


def test_the_events_of_one_execution_are_one_call():
    def events(number, key):
        steps = {
            "start": {"tool.name": "find", "tool.parameters": json.dumps({"id": key})},
            "success": {"output.value": f"item {key}"},
            "finish": {},
        }
        for offset, (event, content) in enumerate(steps.items()):
            kind = {"openinference.span.kind": "TOOL", "target": f"tool.shop.find.{event}"}
            yield span(number + offset, number if offset else None, kind | content, name=event)

    calls = activity(*events(1, 7), *events(4, 8)).calls
    assert [(call.name, call.args, call.result) for call in calls] == [
        ("find", {"id": 7}, "item 7"),
        ("find", {"id": 8}, "item 8"),
    ]
