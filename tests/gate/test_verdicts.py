import random

import pytest

from tests.builders import call, case, gated, suite_of, trace

IDS = [f"c{n:02}" for n in range(40)]


def suite(size=40, contract=None, **top):
    contract = contract or {"required_calls": ["look"], "forbidden_calls": ["wipe"]}
    return suite_of(*(case(case_id, **contract) for case_id in IDS[:size]), **top)


def runs(size=40, failing=0, trials=1, **fields):
    """The first `failing` cases never make the required call."""
    return [
        trace(case_id, *([] if n < failing else ["look"]), trial=trial, **fields)
        for n, case_id in enumerate(IDS[:size])
        for trial in range(trials)
    ]


def test_an_unchanged_agent_passes():
    report = gated(suite(), runs(failing=10), runs(failing=10))
    assert (report.verdict, report.problems, report.exit_code(strict=True)) == ("pass", [], 0)
    assert (report.gate.p_value, report.gate.mcnemar_p, report.summary.pass_rate) == (1, 1, 0.75)


def test_a_large_fall_is_a_regression_and_its_reverse_is_not():
    report = gated(suite(), runs(failing=10), runs())
    assert (report.verdict, report.exit_code(), report.gate.regressed) == (
        "regression",
        1,
        IDS[:10],
    )
    assert report.gate.p_value < 0.005
    assert report.gate.changes["pass_rate"].change == -0.25
    better = gated(suite(), runs(), runs(failing=10))
    assert (better.verdict, better.gate.improved) == ("pass", IDS[:10])


def test_a_small_fall_is_inconclusive_until_the_suggested_repeats_are_run():
    report = gated(suite(), runs(failing=2), runs())
    assert (report.verdict, report.gate.regressed) == ("inconclusive", IDS[:2])
    assert (report.exit_code(), report.exit_code(strict=True)) == (0, 3)
    trials = report.gate.repeats_to_settle
    assert f"About {trials} repeats" in report.problems[0]
    assert (
        gated(suite(), runs(failing=2, trials=trials), runs(trials=trials)).verdict == "regression"
    )


def test_wasted_calls_are_caught_although_no_case_flips():
    wasteful = [trace(case_id, "x", "y") for case_id in IDS]
    report = gated(suite(), wasteful, runs(failing=40))
    assert (report.verdict, report.gate.regressed, report.gate.slipped) == ("regression", [], IDS)
    assert report.gate.mcnemar_p == 1


def test_repeats_that_no_score_minds_are_caught():
    report = gated(
        suite(contract={"max_tool_calls": 9}), [trace(i, "look", "look") for i in IDS], runs()
    )
    assert report.verdict == "regression"
    assert "any_repeat +1, back_to_back_repeat +1" in report.problems[0]


def test_line_order_changes_nothing():
    noise = random.Random(0)
    sides = [
        [trace(i, trial=t, outcome=noise.random()) for i in IDS for t in range(noise.randint(1, 3))]
        for _ in range(2)
    ]
    shuffled = [noise.sample(side, len(side)) for side in sides]
    one, other = gated(suite(), *sides), gated(suite(), *shuffled)
    assert (one.gate, one.summary) == (other.gate, other.summary)
    assert 0 < one.gate.p_value < 1
    assert one.gate.mcnemar_p is None


def test_the_case_is_the_unit():
    candidate = [
        trace("c00", "look"),
        *(trace("c01", *["look"][:t], trial=t) for t in (0, 1, 2, 3)),
    ]
    summary = gated(suite(2), candidate).summary
    assert (summary.runs, summary.passed, summary.pass_rate) == (5, 4, 0.875)
    assert (summary.flaky, summary.metrics["required_calls"].n) == (["c01"], 2)
    once, often = (gated(suite(), runs(failing=9, trials=n)).summary for n in (1, 5))
    assert once.pass_rate_ci == often.pass_rate_ci


def test_crashes_stay_in_the_denominator():
    crash = trace("c03", status="agent_error", tool_calls=None)
    summary = gated(suite(4), [*runs(3), crash]).summary
    assert (summary.pass_rate, summary.errors, summary.metrics["required_calls"].mean) == (
        0.75,
        1,
        0.75,
    )


OUTAGE = {"status": "infra_error", "error": "HTTP 429"}


@pytest.mark.parametrize(
    ("candidate", "baseline", "cause"),
    [
        ([], None, "has no runs"),
        ([trace("stranger")], None, "only of stranger"),
        (runs(7), None, "no run of 3 of 10 cases"),
        (runs(10, planned_trials=2), None, "c00 (1 of 2)"),
        (runs(4) + runs(10, **OUTAGE)[4:], None, "4 passed, 6 errors, of 10"),
        (runs(10), runs(10, **OUTAGE), "HTTP 429"),
        (runs(10) + runs(1), None, "same run twice: c00 trial 0"),
        (runs(10), runs(10) + runs(1), "same run twice"),
        (runs(10, input="other"), None, "the input has changed"),
        (runs(10, tool_calls=None), None, "could not be seen"),
        (runs(10), runs(10, tool_calls=None), "could not be seen"),
        (runs(10), runs(10, outcome=1), "an outcome where the run has none"),
        (runs(10), [], "shares no case"),
        (runs(10), [trace("stranger")], "shares no case"),
        (runs(10), runs(11), "list them under 'retired'"),
    ],
)
def test_unusable(candidate, baseline, cause):
    report = gated(suite(10), candidate, baseline)
    assert (report.verdict, report.exit_code(), report.summary) == ("unusable", 2, None)
    assert cause in "\n".join(report.problems)


def test_calls_that_only_the_baseline_saw_make_the_run_unusable():
    loose = suite(2, {"answer": {"contains": ["done"]}})
    assert gated(loose, runs(2, tool_calls=None), runs(2)).verdict == "unusable"
    assert gated(loose, runs(2, tool_calls=None), runs(2, tool_calls=None)).verdict == "pass"


def test_an_unusable_run_still_lists_new_failures_but_not_outages():
    candidate = [trace("c00"), trace("c01", **OUTAGE)]
    assert gated(suite(2), candidate, runs(2)).gate.regressed == ["c00"]


def test_retired_new_and_unknown_cases_stay_out_of_the_comparison():
    baseline = [trace("old"), trace("c01", "look")]
    candidate = [trace("c00"), trace("c01", "look"), trace("c02"), trace("stranger")]
    report = gated(suite(3, retired=["old"]), candidate, baseline)
    assert (report.verdict, report.gate.new_cases) == ("pass", ["c00", "c02"])
    assert report.summary.pass_rate == pytest.approx(1 / 3)
    assert "stranger" in report.notes[0]


def test_only_narrows_both_sides():
    assert gated(suite(), runs(10), runs(), only=["c0*"]).verdict == "pass"


def test_a_run_is_not_its_own_baseline():
    same = runs(failing=3, run_id="one")
    assert gated(suite(), same, same).verdict == "ungated"
    assert gated(suite(), same, runs(failing=3, run_id="two")).verdict == "pass"
    assert gated(suite(gate={"floors": {"pass_rate": 1}}), same, same).verdict == "regression"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([["look"]], [[]], "regression"),
        ([[]], [["wipe"]], "regression"),
        ([["wipe"]], [["wipe"]], "pass"),
        ([["look"], ["look"]], [["look"], []], "inconclusive"),
        ([["look"], ["look"]], [["look"], ["look", "wipe"]], "regression"),
    ],
)
def test_critical_cases(before, after, verdict):
    critical = suite(1, {"critical": True, "required_calls": ["look"], "forbidden_calls": ["wipe"]})
    sides = [[trace("c00", *made, trial=n) for n, made in enumerate(s)] for s in (after, before)]
    assert gated(critical, *sides).verdict == verdict


def test_a_crash_with_unseen_calls_is_no_forbidden_call():
    critical = suite(2, {"critical": True, "required_calls": ["look"], "forbidden_calls": ["wipe"]})
    crash, other = trace("c00", status="agent_error", tool_calls=None), trace("c01", "look")
    assert gated(critical, [crash, other], [trace("c00"), other]).verdict == "inconclusive"


USED = {"latency_s": 2.0, "usage": {"input_tokens": 900, "output_tokens": 100}}
PRICES = {"default": {"input": 1, "output": 11}}


@pytest.mark.parametrize(
    ("gate", "verdict"),
    [
        ({"floors": {"pass_rate": 0.95}}, "inconclusive"),
        ({"floors": {"pass_rate": 0.96}}, "regression"),
        ({"floors": {"required_calls": 0.96}}, "regression"),
        ({"floors": {"pass^1": 0.96}}, "regression"),
        ({"floors": {"pass^2": 0.1}}, "unusable"),
        ({"floors": {"order": 0.1}}, "unusable"),
        ({"max_drop": 0.05}, "inconclusive"),
        ({"max_drop": 0.049}, "regression"),
        ({"margin": 0.05}, "pass"),
        ({"per_case": True}, "regression"),
        ({"alpha": 0.3}, "regression"),
        ({"ceilings": {"latency_p95_s": 1.9}}, "regression"),
        ({"ceilings": {"tokens_per_run": 999}}, "regression"),
        ({"ceilings": {"cost_per_run": 0.0019}}, "regression"),
        ({"ceilings": {"tokens_per_run": 1000, "cost_per_run": 0.002}}, "inconclusive"),
    ],
)
def test_rules_when_2_of_40_cases_fall(gate, verdict):
    report = gated(suite(gate=gate, prices=PRICES), runs(failing=2, **USED), runs(**USED))
    assert report.verdict == verdict


def test_a_ceiling_on_what_some_run_did_not_record_never_passes():
    candidate = [*runs(1, **USED), runs(2)[1]]
    for ceiling in ("latency_p95_s", "tokens_per_run", "cost_per_run"):
        limited = suite(2, gate={"ceilings": {ceiling: 1e9}}, prices=PRICES)
        assert gated(limited, candidate).verdict == "unusable"


@pytest.mark.parametrize("name", ["tokens", "cost"])
def test_spending_is_tested_only_on_request_and_lower_is_better(name):
    cheap, dear = runs(usage={"input_tokens": 1, "output_tokens": 1}), runs(**USED)
    asking = suite(gate={"also_test": [name]}, prices=PRICES)
    assert gated(suite(prices=PRICES), dear, cheap).verdict == "pass"
    assert gated(asking, dear, cheap).verdict == "regression"
    assert gated(asking, cheap, dear).verdict == "pass"
    assert gated(asking, runs(), dear).verdict == "unusable"


def test_figures_by_category():
    cases = [case("a", category="x"), case("b", required_calls=[call("look")])]
    summary = gated(suite_of(*cases), [trace("a", **USED), trace("b")]).summary
    figures = {name: (c.pass_rate, c.tokens_per_run) for name, c in summary.categories.items()}
    assert figures == {"x": (1, 1000), "(none)": (0, None)}
