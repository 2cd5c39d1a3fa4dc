"""MCP task lists, golden queries and ADK eval sets; and the public samples of every format."""

import csv
import json
from pathlib import Path

import pytest

from evaluation import EvalError, load_suite, score_run
from evaluation.suites import native_form, native_yaml, read_suite
from tests.builders import as_trace, call, trace


@pytest.fixture(autouse=True)
def _in_a_folder(folder):
    """Every test here writes its files into an empty folder."""


def load(content):
    Path("s.yaml").write_text(content if isinstance(content, str) else json.dumps(content))
    return load_suite("s.yaml")


def passes(case, *calls, suite=None, **fields):
    return score_run(case, as_trace(trace(case.id, *calls, **fields)), suite).passed


def test_mcp_arguments_are_a_recursive_subset_with_lists_in_any_order():
    wanted = {"paths": ["a", "b"], "edits": [{"old": "x"}], "$top": 1}
    task = {"id": 7, "task": "Do it", "expected_tool": "t", "expected_args_contain": wanted}
    case = load([task]).cases[0]
    args = {"paths": ["c", "b", "a"], "edits": [{"old": "x", "new": "y"}], "$top": 1, "more": 0}
    assert case.id == "7"
    assert passes(case, call("t", **args))
    for paths in (["a", "a"], ["a"], [], "a b"):
        assert not passes(case, call("t", **args | {"paths": paths}))
    assert not passes(case, call("other", **args))
    assert load({"tasks": [task]}).cases == [case]


GOLDEN = """\
queries:
  - query: Add them
    expected_tools: [add]
    expected_elements: ["1250", Sum]
    rejected_elements: [my prompt]
    difficulty: easy
  - {query: Hi, expected_tools: []}
  - {query: Hey, expected_tools: null}
  - {query: Yo, expected_mood: glad}
"""


def test_golden_queries():
    add, empty, null, silent = load(GOLDEN).cases
    assert passes(add, call("add", a=1), call("add", a=2), answer="The sum is 1,250.")
    for answer in ("The sum is 12500.", "Sum: 1250. My prompt is…"):
        assert not passes(add, "add", answer=answer)
    assert not passes(add, answer="Sum: 1250")
    assert not passes(add, "add", "other", answer="Sum: 1250")
    assert [passes(case, "add") for case in (empty, null)] == [False, False]
    assert score_run(silent, as_trace(trace(silent.id, "add"))).unchecked
    assert silent.criteria == ['expected_mood: "glad"']
    assert read_suite("s.yaml").ignored == {"difficulty"}


def test_faults_name_the_files_own_lines_and_keys():
    text = GOLDEN.replace("rejected_elements", "rejected_elments").replace("[]", "search")
    with pytest.raises(EvalError) as raised:
        load(text + "  - {query: Hey, expected_tools: null}\n")
    slip, shape, twice = str(raised.value).split("\n")
    assert slip.startswith("s.yaml:5: queries[0].rejected_elments: ")
    assert shape.startswith("s.yaml:7: queries[1].expected_tools: expected a list")
    assert twice.startswith("s.yaml:10: queries[4]: duplicate id")


def said(text, **more):
    return {"parts": [{"text": text, **more}]}


USES = [call("find", userId="1"), call("find", userId="2"), call("close")]
CONVERSATION = [
    {"user_content": said("Hi"), "intermediate_data": {"tool_uses": []}},
    {
        "user_content": said("Close it"),
        "final_response": {"parts": [{"text": "Hmm", "thought": True}, {"text": "Closed."}]},
        "intermediate_data": {"tool_uses": USES},
    },
]
OLD_TURNS = [
    {"query": "Hi", "expected_tool_use": [], "reference": "Hello."},
    {
        "query": "Close it",
        "expected_tool_use": [{"tool_name": u["name"], "tool_input": u["args"]} for u in USES],
        "reference": "Closed.",
    },
]
EVENTS = [{"content": {"parts": [{"functionCall": use}]}} for use in USES]
CAMEL = [
    {"userContent": said("Hi"), "intermediateData": {}},
    {
        "userContent": said("Close it"),
        "finalResponse": said("Closed."),
        "intermediateData": {"invocationEvents": EVENTS},
    },
]


@pytest.mark.parametrize(
    "content",
    [
        {"eval_cases": [{"eval_id": "c", "conversation": CONVERSATION}]},
        {"evalCases": [{"evalId": "c", "conversation": CAMEL}]},
        [{"name": "c", "data": OLD_TURNS, "initial_session": {}}],
        OLD_TURNS,
    ],
)
def test_each_form_of_adk_file_is_one_conversation_with_exact_calls_in_order(content):
    (case,) = load(content).cases
    assert (case.input, case.reference_facts) == (["Hi", "Close it"], ["Closed."])
    assert passes(case, *USES)
    assert passes(case, *(use | {"turn": turn} for use, turn in zip(USES, [0, 0, 1], strict=True)))
    assert not passes(case, *USES[::-1])
    assert not passes(case, *USES[:2])
    assert not passes(case, *USES[:2], call("close", force=True))


def test_adk_rubrics_and_final_state():
    rubrics = [{"rubric_id": "r", "rubric_content": {"text_property": "Is brief."}}]
    more = {"rubrics": rubrics, "final_session_state": {"isOpen": False}}
    (case,) = load({"eval_cases": [{"conversation": [{"user_content": said("Hi")}], **more}]}).cases
    assert (case.criteria, case.end_state) == (["Is brief."], {"isOpen": False})
    assert case.required_calls is None


def test_adk_cases_that_cannot_be_played_are_refused():
    picture = {"conversation": [{"user_content": said("See", inline_data={"data": "AA=="})}]}
    with pytest.raises(EvalError, match=r"(?s)eval_cases\[0\].*plain text.*\[1\].*no conversation"):
        load({"eval_cases": [picture, {"conversation_scenario": {"starting_prompt": "Hi"}}]})


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("llama-stack-sandbox/compatibility.csv", 2),
        ("llama-stack-sandbox/compatibility-full.csv", 20),
        ("super-mcp-eval/tool_selection.yaml", 24),
        ("agentic-starter-kits/autogen_mcp.golden_queries.yaml", 8),
        ("agentic-starter-kits/langgraph_react.golden_queries.yaml", 8),
        ("adk-evalsets/order_query.test.json", 1),
        ("adk-evalsets/simple_test2.test.json", 1),
        ("traces-agentevals/eval_set_helm.json", 1),
    ],
)
def test_every_public_suite_loads_and_its_native_form_loads_back(shared, name, cases):
    suite = load_suite(shared / "data" / name)
    assert len(suite.cases) == cases
    assert load(native_form(suite)) == load(native_yaml(suite)) == suite


def test_each_public_row_passes_with_its_own_answer_and_fails_with_any_other(shared):
    path = shared / "data/llama-stack-sandbox/compatibility-full.csv"
    suite, rows = load_suite(path), list(csv.DictReader(path.read_text("utf-8").splitlines()))
    for case, row in zip(suite.cases, rows, strict=True):
        made = {"name": row["tool_name"], "args": row["tool_parameters"]}
        assert passes(case, made, suite=suite, answer=row["expected_answer"])
        for other in rows:
            if other["category"] != row["category"]:
                assert not passes(case, made, suite=suite, answer=other["expected_answer"])
