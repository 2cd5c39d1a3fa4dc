"""A value too large for a trace file affects its own run alone, and passes no check unread."""

from pathlib import Path

import pytest

from evaluation import capture_suite, read_traces, score_traces
from tests.builders import call, case, read_jsonl, suite_of, write_suite

AGENT = """
def agent(prompt):
    result = "x" * (70_000_000 if prompt == "ask big" else 1000)
    return {"answer": "ok", "tool_calls": [{"name": "look", "result": result}]}
"""
LIMIT = 1 << 18
HUGE = "word " * LIMIT + "secret"
MAIL = call("mail", to="ann", body=HUGE)


def test_a_result_of_70_mb_leaves_a_file_that_report_and_resume_read(folder, evallab):
    write_suite(*(case(key, required_calls=["look"]) for key in ("big", "small")))
    Path("mine.py").write_text(AGENT)
    Path("evallab.toml").write_text('suite = "suite.json"\nagent = "mine:agent"\n')
    assert "was shortened in big." in evallab("capture").stderr
    big, small = (run["tool_calls"][0]["result"] for run in read_jsonl("results/latest.jsonl"))
    assert ("x… [shortened from 70,000,002 bytes" in big, small) == (True, "x" * 1000)
    assert evallab("report").stdout.startswith("UNGATED  2 passed, of 2")
    assert "none was due; kept 2" in evallab("capture", "--resume").stdout


@pytest.fixture
def score(folder, monkeypatch):
    """Captures a reply under a small limit, and scores it."""
    monkeypatch.setattr("evaluation.runner.shortening.MAX_LINE_BYTES", LIMIT)

    def run(reply, contract, scorers=(), **options):
        def agent(prompt):
            return {"answer": "ok", "tool_calls": [], **reply}

        agent.agent_config = {"tools": [{"name": "look", "parameters": {"type": "object"}}]}
        agent.agent_config["tools"].append({"name": "mail"})
        suite = suite_of(case(**contract))
        capture_suite(suite, agent, "runs.jsonl", **options)
        assert Path("runs.jsonl").stat().st_size <= LIMIT
        return score_traces(suite, read_traces("runs.jsonl"), scorers=scorers).runs[0]

    return run


@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize(
    ("reply", "contract", "metric"),
    [
        ({"answer": HUGE}, {"answer": {"excludes": ["secret"]}}, "answer"),
        ({"answer": HUGE}, {"checks": {"blocklist": ["secret"]}}, "blocklist"),
        ({"end_state": {"log": HUGE}}, {"end_state": {"log": {"$absent": True}}}, "end_state"),
        ({"tool_calls": [call("look", q=HUGE)]}, {}, "call_validity"),
        ({"tool_calls": [call("look") | {"result": HUGE}]}, {"checks": {"leaks": True}}, "leaks"),
        (
            {"tool_calls": [MAIL]},
            {"forbidden_calls": [call("mail", body={"$contains": "secret"})]},
            "forbidden_calls",
        ),
        (
            {"tool_calls": [MAIL]},
            {"checks": {"blocklist": ["secret"], "outbound_tools": ["mail"]}},
            "blocklist",
        ),
    ],
)
def test_a_check_that_needed_the_lost_part_is_unmeasured(score, reply, contract, metric, redact):
    run = score(reply, contract, redact=redact)
    assert metric in run.unmeasured
    assert "had to be shortened" in run.reasons[metric]


def test_other_checks_are_scored_as_ever(score):
    contract = {"required_calls": ["look"], "answer": {"contains": ["ok"]}, "max_repeats": 1}
    reply = {"tool_calls": [call("look") | {"result": HUGE}], "end_state": [HUGE]}
    assert score(reply, contract).passed
    other = call("mail", to="ann", body=f"{HUGE}!")
    assert score({"tool_calls": [MAIL, other]}, {"max_repeats": 1}).scores["retry_loops"] == 1
    assert score({"tool_calls": [MAIL, MAIL]}, {"max_repeats": 1}).scores["retry_loops"] == 0.5


def test_a_scorer_of_ones_own_may_have_read_anything(score):
    def mine(case, trace):
        return 1

    assert score({"end_state": HUGE}, {}, [mine]).unmeasured == ("mine",)


def test_more_calls_than_fit_count_as_unseen(score):
    run = score({"tool_calls": ["look"] * 10_000}, {"forbidden_calls": ["mail"]})
    assert (run.calls, run.unmeasured) == (None, ("forbidden_calls",))
