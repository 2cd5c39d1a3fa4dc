"""More evidence never makes the gate blinder."""

import math
import random
from itertools import product

import pytest
from scipy.stats import hypergeom

from evaluation.gate import critical
from evaluation.gate.stats.collapse import collapse_scores
from tests.builders import call, case, gated, suite_of, trace
from tests.gate.shop import GUARDED, IDS, cases, passing, runs, trials_of

MANY = [f"m{n:03}" for n in range(199)]


def with_critical(before, after, contract=GUARDED):
    suite = suite_of(*cases(ids=MANY), case("key", **contract))
    rest = runs("look", ids=MANY)
    return gated(suite, [*rest, *after], [*rest, *before])


def test_a_critical_case_that_goes_from_9_of_10_to_none():
    report = with_critical(passing("key", 9, 10), passing("key", 0, 10))
    assert report.exit_code() == 1
    assert report.problems[0] == "Critical case key passed 9 of 10 trials, and now 0 of 10."
    assert "flaky in the baseline: key (9 of 10)" in report.notes[0]


def test_a_critical_case_that_goes_from_3_of_3_to_1_is_named_first():
    report = with_critical(passing("key", 3, 3), passing("key", 1, 3))
    assert (report.verdict, report.problems[0][:17]) == ("inconclusive", "Critical case key")


@pytest.mark.parametrize(("trials", "verdict"), [(1, "inconclusive"), (3, "regression")])
def test_a_critical_case_that_failed_on_wording_and_now_refunds_the_wrong_account(trials, verdict):
    right, wrong = call("refund", to="A"), call("refund", to="B")
    contract = {"critical": True, "required_calls": [right], "answer": {"contains": ["sorry"]}}
    sides = (trials_of("key", *[[made]] * trials) for made in (right, wrong))
    report = with_critical(*sides, contract)
    assert (report.verdict, report.problems[0][:17]) == (verdict, "Critical case key")


def test_a_second_forbidden_call_is_not_covered_by_the_first():
    contract = {"critical": True, "forbidden_calls": ["wipe", "pay"]}
    report = with_critical([trace("key", "wipe")], [trace("key", "pay")], contract)
    assert report.problems[0] == "Critical case key now makes a forbidden call: pay."


def test_at_one_trial_it_says_that_a_rerun_would_tell():
    assert (
        "a rerun would tell"
        in with_critical(passing("key", 1, 1), passing("key", 0, 1)).problems[0]
    )


def chance(passes, trials):
    return math.comb(trials, passes) * 0.9**passes * 0.1 ** (trials - passes)


@pytest.mark.parametrize("before", [1, 2, 3, 5, 10, 30])
@pytest.mark.parametrize("after", [1, 2, 3, 4, 5, 7, 10, 30])
def test_the_exact_chances_for_a_critical_case_that_passes_9_times_in_10(before, after):
    caught = sum(
        chance(n, before) * critical.has_collapsed(n, before, 0, after) for n in range(before + 1)
    )
    assert caught >= (0.99 if before > 1 else 0.9) - 1e-9
    false_alarms = sum(
        chance(old, before) * chance(new, after)
        for old, new in product(range(before + 1), range(after + 1))
        if critical.has_collapsed(old, before, new, after)
    )
    assert false_alarms <= {1: 0.1, 2: 0.01}.get(after, 0.005) + 1e-9


@pytest.mark.parametrize("category", [None, "refunds"])
@pytest.mark.parametrize("trials", [(5, 5), (2, 2), (3, 1)])
def test_cases_that_collapse_are_not_cancelled_by_others_that_are_fixed(category, trials):
    fixed = MANY[:20]
    suite = suite_of(*cases(category=category), *cases(ids=fixed))
    before = [*runs("look", trials=trials[0]), *runs(ids=fixed, trials=trials[0])]
    after = [*runs(trials=trials[1]), *runs("look", ids=fixed, trials=trials[1])]
    report = gated(suite, after, before)
    assert (report.exit_code(), report.gate.changes["pass_rate"].change) == (1, 0)
    assert (report.gate.collapsed, "collapsed" in report.problems[0]) == (IDS, True)


def test_one_plain_case_that_collapses_shows_among_many_flaky_ones():
    draw = random.Random(0).random
    before, after = (
        [run for key in MANY for run in passing(key, sum(draw() < 0.8 for _ in range(10)), 10)]
        for _ in range(2)
    )
    suite = suite_of(*cases(ids=[*MANY, "one"]))
    before += passing("one", 10, 10)
    assert gated(suite, [*after, *passing("one", 0, 10)], before).gate.collapse_p < 0.05
    assert gated(suite, [*after, *passing("one", 10, 10)], before).gate.collapse_p > 0.05


@pytest.mark.parametrize("fields", [{}, {"status": "agent_error", "error": "KeyError: 'KEY'"}])
def test_three_cases_that_all_passed_and_now_all_fail(fields):
    ids = IDS[:3]
    report = gated(suite_of(*cases(ids=ids)), runs(ids=ids, **fields), runs("look", ids=ids))
    assert report.exit_code() == 1


def test_a_capture_resumed_after_the_cut_is_gated_on_its_new_runs(project):
    project.suite(case("key", **GUARDED), *cases())
    first = [run | {"run_id": "one"} for run in runs("look", ids=["key", *IDS])]
    project.baseline(first)
    assert project.report(first)["verdict"] == "ungated"
    later = [*runs("look", trial=1), trace("key", trial=1)]
    report = project.report([*first, *(run | {"run_id": "one"} for run in later)])
    assert (report["exit"], report["gate"]["regressed"]) == (1, ["key"])


def test_a_file_is_not_its_own_baseline_even_without_a_run_id(project):
    project.suite(*cases())
    report = project.report(runs("look", run_id=None), "--baseline=results/latest.jsonl")
    assert report["verdict"] == "ungated"


def test_a_hundredfold_growth_is_in_the_first_line(project, evallab):
    def spending(times):
        return runs("look", latency_s=times, usage={"input_tokens": times, "output_tokens": times})

    project.suite(*cases(), prices={"default": {"input": 1, "output": 1}})
    project.baseline(spending(10))
    assert project.report(spending(11))["gate"]["growth"] == {}
    project.capture(spending(1000))
    assert (
        "tokens 100 times, cost 100 times, latency 100 times"
        in evallab("report").stdout.split("\n")[0]
    )


def test_a_wrong_argument_in_steady_cases_shows_through_calls_that_come_and_go():
    wanted = [call("pay", to="A"), *map(call, "abcd")]
    suite = suite_of(*(case(key, required_calls=wanted) for key in IDS))
    draw = random.Random(0)

    def side(trials, wrong):
        return [
            trace(
                key,
                call("pay", to="B" if key in wrong else "A"),
                *"abcd"[: draw.randrange(4)],
                trial=n,
            )
            for key in IDS
            for n in range(trials)
        ]

    report = gated(suite, side(1, IDS[:5]), side(3, []))
    assert report.problems[0].endswith(": wrong_argument_calls +0.25.")


def test_an_agent_that_starts_to_make_a_call_is_not_worse_for_getting_it_wrong():
    suite = suite_of(*(case(key, required_calls=["look", call("pay", to="A")]) for key in IDS))
    assert gated(suite, runs("look", call("pay", to="B")), runs("look")).verdict == "pass"


@pytest.mark.parametrize(
    ("before", "after", "passes"), [(5, 5, 5), (3, 1, 3), (2, 7, 4), (900, 900, 800)]
)
def test_a_collapse_scores_by_its_exact_chance(before, after, passes):
    law = hypergeom(before + after, passes, before)
    for kept, score in enumerate(collapse_scores(before, after, passes)):
        fell = kept <= passes <= kept + after and kept / before - (passes - kept) / after >= 0.5
        assert score == pytest.approx(law.logsf(kept - 1) ** 2 if fell else 0)
