import json
import random

import pytest

from evaluation.judging.records import sha256
from evaluation.judging.sampling import drawing_order
from tests.builders import case, trace, write_jsonl, write_suite

IDS = [f"c{n:02}" for n in range(60)]
MIXED = [n % 3 > 0 for n in range(60)]
DRAWN = [key for key, _ in drawing_order([(key, 0) for key in IDS], 5)]
JUDGE = {"kind": "model", "name": "j", "digest": "d1", "prompt_version": "1"}
GATED = ("--baseline", "old.jsonl", "--baseline-judgements", "old-j.jsonl")


def rows(verdicts, ids=IDS, **fields):
    by_id = dict(zip(IDS, verdicts, strict=True))
    shared = {"answer_sha256": sha256("Done."), **fields}
    return [{"case_id": key, "labels": {"faithful": by_id[key]}, **shared} for key in ids]


def judged(verdicts, **rater):
    return rows(verdicts, rater=JUDGE | rater)


@pytest.fixture
def report(evallab):
    def run(judgements, *args, old=None, labels=None, traces=None, form="json", **top):
        write_suite(*map(case, IDS), **top)
        write_jsonl("new.jsonl", traces or map(trace, IDS))
        write_jsonl("old.jsonl", map(trace, IDS))
        if judgements is not None:
            args += ("--judgements", write_jsonl("j.jsonl", judgements))
        if old is not None:
            write_jsonl("old-j.jsonl", old)
            args += GATED
        if labels is not None:
            args += ("--labels", write_jsonl("labels.jsonl", labels))
        result = evallab("report", "new.jsonl", "--suite", "suite.json", "--format", form, *args)
        return json.loads(result.stdout) if form == "json" else result.stdout

    return run


def test_judged_rates_are_their_own_group_and_marked_uncalibrated(report):
    found = report(judged(MIXED))
    assert found["summary"]["metrics"]["faithful"] == {"mean": 2 / 3, "n": 60, "kind": "judge"}
    assert (found["verdict"], found["summary"]["passed"]) == ("ungated", 40)
    assert found["judged"]["faithful"]["reading"] == "uncalibrated"
    assert "faithful (uncalibrated)" in report(judged(MIXED), form="text")
    assert "**uncalibrated**" in report(judged(MIXED), form="markdown")
    assert "faithful" not in report(None)["summary"]["metrics"]


def test_a_fall_is_a_regression_only_against_the_same_judge(report):
    perfect = [True] * 60
    assert report(judged(MIXED), old=judged(perfect))["verdict"] == "regression"
    assert report(judged(MIXED), old=judged(MIXED))["verdict"] == "pass"
    one_sided = report(judged(MIXED), "--baseline", "old.jsonl")
    assert (one_sided["verdict"], one_sided["summary"]["passed"]) == ("pass", 60)
    assert "not gated" in str(one_sided["notes"])


@pytest.mark.parametrize(
    ("other", "why"),
    [({"name": "k"}, "judges"), ({"digest": "d2"}, "builds"), ({"prompt_version": "0"}, "prompts")],
)
def test_different_judges_are_not_compared(report, other, why):
    found = report(judged(MIXED), old=judged([True] * 60, **other))
    assert (found["verdict"], found["gate"]["changes"]) == ("unusable", {})
    assert found["gate"]["regressed"] == []
    assert f"different {why}" in str(found["problems"])


def test_a_judge_that_ran_out_of_quota_does_not_blame_the_agent(report):
    partial = judged([True] + [None] * 59)
    partial[1]["error"] = "HTTP 429"
    found = report(partial[:30], old=judged([True] * 60))
    assert (found["verdict"], found["gate"]["regressed"]) == ("unusable", [])
    assert "1 of 60 graded" in found["problems"][0]
    assert "HTTP 429" in found["problems"][0]
    assert found["headline"].startswith("1 passed, 59 not measured")
    assert "Failing" not in report(partial, form="text")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"answer_sha256": "other"}, "another answer"),
        ({"shown_sha256": "other"}, "tool results have changed"),
        ({"rater": JUDGE | {"rubric_sha256": "other"}}, "rubric has changed"),
        ({"rater": JUDGE | {"name": "k"}}, "mixes judges"),
        ({"error": "timed out"}, "timed out"),
        ({"labels": {"faithful": None}}, "no verdict"),
        ({"labels": {"faithful": 4}}, "no verdict"),
        ({"case_id": "c01", "labels": {"faithful": False}}, "58 of 60 graded"),
    ],
)
@pytest.mark.parametrize("side", ["run", "baseline"])
def test_one_bad_row_on_either_side_makes_the_run_unusable(report, change, why, side):
    good, bad = judged([True] * 60), judged([True] * 60)
    bad[0] |= change
    found = report(bad, old=good) if side == "run" else report(good, old=bad)
    assert found["verdict"] == "unusable"
    assert why in str(found["problems"])


def test_a_label_cannot_leave_the_gate_by_going_missing(report):
    old = judged(MIXED)
    for row in old:
        row["labels"]["tone_ok"] = True
    assert report(judged(MIXED), old=old)["verdict"] == "unusable"
    assert report(judged(MIXED), old=old, rubric={"tone_ok": None})["verdict"] == "pass"
    assert report(judged(MIXED), rubric={"cites": "Cited?"})["verdict"] == "unusable"
    assert report([])["verdict"] == "unusable"


def test_a_crashed_run_stays_in_the_denominator(report):
    traces = [trace(key, status="ok" if n else "agent_error") for n, key in enumerate(IDS)]
    labels = rows([True] * 60, IDS[1:])
    found = report(judged([True] * 60)[1:], traces=traces, labels=labels)["judged"]["faithful"]
    assert [found["rate"], found["corrected"]] == pytest.approx([59 / 60, 59 / 60])


def test_a_floor_on_a_label_gates_it(report):
    gate = {"floors": {"faithful": 0.9}}
    assert report(judged(MIXED), gate=gate)["verdict"] == "regression"
    assert "needs --judgements" in report(None, gate=gate)["problems"][0]
    assert report(judged([True] * 60), gate=gate, labels=rows(MIXED))["verdict"] == "unusable"


def test_labels_correct_a_lenient_judge(report):
    lenient = [truth or n % 2 == 0 for n, truth in enumerate(MIXED)]
    found = report(judged(lenient), labels=rows(MIXED, DRAWN[:40], seed=5))
    rate = found["judged"]["faithful"]
    low, high = rate["corrected_ci"]
    assert low < 2 / 3 < high < rate["rate"] == 5 / 6
    assert "uncalibrated" not in json.dumps(found)
    assert "Left out of the pass rate: faithful." in found["notes"]


def test_gating_needs_a_judge_that_passes_calibration(report):
    good = report(judged(MIXED), old=judged(MIXED), labels=rows(MIXED, DRAWN[:30], seed=5))
    assert (good["verdict"], good["judged"]["faithful"]["reading"]) == ("pass", "trustworthy")
    for truth in (MIXED, [True] * 60):
        bad = report(judged([True] * 60), old=judged([True] * 60), labels=rows(truth))
        assert bad["verdict"] == "unusable"
        assert "faithful is gated, but its judge fails calibration" in bad["problems"][0]


@pytest.mark.parametrize(
    ("labels", "why"),
    [
        (rows(MIXED, DRAWN[:20], answer_sha256="other"), "about other answers"),
        (rows(MIXED, DRAWN[:20], trial=1), "match no answer"),
        (rows(MIXED, IDS[::3]), "no random draw"),
        (rows(MIXED, IDS[::3], seed=5), "no random draw"),
        (rows([None] * 60), "holds no verdict"),
    ],
)
def test_labels_from_elsewhere_or_picked_by_verdict_are_refused(report, labels, why):
    found = report(judged(MIXED), labels=labels)
    assert (found["verdict"], found["judged"]) == ("unusable", {})
    assert why in found["problems"][0]


@pytest.mark.parametrize(
    ("labels", "corrected", "why"),
    [
        (rows(MIXED, DRAWN[:10] + DRAWN[12:30], seed=5), False, "passed over"),
        (rows(MIXED, IDS[:30]), False, "the file's first"),
        (rows(MIXED, DRAWN[:30], answer_sha256=None), False, "cannot be tied"),
        (rows(MIXED, random.Random(1).sample(IDS, 30)), True, "only if that was at random"),
    ],
)
def test_a_draw_that_cannot_be_verified_says_so(report, labels, corrected, why):
    found = report(judged(MIXED), labels=labels)
    assert (found["judged"]["faithful"]["corrected"] is not None) == corrected
    assert why in " ".join(found["notes"])


def test_only_keeps_the_draw_random(report):
    found = report(judged(MIXED), "--only", "c[0-2]*", labels=rows(MIXED, DRAWN[:30], seed=5))
    assert found["judged"]["faithful"]["corrected"] == pytest.approx(2 / 3)


def test_what_the_judge_writes_is_taken_until_the_facts_change(evallab, server):
    write_suite(case("a", criteria=["brief"]), case("b"))
    given = (write_jsonl("t.jsonl", [trace("a"), trace("b")]), "--suite", "suite.json")
    evallab("judge", *given, "--out", "j.jsonl")
    result = evallab("report", *given, "--judgements", "j.jsonl", "--format", "json")
    assert json.loads(result.stdout)["judged"]["meets_criteria"]["cases"] == 1
    write_suite(case("a", criteria=["brief"]), case("b", reference_facts=["New."]))
    assert evallab("report", *given, "--judgements", "j.jsonl").exit_code == 2
    assert "need --judgements" in evallab("report", *given, "--labels", "j.jsonl").stderr
