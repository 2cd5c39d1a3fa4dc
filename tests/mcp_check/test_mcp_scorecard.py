import json

import pytest

from tests.builders import read_jsonl, write_jsonl
from tests.pages import scorecard_files


def test_it_holds_fresh_verdicts_accuracy_and_cost_but_no_answer(evallab):
    result = evallab("mcp-scorecard", *scorecard_files("read", "write"))
    card = json.loads(result.stdout)
    assert (result.exit_code, card["format"], card["problems"]) == (0, 1, [])
    assert [(t["name"], t["verdict"], t["cases"]) for t in card["servers"][0]["tools"]] == [
        ("read", "valid", 3),
        ("write", "valid", 1),
        ("broken", "invalid", 0),
    ]
    (model,) = card["models"]
    assert model["accuracy"]["rate"] == 0.75
    assert model["accuracy"]["interval"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert {name: part["rate"] for name, part in model["by_tool"].items()} == {
        "read": 1,
        "write": 0,
    }
    assert model["cost_per_run"] == pytest.approx(0.003)
    assert card["notes"] == ["m.jsonl was not offered broken."]
    assert "private" not in result.stdout


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (["other"], "none of the listing's tools"),
        ([{"name": "read", "parameters": {"type": "object"}}], "another schema of read"),
    ],
)
def test_runs_on_other_tools_give_no_accuracy(evallab, tools, message):
    result = evallab("mcp-scorecard", *scorecard_files("read", "write", tools=tools))
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert json.loads(result.stdout)["models"][0]["accuracy"] is None


@pytest.mark.parametrize("form", ["json", "html"])
def test_an_unfinished_capture_gives_no_accuracy(evallab, form):
    args = scorecard_files("read", "write")
    write_jsonl("m.jsonl", read_jsonl("m.jsonl")[:3])
    result = evallab("mcp-scorecard", *args, f"--format={form}")
    assert (result.exit_code, "no run of 1 of 4 cases" in result.stdout) == (2, True)
    assert "3/3" not in result.stdout
    assert '"rate"' not in result.stdout
