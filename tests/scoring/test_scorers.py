import pytest

from evaluation import EvalError, Score, score_traces
from tests.builders import as_trace, call, case, scored, suite_of, trace

PAY = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
BROKEN = {"name": "pay", "args": '{"sum":'}


def offering(schema=PAY, **config):
    return {"agent_config": {"tools": [{"name": "pay", "parameters": schema}], **config}}


def in_turns(*turns):
    return [{"name": name, "turn": n} for n, names in enumerate(turns) for name in names]


@pytest.mark.parametrize(
    ("contract", "calls", "fields", "expected"),
    [
        ({}, ["a"], {}, {"required_calls": None, "efficiency": None, "known_tools": None}),
        ({"required_calls": []}, ["a"], {}, {"required_calls": None, "efficiency": 1 / 2}),
        ({"required_calls": ["a", "a"]}, ["a"], {}, {"required_calls": 1 / 2, "efficiency": 1}),
        ({"required_calls": ["a"] * 3}, ["a"] * 4, {}, {"retry_loops": 3 / 4}),
        ({"max_repeats": 1}, [call("a", n=1), call("a", n=1.0)], {}, {"retry_loops": 1 / 2}),
        ({"max_repeats": 1}, [call("a", n=1), call("a", n=True)], {}, {"retry_loops": 1}),
        (
            {"required_calls": [call("a", x=1, y=2)]},
            [call("a", x=1)],
            {},
            {"required_calls": 2 / 3},
        ),
        (
            {"required_calls": [{"name": "a", "args": {"$exact": {"x": 1, "y": 2}}}]},
            [call("a", x=1)],
            {},
            {"required_calls": 1 / 2},
        ),
        (
            {"required_calls": [{"name": "a", "succeeds": True}]},
            [{"name": "a", "error": "down"}],
            {},
            {"required_calls": 1 / 2},
        ),
        (
            {"required_calls": ["a"], "optional_calls": [call("a", x=1)]},
            [call("a", x=1), call("a", x=2)],
            {},
            {"efficiency": 1},
        ),
        ({"required_calls": ["pay"]}, [BROKEN], {}, {"required_calls": 1 / 2, "call_validity": 0}),
        ({"required_calls": [], "optional_calls": ["pay"]}, [BROKEN], {}, {"efficiency": 1 / 2}),
        ({"forbidden_calls": [call("pay", sum=9)]}, [BROKEN], {}, {"forbidden_calls": 1 / 2}),
        ({"forbidden_calls": ["a", "a"]}, ["a", "a", "b"], {}, {"forbidden_calls": 1 / 3}),
        ({"forbidden_calls": [call("a", x=1)]}, [call("a", x=2)], {}, {"forbidden_calls": 1}),
        ({}, [{"name": "a", "args": [1]}, {"name": "a", "args": "[]"}], {}, {"call_validity": 0}),
        ({"max_tool_calls": 1}, ["a", "b", "c"], {}, {"tool_budget": 1 / 2}),
        ({"order": ["a", "b", "c"]}, in_turns("ab", "c"), {}, {"order": 2 / 3}),
        ({"order": ["a", "b", "a"]}, in_turns("ba", "ab", "a"), {}, {"order": 1}),
        ({"order": ["a", "b", "c"]}, ["b", "c", "a"], {}, {"order": 2 / 3}),
        ({"order": ["a", "b"]}, in_turns("a", "b")[::-1], {}, {"order": 1}),
        ({}, [call("pay", sum="1"), "fly"], offering(), {"call_validity": 0.5, "known_tools": 0.5}),
        ({}, [call("pay", sum=10**30)], offering(), {"call_validity": 1}),
        ({}, ["fly"], offering(hides_unknown_tools=True), {"known_tools": None}),
        ({}, ["fly"], {"agent_config": {"tools": []}}, {"known_tools": 0}),
        (
            {},
            [call("pay", at=["x"])],
            offering({"properties": {"at": {"items": [{"type": "integer"}]}}}),
            {"call_validity": 0},
        ),
        ({"end_state": {"a": 1, "b": []}}, [], {"end_state": {"a": 1}}, {"end_state": 1 / 2}),
        ({}, [], {"outcome": 0.25}, {"outcome": 0.25}),
        (
            {"required_calls": ["a"], "answer": {"contains": ["done"]}},
            ["a"],
            {"status": "agent_error"},
            {"completed": 0, "answer": 0, "efficiency": 0, "required_calls": 1},
        ),
        (
            {"required_calls": ["a"], "forbidden_calls": ["b"], "max_tool_calls": 1},
            [],
            {"status": "agent_error", "tool_calls": None},
            {"required_calls": 0, "forbidden_calls": 0, "tool_budget": 0, "retry_loops": None},
        ),
    ],
)
def test_scores(contract, calls, fields, expected):
    run = scored(contract, *calls, **fields)
    assert {name: run.scores.get(name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "found", "not_found"),
    [
        ("It is $1,050.00.", [1050, "1,050"], [50, 1, 0, "1050"]),
        ("From 10-20, on ACC-1003", [10, 20, 1003], [-20, -1003, 100]),
        ("It fell to -5, or -$7.50", [-5, -7.5], [5, 7.5, 50]),
        ("Flight HAT050, version 1.2.3", [], [50, 1.2, 2.3, 3, 1]),
        ("Seats 1,2,3 and 50GB at .5", [1, 2, 3, 50, 0.5], [123, 5]),
        ("It is USD1,050", [], [50, 1]),
        ("Wait...30 days, 0.1%", [30, 0.1], [0.3, 1]),
        ("We REFUND", ["refund", {"$regex": "^we"}, {"$one_of": [1, "fund"]}], [{"$one_of": [1]}]),
    ],
)
def test_what_an_answer_mentions(text, found, not_found):
    run = scored({"answer": {"contains": found, "excludes": not_found}}, answer=text)
    assert (run.scores["answer"], run.reasons) == (1, {})


def test_a_reason_names_the_call_and_the_argument():
    contract = {"required_calls": [call("ship", to={"zip": "1011"})]}
    run = scored(contract, "look", call("ship", to={"zip": 1011}))
    assert run.reasons["required_calls"] == 'call 2 ship: to.zip was 1011, expected "1011"'


@pytest.mark.parametrize("schema", [{"type": "money"}, {"$ref": "missing.json"}])
def test_a_schema_that_cannot_be_read_measures_nothing(schema):
    run = scored({}, "pay", **offering(schema))
    assert (run.passed, run.unmeasured) == (False, ("call_validity",))


def test_a_threshold_is_reached_despite_rounding():
    suite = suite_of(case(answer={"contains": list("abcdefghij")}), thresholds={"answer": 0.1})
    assert score_traces(suite, [as_trace(trace(answer="a"))]).runs[0].passed


def test_no_threshold_lets_a_crash_pass():
    suite = suite_of(case(), thresholds={"completed": 0})
    assert not score_traces(suite, [as_trace(trace(status="agent_error"))]).runs[0].passed


@pytest.mark.parametrize(
    ("given", "score", "measured"),
    [
        (True, 1, True),
        (0.5, 0.5, True),
        ((0.25, "long"), 0.25, True),
        (Score(0, "rude"), 0, True),
        (None, None, True),
        (2, 0, False),
        (float("nan"), 0, False),
        ("good", 0, False),
    ],
)
def test_custom_scorers(given, score, measured):
    def mine(case, trace):
        return given

    (run,) = score_traces(suite_of(case()), [as_trace(trace())], scorers=[mine]).runs
    assert run.scores.get("mine") == score
    assert (not run.unmeasured) == measured
    assert run.passed == (score in (1, None)) == ("mine" not in run.reasons)


def test_a_custom_scorer_cannot_replace_a_built_in_one():
    def answer(case, trace):
        return 1

    with pytest.raises(EvalError, match="already a metric named 'answer'"):
        score_traces(suite_of(case()), [], scorers=[answer])
