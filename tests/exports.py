"""Short ways to write other tools' exports, and to import them."""

import json
from pathlib import Path

from tests.builders import read_jsonl

SECOND = 10**9
NOON = 1_750_000_000 * SECOND


def saved(value, name="export.json"):
    Path(name).write_text(json.dumps(value))
    return name


def imported(evallab, value, *options):
    """The traces that this value, or this file, gives."""
    source = value if isinstance(value, str | Path) else saved(value)
    result = evallab("import", source, "--out", "run.jsonl", *options)
    assert result.exit_code == 0, result.stderr
    return read_jsonl("run.jsonl")


def refusal(evallab, value, *options):
    source = value if isinstance(value, str | Path) else saved(value)
    result = evallab("import", source, "--out", "run.jsonl", *options)
    assert result.exit_code == 2
    assert not Path("run.jsonl").exists()
    return result.stderr


def report(evallab, *args):
    result = evallab("report", *args, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def calls_of(trace, *fields):
    fields = ("name", *(fields or ["args"]))
    return [tuple(call[field] for field in fields) for call in trace["tool_calls"]]


def asks(*calls, text=None):
    """An OpenAI reply that makes these (id, name, arguments) calls."""
    listed = [
        {"id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for key, name, args in calls
    ]
    return {"role": "assistant", "content": text, "tool_calls": listed}


def user(text):
    return {"role": "user", "content": text}


def chat(prompt, *calls, **fields):
    """A conversation that makes these (name, arguments) calls, one a turn."""
    messages = [user(prompt)]
    for name, args in calls:
        messages += [asks(("id", name, args)), {"role": "tool", "content": "ok"}]
    return {"messages": [*messages, asks(text="Done.")], **fields}


def span(number, parent, attributes=None, *, trace=1, at=None, lasts=0.5, name="span", **more):
    """A span of a flat list. Unless told otherwise, each starts a second after the one before."""
    start = NOON + int((number if at is None else at) * SECOND)
    return {
        "trace_id": f"{trace:032x}",
        "span_id": f"{number:016x}",
        "parent_span_id": parent and f"{parent:016x}",
        "name": name,
        "start_time": start,
        "end_time": start + int(lasts * SECOND),
        "attributes": attributes or {},
        **more,
    }


def model(asked, said, **more):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(asked),
        "gen_ai.output.messages": json.dumps([said]),
        **more,
    }


def tool(name, args=None, **more):
    given = {} if args is None else {"gen_ai.tool.call.arguments": json.dumps(args)}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **given, **more}


def agent(prompt, answer="Done.", **more):
    return {
        "openinference.span.kind": "AGENT",
        "input.value": prompt,
        "output.value": answer,
        **more,
    }
