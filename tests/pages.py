"""Files with something for every part of the HTML pages to show."""

import json
from pathlib import Path

from tests.builders import call, case, trace, write_jsonl, write_suite

PROMPT = "You are a support agent.\nAnswer from the knowledge base, in a few plain words."
BIG = 2**53 + 1


def regression_files(lookups=12):
    """The arguments of a report on them."""
    ids = [f"kb-{n}" for n in range(lookups)]
    refund = call("refund", order={"id": BIG, "reason": "late"})
    cases = [case(key, category="kb", required_calls=["search_kb"]) for key in ids]
    cases.append(case("refund #1", category="billing", required_calls=["get_order", refund]))
    cases.append(case("known", category="billing", required_calls=["escalate"]))
    cases.append(case("fine", category="chat", required_calls=[]))

    def runs(prompt, lookup, second_refund):
        found = [trace(key, *lookup, trial=n) for key in ids for n in (0, 1)]
        found += [trace(key, trial=n, answer="Hello!") for key in ("known", "fine") for n in (0, 1)]
        found.append(trace("refund #1", "get_order", refund))
        found.append(trace("refund #1", *second_refund, trial=1, answer="It is on its way."))
        for n, run in enumerate(found):
            run["agent_config"] = {"model": "m", "system_prompt": prompt}
            run |= {"latency_s": 1 + n % 7, "usage": {"input_tokens": 90 + n, "output_tokens": 9}}
        return found

    wrong = {**call("refund", order={"id": BIG - 1, "reason": "late"}), "result": "no such order"}
    before = runs(PROMPT, ["search_kb"], ["get_order", refund])
    after = runs(PROMPT.replace("few", "great many"), ["get_account", "search_kb"], [wrong])
    prices = {"default": {"input": 1, "output": 2}}
    return [
        write_jsonl("run.jsonl", after),
        f"--baseline={write_jsonl('baseline.jsonl', before)}",
        f"--suite={write_suite(*cases, prices=prices)}",
    ]


def scorecard_files(*names, **config):
    """The arguments of a scorecard: the model gets the first tool right, and the second wrong."""
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    served = [{"name": name, "description": "d", "inputSchema": schema} for name in names]
    broken = {"name": "broken", "inputSchema": {"type": "object", "required": "path"}}
    tools = [{"name": t["name"], "verdict": "valid", "definition": t} for t in [*served, broken]]
    listing = {"format": 1, "verdict": "pass", "servers": [{"name": names[0], "tools": tools}]}
    Path("listing.json").write_text(json.dumps(listing))
    offered = [{"name": name, "parameters": schema} for name in names]
    fields = {
        "agent_config": {"model": "m", "tools": offered, **config},
        "usage": {"input_tokens": 1000, "output_tokens": 500},
        "answer": "A private answer.",
    }
    cases = [case(str(n), required_calls=[names[n // 3]]) for n in range(4)]
    traces = write_jsonl("m.jsonl", [trace(str(n), names[0], **fields) for n in range(4)])
    suite = write_suite(*cases, prices={"m": {"input": 1, "output": 4}})
    return ["listing.json", traces, f"--suite={suite}"]
