"""Conversations and Inspect logs."""

import json
import sys
from pathlib import Path

import pytest

from evaluation.importers import eval_archive
from tests.builders import write_jsonl
from tests.exports import asks, calls_of, chat, imported, refusal, user

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

OPENAI = [
    {"role": "system", "content": "Be brief."},
    user("Find 7 and 8"),
    asks(("a", "find", {"id": 7}), ("b", "find", {"id": 8})),
    {"role": "tool", "tool_call_id": "b", "content": "a desk"},
    {"role": "tool", "tool_call_id": "a", "content": "a lamp"},
    {"role": "assistant", "content": "Found."},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "Find 7 and 8"}]},
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "a", "name": "find", "arguments": '{"id": 7}'},
    {"type": "function_call", "call_id": "b", "name": "find", "arguments": '{"id": 8}'},
    {"type": "function_call_output", "call_id": "b", "output": "a desk"},
    {"type": "function_call_output", "call_id": "a", "output": "a lamp"},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Found."}],
    },
]
ANTHROPIC = [
    user("Find 7 and 8"),
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "tool_use", "id": "a", "name": "find", "input": {"id": 7}},
            {"type": "tool_use", "id": "b", "name": "find", "input": {"id": 8}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "b", "content": "a desk"},
            {
                "type": "tool_result",
                "tool_use_id": "a",
                "content": [{"type": "text", "text": "a lamp"}],
            },
        ],
    },
    {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Found."}]},
]
GEMINI = [
    {"role": "user", "parts": [{"text": "Find 7 and 8"}]},
    {
        "role": "model",
        "parts": [{"functionCall": {"name": "find", "args": {"id": n}}} for n in (7, 8)],
    },
    {
        "role": "user",
        "parts": [
            {"functionResponse": {"name": "find", "response": r}} for r in ("a lamp", "a desk")
        ],
    },
    {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Found."}]},
]
FORMS = {
    "openai": OPENAI,
    "roles in capitals": [message | {"role": message["role"].upper()} for message in OPENAI],
    "openai, wrapped": {"conversations": [{"messages": OPENAI}]},
    "openai, request and response": {
        "request": {"messages": OPENAI[:-1]},
        "response": {
            "choices": [{"message": OPENAI[-1]}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 1},
        },
    },
    "responses": RESPONSES,
    "responses, input and output": {"input": RESPONSES[:-1], "output": RESPONSES[-1:]},
    "anthropic": {"system": "Be brief.", "messages": ANTHROPIC},
    "anthropic, request and response": {
        "request": {"messages": ANTHROPIC[:-1]},
        "response": ANTHROPIC[-1],
    },
    "gemini": {"contents": GEMINI},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_conversation_gives_the_same_run(evallab, form):
    [trace] = imported(evallab, FORMS[form])
    assert calls_of(trace, "args", "turn", "result") == [
        ("find", {"id": 7}, 0, "a lamp"),
        ("find", {"id": 8}, 0, "a desk"),
    ]
    assert (trace["input"], trace["answer"]) == ("Find 7 and 8", "Found.")
    assert trace["usage"] is None, "one request's tokens are not the whole run's"


def test_a_line_holds_a_message_or_a_conversation(evallab):
    assert len(imported(evallab, write_jsonl("messages.jsonl", RESPONSES))) == 1
    assert len(imported(evallab, write_jsonl("chats.jsonl", [OPENAI, chat("Hi")]))) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it(evallab, encoding):
    Path("chats.jsonl").write_bytes(f"{json.dumps(chat('Hi'))}\r\n\r\n".encode(encoding) * 2)
    assert [trace["input"] for trace in imported(evallab, "chats.jsonl")] == ["Hi", "Hi"]


def test_a_log_of_every_request_gives_one_run(evallab):
    log = [{"messages": OPENAI[:n], "choices": [{"message": OPENAI[n]}]} for n in (2, 5)]
    assert [trace["answer"] for trace in imported(evallab, log)] == ["Found."]
    assert len(imported(evallab, [OPENAI[:3], OPENAI])) == 2


def test_tools_that_the_server_ran(evallab):
    output = [
        {"type": "mcp_list_tools", "tools": []},
        {"type": "mcp_call", "name": "find", "arguments": "{bad", "error": "not JSON"},
        {"type": "web_search_call", "action": {"query": "lamp"}, "status": "completed"},
    ]
    usage = {"input_tokens": 9, "output_tokens": 4}
    response = {"object": "response", "output": output, "status": "incomplete", "usage": usage}
    [trace] = imported(evallab, response | {"tools": [{"type": "mcp"}, {"name": "own"}]})
    assert calls_of(trace, "args", "error") == [
        ("find", "{bad", "not JSON"),
        ("web_search", {"query": "lamp"}, None),
    ]
    assert (trace["status"], trace["usage"], trace["agent_config"]) == ("agent_error", usage, {})


def test_no_calls_and_unseen_calls_differ(evallab):
    continued = {"input": RESPONSES[4:6], "output": RESPONSES[-1:], "previous_response_id": "r"}
    traces = imported(evallab, [chat("Hi"), continued, {"messages": [user("Hello?")]}])
    assert [trace["tool_calls"] for trace in traces] == [[], None, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[]", "found no runs"),
        (b'{"data": []}', "found no runs"),
        (b'{"colour": "red"}', "not in a format"),
        (json.dumps([chat("Hi"), {"mesages": 1}]).encode(), "export.json[1]: not in a format"),
        (json.dumps(chat("Hi")).encode() + b'\n{"messages": [', "export.json:2: not valid JSON"),
        (json.dumps([user("Hi"), {"content": "x"}]).encode(), "message 2 has no role"),
        (json.dumps([user("Hi"), {"role": "bot"}]).encode(), 'message 2 has the role "bot"'),
        (b"\x1f\x8b\x08", "is compressed"),
        (b"[" * 100_000, "too deep"),
        (b"\x00\xff\xfe\x80 binary", "not readable text"),
        (b"PK\x03\x04 cut short", "archive is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_place(evallab, content, message):
    Path("export.json").write_bytes(content)
    assert message in refusal(evallab, "export.json")


def sample(epoch=1, **fields):
    call = {"id": "a", "function": "bash", "arguments": {"cmd": "attachment://long"}}
    messages = [
        user("List files") | {"source": "input"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "", "error": {"message": "timed out"}},
        {"role": "assistant", "content": "None."},
    ]
    given = {
        "messages": messages,
        "attachments": {"long": "ls"},
        "scores": {"match": {"value": "P"}},
    }
    return {"id": 1, "epoch": epoch, "input": "List files", **given, **fields}


HEADER = {"status": "success", "eval": {"task": "files", "model": "m"}}


def archived(samples, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("log.eval", "w", method) as archive:
        archive.writestr("header.json", json.dumps(HEADER))
        for one in samples:
            archive.writestr(f"samples/1_epoch_{one['epoch']}.json", json.dumps(one))
    return "log.eval"


@pytest.mark.parametrize("method", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_log(evallab, method):
    samples = [sample(2, limit={"type": "message"}, scores={"match": {"value": 42}}), sample()]
    log = archived(samples, method) if method else HEADER | {"samples": samples}
    first, second = imported(evallab, log)
    assert calls_of(first, "args", "error") == [("bash", {"cmd": "ls"}, "timed out")]
    assert (first["case_id"], first["trial"], first["outcome"], first["answer"]) == (
        "1",
        0,
        0.5,
        "None.",
    )
    assert (second["trial"], second["status"], second["outcome"]) == (1, "agent_error", None)


def test_a_sub_agents_calls_are_only_in_inspects_events(evallab):
    inner = [{"event": "model"}, {"event": "tool", "id": "b", "function": "grep", "arguments": {}}]
    outer = {"event": "tool", "id": "a", "function": "bash", "arguments": {}, "events": inner}
    [trace] = imported(evallab, archived([sample(events=[{"event": "model"}, outer])]))
    assert calls_of(trace, "turn") == [("bash", 0), ("grep", 1)]


@pytest.mark.parametrize("limit", ["MAX_MEMBER_BYTES", "MAX_TOTAL_BYTES"])
def test_an_archive_may_not_unpack_without_limit(evallab, monkeypatch, limit):
    monkeypatch.setattr(eval_archive, limit, 10_000)
    assert "would unpack to more" in refusal(evallab, archived([sample(target=" " * 10_000)]))


def test_an_archive_that_understates_its_size_is_not_read_past_it(evallab):
    content = bytearray(Path(archived([sample(target=" " * 100_000)])).read_bytes())
    size_at = content.rindex(b"PK\x01\x02") + 24
    content[size_at : size_at + 4] = (100).to_bytes(4, "little")
    Path("log.eval").write_bytes(content)
    assert "archive is damaged" in refusal(evallab, "log.eval")


def test_inspects_own_accuracy_is_the_mean_outcome(evallab, shared):
    traces = imported(evallab, shared / "data/traces-inspect/log_streaming.eval")
    assert sum(trace["outcome"] for trace in traces) / len(traces) == 0.75
