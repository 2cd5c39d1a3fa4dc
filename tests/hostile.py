"""Text that would act as markup, a formula or a terminal code, in every place a report shows."""

from tests.builders import call, case, trace, write_jsonl, write_suite

HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src=x onerror="window.ran = 1">',
    '<a href="/link">a</a> <!-- <b>%{x}',
    "![x](x.png) [y](https://x.test) | `a` **b** $c$ ~~d~~ \\ &amp;",
    "=SUM(1,1)",
    "@team #12 me@x.test",
    "\x1b[31mred\x07\x00\r\n\u202e\uffff ]]> \n# next",
    "__proto__",
    "{{ 7 * 7 }}",
]


def hostile_files():
    """The arguments of a report on them. Every case regresses."""
    cases = [
        case(text, category=text, required_calls=[call(text, **{text: text})]) for text in HOSTILE
    ]
    before = [trace(text, call(text, **{text: text})) for text in HOSTILE]
    after = [
        trace(
            text,
            {**call(text, **{text: f"{text}!"}), "result": text},
            {"name": f"{text}2", "error": text},
            answer=text,
            agent_config={"model": HOSTILE[1], "system_prompt": "\n".join(HOSTILE), HOSTILE[0]: 1},
        )
        for text in HOSTILE
    ]
    after += [run | {"trial": 1, "status": "agent_error", "error": run["answer"]} for run in after]
    for run in before:
        run["agent_config"] = {"model": "m", "system_prompt": "Be kind."}
    return [
        write_jsonl("run.jsonl", after),
        f"--baseline={write_jsonl('baseline.jsonl', before)}",
        f"--suite={write_suite(*cases, name=HOSTILE[0])}",
    ]
