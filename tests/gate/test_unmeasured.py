"""What was not measured is never green, and a check that cannot fire is said to be one."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from evaluation.judging.exhibit import exhibit_of
from evaluation.judging.records import sha256
from evaluation.traces import RERUN_OF_FAILURE
from tests.builders import as_trace, call, case, gated, suite_of, trace, write_jsonl
from tests.gate.shop import IDS, cases, runs

DEAD = runs(status="agent_error", error="KeyError: 'OPENAI_API_KEY'", tool_calls=None)
FOR_A_JUDGE = [case("facts", reference_facts=["30 days"]), case("prose", criteria=["Is kind"])]


def junit(evallab):
    root = ElementTree.fromstring(evallab("report", "--format=junit").stdout)
    return {t.get("name"): t[0].tag if len(t) else "passed" for t in root.iter("testcase")}


def test_a_run_in_which_everything_crashed(project, evallab):
    project.suite(*cases())
    report = project.report(DEAD)
    assert (report["exit"], "OPENAI_API_KEY" in report["problems"][0]) == (2, True)
    refusal = evallab("baseline")
    assert (refusal.exit_code, "OPENAI_API_KEY" in refusal.stderr) == (2, True)
    write_jsonl("baselines/baseline.jsonl", DEAD)
    assert project.report(DEAD)["exit"] == project.report(runs("look"))["exit"] == 2


def test_a_run_in_which_nearly_everything_crashed_is_no_pass(project):
    project.suite(*cases(), case("hello"))
    project.baseline([*DEAD, trace("hello")])
    report = project.report([*DEAD, trace("hello")])
    assert (report["verdict"], report["problems"][0][:17]) == ("inconclusive", "Most runs crashed")
    assert project.report([*runs("look"), trace("hello")], "--only=c00")["verdict"] == "pass"


def test_a_suite_that_only_a_judge_can_check(project, evallab):
    project.suite(*FOR_A_JUDGE)
    project.baseline([trace("facts"), trace("prose")])
    report = project.report([trace("facts"), trace("prose")])
    assert (report["exit"], report["summary"]) == (2, None)
    assert "evallab judge" in report["problems"][0]
    labels = {"faithful": True, "meets_criteria": True}
    rows = [
        {"case_id": c["id"], "labels": labels, "answer_sha256": sha256("Done.")}
        for c in FOR_A_JUDGE
    ]
    write_jsonl("j.jsonl", rows)
    assert project.report(None, "--judgements=j.jsonl")["verdict"] == "ungated"
    judged = project.report(None, "--judgements=j.jsonl", "--baseline-judgements=j.jsonl")
    assert (judged["verdict"], judged["summary"]["passed"]) == ("pass", 2)


def test_in_a_mixed_suite_such_cases_are_left_out_and_the_others_decide(project, evallab):
    project.suite(*FOR_A_JUDGE, case("bare"), case("look", required_calls=["look"]))
    mixed = [trace(key) for key in ("facts", "prose", "bare", "look")]
    project.baseline(mixed)
    report = project.report(mixed)
    summary = report["summary"]
    assert (report["verdict"], summary["pass_rate"], summary["cases"]) == ("pass", 0.5, 2)
    assert summary["unchecked"] == ["facts", "prose"]
    assert report["headline"].startswith("1 passed, 1 failed, 2 unchecked, of 4 runs")
    assert (junit(evallab)["facts"], junit(evallab)["bare"]) == ("skipped", "passed")
    assert evallab("report", "--format=html").exit_code == 0


def test_a_crash_in_such_a_case_needs_no_judge():
    suite = suite_of(case("facts", reference_facts=["x"], critical=True), case("bare"))
    after = [trace("facts", status="agent_error"), trace("bare")]
    report = gated(suite, after, [trace("facts"), trace("bare")])
    assert (report.verdict, report.summary.pass_rate) == ("regression", 0.5)


def test_a_renamed_case_and_tool_keep_the_baselines_judgements(project):
    def judge(name, key, tool, verdict):
        shown = exhibit_of(suite_of(case("old")).cases[0], as_trace(trace(key, tool)))
        row = {"case_id": key, "labels": {"faithful": verdict}, "shown_sha256": shown.sha256}
        return (
            f"--{name}={write_jsonl(f'{name}.jsonl', [row | {'answer_sha256': sha256('Done.')}])}"
        )

    project.suite(case("old"))
    project.baseline([trace("old", "look")])
    project.suite(case("new", input="ask old", renamed_from="old"), renamed_tools={"look": "find"})
    flags = (
        judge("judgements", "new", "find", False),
        judge("baseline-judgements", "old", "look", True),
    )
    assert (
        project.report([trace("new", "find")], *flags)["gate"]["changes"]["faithful"]["change"]
        == -1
    )


def test_the_default_baseline_is_used_without_a_setting(project):
    project.suite(*cases())
    project.baseline(runs("look"))
    assert "baseline" not in Path("evallab.toml").read_text()
    assert (project.report(runs())["exit"], project.report(None, "--no-baseline")["exit"]) == (1, 0)


def test_runs_that_were_chosen_for_failing_are_never_gated(project, evallab):
    project.suite(*cases())
    report = project.report(runs("look", metadata={RERUN_OF_FAILURE: True}))
    assert (report["exit"], "diagnosis only" in report["problems"][0]) == (2, True)
    assert evallab("baseline").exit_code == 2


def test_junit_shows_no_pass_of_stale_traces(project, evallab):
    project.suite(*cases())
    project.capture(runs("look"))
    Path("evallab.toml").write_text('suite = "suite.json"\nwatch = ["suite.json"]\n')
    assert set(junit(evallab).values()) == {"error"}


def test_junit_skips_what_is_waived_and_fails_what_only_an_edit_lets_pass(project, evallab):
    project.suite(*cases(ids=IDS[:2]), case("key", critical=True, forbidden_calls=["wipe"]))
    project.baseline([*runs("look", ids=IDS[:2]), trace("key")])
    project.suite(*cases(ids=IDS[:1]), *cases(ids=IDS[1:2], quarantined="flaky"), case("key"))
    project.capture([*runs(ids=IDS[:2]), trace("key", "wipe")])
    project.accept("--only=c00")
    assert junit(evallab) == {
        "[gate]": "failure",
        "c00": "skipped",
        "c01": "skipped",
        "key": "failure",
    }


TOOLS = [{"name": "cancel_order", "parameters": {"properties": {"order_id": {}}}}, {"name": "x"}]


@pytest.mark.parametrize(
    ("contract", "named"),
    [
        (
            {"forbidden_calls": ["cancel_ordr"]},
            "cancel_ordr, which is not a tool of the agent. The nearest is cancel_order.",
        ),
        ({"checks": {"outbound_tools": ["cancel"]}}, "The nearest is cancel_order."),
        (
            {"forbidden_calls": [call("cancel_order", order=1)]},
            "does not take. The nearest is order_id.",
        ),
        ({"forbidden_calls": [call("cancel_order", order_id=1), call("x", y=1)]}, None),
    ],
)
def test_a_ban_that_cannot_fire_is_named(contract, named):
    notes = gated(suite_of(case(**contract)), [trace(agent_config={"tools": TOOLS})]).notes
    assert [note.endswith(named) for note in notes] == ([True] if named else [])


def verdicts(name, faithful):
    row = {"case_id": "j", "labels": {"faithful": faithful, "tone_ok": True}}
    return f"--{name}={write_jsonl(f'{name}.jsonl', [row | {'answer_sha256': sha256('Done.')}])}"


def test_verdicts_on_one_side_decide_such_a_case_but_compare_nothing(project):
    project.suite(case("j", reference_facts=["x"]))
    project.baseline([trace("j")])
    report = project.report([trace("j")], verdicts("judgements", False))
    assert (report["verdict"], report["summary"]["pass_rate"]) == ("ungated", 0)


def test_an_edit_to_a_judges_label_is_seen(project):
    judged = case("j", critical=True, reference_facts=["x"])
    project.suite(judged)
    project.baseline([trace("j")])
    flags = verdicts("judgements", False), verdicts("baseline-judgements", True)
    project.suite(judged, thresholds={"faithful": 0})
    report = project.report([trace("j")], *flags)
    assert (report["exit"], report["edits"]["loosened"]) == (1, ["j"])
    project.suite(judged, rubric={"faithful": None})
    assert project.report(None, *flags)["edits"] == {"rule": ['rubric.faithful: not set → "off"']}


def test_a_scorer_that_stops_applying_is_named(project):
    Path("mine.py").write_text("def tidy(case, trace): return True if trace.tool_calls else None")
    project.suite(case())
    project.baseline([trace("c", "look")])
    notes = project.report([trace()], "--scorer=mine:tidy")["notes"]
    assert "tidy applied in the baseline, and no longer does to c." in notes


@pytest.mark.parametrize("mark", [{"tags": ["brief"]}, {"category": "brief"}])
def test_taking_off_the_mark_that_a_scorer_applies_by_hides_no_failure(project, mark):
    Path("short.py").write_text(
        "def short(case, trace):\n"
        "    return len(trace.answer) < 9 if 'brief' in (*case.tags, case.category) else None\n"
    )
    settings = Path("evallab.toml")
    settings.write_text('scorers = ["short:short"]\n' + settings.read_text())
    project.suite(case(critical=True, **mark))
    project.baseline([trace()])
    project.suite(case(critical=True))
    assert project.report([trace(answer="Fine.")])["exit"] == 0
    report = project.report([trace(answer="Far too many words.")])
    assert report["exit"] == 1
    assert "passes only because its contract was loosened" in report["problems"][0]


def test_cases_that_were_not_run_again_are_named(project):
    project.suite(*cases(ids=IDS[:2]))
    kept, _ = old = runs("look", ids=IDS[:2], run_id="one")
    project.baseline(old)
    notes = project.report([kept, trace(IDS[1], "look")])["notes"]
    assert "Not run again since the baseline (1): c00." in notes


def test_a_baseline_is_not_cut_into_a_glob(project, evallab):
    project.suite(case())
    project.baseline([trace()])
    assert evallab("baseline", "--out=baselines/*.jsonl").exit_code == 2
