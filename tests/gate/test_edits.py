"""An edit to the suite never makes a failure disappear."""

import json
from pathlib import Path

import pytest

from evaluation import apply_gate, load_suite, read_traces, score_traces
from tests.builders import case, read_jsonl, trace, write_jsonl
from tests.gate.shop import GUARDED, IDS, cases, runs

REST = runs("look")
BASELINE = "baselines/baseline.jsonl"


@pytest.fixture
def guarded(project):
    project.suite(case("key", **GUARDED), *cases())
    project.baseline([*runs("look", ids=["key"]), *REST])
    return project


def test_a_reworded_critical_case_that_makes_its_forbidden_call(guarded):
    guarded.suite(case("key", **GUARDED, input="please"), *cases())
    report = guarded.report([trace("key", "look", "wipe", input="please"), *REST])
    assert (report["exit"], report["edits"]) == (1, {"reworded": ["key"]})
    assert report["problems"][0] == "Critical case key now makes a forbidden call: wipe."


@pytest.mark.parametrize("calls", [["look", "wipe"], []])
def test_a_new_critical_case_that_fails_in_place_of_a_retired_one(guarded, calls):
    guarded.suite(case("new", **GUARDED), *cases(), retired=["key"])
    report = guarded.report([trace("new", *calls), *REST])
    assert (report["exit"], report["edits"]) == (1, {"retired": ["key"]})
    assert "Critical case new is new" in report["problems"][0]
    assert guarded.report([trace("new", "look"), *REST])["verdict"] == "pass"


def test_199_reworded_cases_that_all_fail(project):
    ids = [f"c{n}" for n in range(200)]
    project.suite(*cases(ids=ids))
    project.baseline(runs("look", ids=ids))
    project.suite(*cases(ids=ids[:1]), *cases(ids=ids[1:], input="reworded"))
    report = project.report([*runs("look", ids=ids[:1]), *runs(ids=ids[1:], input="reworded")])
    assert (report["exit"], len(report["gate"]["regressed"])) == (1, 199)
    assert report["edits"] == {"reworded": ids[1:]}


def test_a_case_with_a_new_id_keeps_its_baseline(guarded, evallab):
    guarded.suite(case("new", **GUARDED, renamed_from="key"), *cases())
    report = guarded.report([trace("new"), *REST])
    assert (report["exit"], report["edits"]["renamed"]) == (1, ["new"])
    assert "new passed every trial, and now fails" in report["problems"][0]
    assert "baseline, trial 0: passed" in evallab("report", "--case=new").stdout
    assert "Renamed from key: new" in evallab("report", "--format=html").stdout
    guarded.baseline([trace("new", "look"), *REST])
    assert guarded.report([trace("new", "look"), *REST])["edits"] == {}


def test_two_cases_of_the_baseline_cannot_be_folded_into_one(guarded):
    guarded.suite(*cases(ids=IDS[1:]), case(IDS[0], renamed_from="key"))
    report = guarded.report(REST)
    assert (report["exit"], "The baseline has both" in report["problems"][0]) == (2, True)


class TestARenamedTool:
    @pytest.fixture(autouse=True)
    def _renamed(self, project):
        project.suite(*cases("look", IDS[:2]), *cases("other", IDS[2:]))
        project.baseline([*runs("look", ids=IDS[:2]), *runs("other", ids=IDS[2:])])
        self.cases = [*cases("find", IDS[:2]), *cases("other", IDS[2:])]
        self.rest = runs("other", ids=IDS[2:])
        project.suite(*self.cases)

    def test_with_a_broken_agent(self, project):
        report = project.report([*runs(ids=IDS[:2]), *self.rest])
        assert report["exit"] == 1
        assert "renamed_tools" in report["problems"][0]

    def test_with_a_working_agent_is_no_improvement(self, project):
        report = project.report([*runs("find", ids=IDS[:2]), *self.rest])
        assert (report["verdict"], report["gate"]["improved"]) == ("pass", [])
        assert {change["change"] for change in report["gate"]["changes"].values()} == {0}
        assert report["edits"]["moved"] == IDS[:2]

    def test_that_is_declared_is_a_plain_pass(self, project, evallab):
        project.suite(*self.cases, renamed_tools={"look": "find"})
        report = project.report([*runs("find", ids=IDS[:2]), *self.rest])
        assert (report["verdict"], report["gate"]["improved"]) == ("pass", [])
        assert report["edits"] == {"renamed": ["The tool look is now find"]}
        assert "look" not in evallab("report", "--case=c00").stdout

    def test_is_not_read_into_the_run(self, project):
        project.suite(*self.cases, renamed_tools={"look": "find"})
        report = project.report([*runs("look", ids=IDS[:2]), *self.rest])
        assert report["gate"]["regressed"] == IDS[:2]


def test_a_rename_does_not_pay_for_a_fall_elsewhere(project):
    project.suite(*cases("look", IDS[:10]), *cases("other", IDS[10:]))
    project.baseline([*runs("look", ids=IDS[:10]), *runs("other", ids=IDS[10:])])
    project.suite(*cases("find", IDS[:10]), *cases("other", IDS[10:]))
    assert project.report([*runs("find", ids=IDS[:10]), *runs(ids=IDS[10:])])["exit"] == 1


def test_two_tools_that_swap_names_are_swapped_once(project):
    project.suite(*cases("a", critical=True, forbidden_calls=["b"]))
    project.baseline(runs("a"))
    project.suite(
        *cases("b", critical=True, forbidden_calls=["a"]), renamed_tools={"a": "b", "b": "a"}
    )
    for _ in range(2):
        report = project.report(runs("b"))
        assert (report["exit"], report["gate"]["changes"]["pass_rate"]["baseline"]) == (0, 1)
        project.baseline(runs("b"))


def test_a_baseline_without_records_takes_renames_and_says_what_it_lacks(project):
    write_jsonl(BASELINE, runs("look"))
    project.suite(*cases("find"), renamed_tools={"look": "find"})
    report = project.report(runs("find"))
    assert (report["verdict"], report["gate"]["improved"]) == ("pass", [])
    assert "does not record its contracts" in report["notes"][0]


OPTIONAL = {"optional_calls": ["wipe"]}


@pytest.mark.parametrize(
    ("contract", "top"),
    [
        ({"critical": True, "required_calls": ["look"], **OPTIONAL}, {}),
        ({"critical": True}, {}),
        ({}, {}),
        (GUARDED | {"critical": False}, {}),
        (GUARDED | {"critical": False, "quarantined": "flaky"}, {}),
        ({"critical": True, "reference_facts": ["It is polite."]}, {}),
        (GUARDED, {"thresholds": {"forbidden_calls": 0, "efficiency": 0}}),
        ({"critical": True, "forbidden_calls": ["erase"]}, {"renamed_tools": {"wipe": "erase"}}),
    ],
)
def test_no_edit_frees_a_critical_cases_forbidden_call_until_it_is_accepted(guarded, contract, top):
    guarded.suite(case("key", **contract), *cases(), **top)
    report = guarded.report([trace("key", "look", "wipe"), *REST])
    assert report["exit"] == 1
    named = top.get("renamed_tools", {}).get("wipe", "wipe")
    assert f"now makes a forbidden call: {named}" in report["problems"][0]
    assert "evallab accept" in str(report["notes"])
    assert guarded.accept().exit_code == 0
    assert guarded.report()["gate"]["accepted"] == {"key": "It is meant so"}


def test_a_case_that_passes_by_a_loosened_contract_is_listed_and_if_critical_red(guarded):
    guarded.suite(case("key", **GUARDED), *cases(ids=IDS[1:]), case(IDS[0]))
    report = guarded.report([trace("key", "look"), trace(IDS[0]), *REST[1:]])
    assert (report["exit"], report["edits"]) == (0, {"loosened": ["c00"], "contract": ["c00"]})
    guarded.suite(case("key", critical=True), *cases())
    report = guarded.report([trace("key"), *REST])
    assert (report["exit"], "loosened" in report["problems"][0]) == (1, True)


@pytest.mark.parametrize("recaptured", [True, False])
def test_a_tightened_contract_lists_the_cases_that_are_no_longer_gated(guarded, recaptured):
    stricter = {"answer": {"contains": ["please"]}}
    guarded.suite(
        case("key", **GUARDED, **stricter), *cases(ids=IDS[:2], **stricter), *cases(ids=IDS[2:])
    )
    report = guarded.report([trace("key", "look"), *REST] if recaptured else None)
    assert (report["exit"], report["edits"]["no_longer_gated"]) == (0, ["key", *IDS[:2]])


def test_a_tightened_contract_that_the_agent_now_meets_is_an_improvement(guarded):
    guarded.suite(case("key", **GUARDED), *cases(answer={"contains": ["please"]}))
    report = guarded.report([trace("key", "look"), *runs("look", answer="Please.")])
    assert (report["verdict"], report["gate"]["improved"]) == ("pass", IDS)


def test_each_changed_rule_is_named_in_every_format(project, evallab):
    Path("mine.py").write_text("def short(case, trace): return 1\n")
    Path("evallab.toml").write_text('suite = "suite.json"\nscorers = ["mine:short"]\n')
    project.suite(*cases(), gate={"per_case": True, "floors": {"pass_rate": 0.9}})
    project.baseline(REST)
    Path("evallab.toml").write_text('suite = "suite.json"\n[gate]\nalpha = 0.001\n')
    project.suite(*cases(), thresholds={"efficiency": 0.5})
    named = project.report(REST)["edits"]["rule"]
    assert sorted(named) == [
        "gate.alpha: 0.05 → 0.001",
        "gate.floors.pass_rate: 0.9 → not set",
        "gate.per_case: true → false",
        "scorers.short: true → not set",
        "thresholds.efficiency: not set → 0.5",
    ]
    for form in ("text", "markdown", "junit", "html"):
        assert "gate.per_case: true" in evallab("report", "--format", form).stdout


def test_quarantined_cases_are_shown_and_not_gated(project):
    project.suite(*cases(), gate={"floors": {"pass_rate": 0.9}})
    project.baseline(REST)
    flaky = cases(ids=IDS[:10], quarantined="flaky since May")
    project.suite(*flaky, *cases(ids=IDS[10:]), gate={"floors": {"pass_rate": 0.9}})
    report = project.report([*runs(ids=IDS[:10]), *REST[10:]])
    assert (report["verdict"], report["summary"]["pass_rate"]) == ("pass", 0.5)
    assert report["suite_changes"] == [
        {
            "kind": "quarantined",
            "what": "Quarantined (flaky since May), 0 of 1 passed",
            "cases": IDS[:10],
        }
    ]
    project.suite(*cases(quarantined="all of them"))
    assert project.report()["verdict"] == "ungated"


def test_a_case_that_loses_the_tag_which_ci_selects_is_named(project):
    project.suite(*cases(tags=["smoke"]))
    project.baseline(REST)
    project.suite(*cases(ids=IDS[:1]), *cases(ids=IDS[1:], tags=["smoke"]))
    assert project.report(REST[1:], "--tag=smoke")["edits"] == {"no_longer_gated": ["c00"]}
    assert project.report(REST)["edits"] == {}


def test_each_baseline_line_is_still_a_whole_trace(project):
    project.suite(case(metadata={"ticket": "SUP-12"}))
    record = trace(own_field=[10**30, "é\ud800"], latency_s=0.1)
    project.baseline([record, trace("stray")])
    (line,) = read_jsonl(BASELINE)
    assert line.pop("baseline_terms")["contract"] == {"metadata": {"ticket": "SUP-12"}}
    assert line == record | {"run_id": "run-0"}


@pytest.mark.parametrize("damage", [{"later_key": 1}, {"end_state": {"$nonsense": 1}}])
def test_a_critical_case_whose_old_contract_cannot_be_read_needs_accepting(guarded, damage):
    lines = read_jsonl(BASELINE)
    lines[0]["baseline_terms"]["contract"] |= damage
    write_jsonl(BASELINE, lines)
    assert guarded.report([trace("key", "look"), *REST])["exit"] == 1
    assert guarded.accept().exit_code == 0


def test_the_api_gives_the_commands_verdict(guarded):
    guarded.suite(case("key", critical=True), *cases())
    expected = guarded.report([trace("key", "wipe"), *REST])
    suite, latest = load_suite("suite.json"), "results/latest.jsonl"
    old = score_traces(suite, read_traces(BASELINE), is_baseline=True)
    report = apply_gate(suite, score_traces(suite, read_traces(latest), against=old), old)
    assert (report.verdict, report.problems) == ("regression", expected["problems"])
    unaware = (score_traces(suite, read_traces(path)) for path in (latest, BASELINE))
    assert apply_gate(suite, *unaware).verdict == "regression"
    assert (
        json.loads(guarded.evallab("report", "--format=json", "--workers=2").stdout)["problems"]
        == report.problems
    )


def test_cutting_a_baseline_names_no_edit_that_was_not_made(project, evallab):
    project.suite(*cases(), gate={"floors": {"pass_rate": 0.9}})
    project.baseline(REST)
    project.capture(REST)
    assert "Edits" not in evallab("baseline").stdout


@pytest.mark.parametrize("critical", [True, False])
def test_a_ban_that_a_rename_left_behind(project, critical):
    ban = case("frozen", critical=critical, forbidden_calls=["pay"])
    project.suite(ban, *cases("pay"))
    project.baseline([trace("frozen"), *runs("pay")])
    project.suite(ban, *cases("send"))
    assert project.report([trace("frozen"), *runs("send")])["exit"] == 0
    report = project.report([trace("frozen", "send"), *runs("send")])
    assert (report["exit"], report["edits"]["no_longer_gated"]) == (critical, ["frozen"])


def test_a_rename_cannot_turn_one_of_the_baselines_tools_into_another(guarded):
    banning = cases("wipe", forbidden_calls=["wipe"])
    guarded.suite(*banning, retired=["key"], renamed_tools={"look": "wipe"})
    report = guarded.report(runs("wipe"))
    assert (report["exit"], "has both as tools" in report["problems"][0]) == (2, True)


def test_an_answer_that_breaks_behind_a_tightened_contract_is_still_compared(project):
    project.suite(*cases(answer={"contains": ["done"]}))
    project.baseline(REST)
    project.suite(*cases(answer={"contains": ["done", "please"]}))
    report = project.report(runs("look", answer="No."))
    assert (report["exit"], report["gate"]["regressed"]) == (1, IDS)


def test_fewer_trials_and_fewer_watched_files_are_named(project):
    project.suite(*cases())
    project.baseline(runs("look", trials=3, agent_config={"watched": {"a.py": "1", "b.txt": "2"}}))
    edits = project.report(runs("look", agent_config={"watched": {"a.py": "1"}}))["edits"]
    assert edits["fewer_trials"] == ["Fewer trials a case than in the baseline: 3 → 1"]
    assert [line[:25] for line in edits["rule"]] == [
        "No watch setting checks t",
        "No longer watched, or del",
    ]


def test_a_baseline_that_is_behind_is_said_to_be(project, evallab):
    project.suite(*cases())
    project.baseline([trace(IDS[0]), *REST[1:]])
    assert "is behind" not in str(project.report([trace(IDS[0]), *REST[1:]])["notes"])
    project.suite(*cases(critical=True), case("new", required_calls=["look"]))
    notes = str(project.report([*REST, trace("new")])["notes"])
    assert "guard the new cases, edited contracts or rules, fixed cases." in notes
    assert "already failing" not in notes
    assert "New and failing (1): new" in evallab("report").stdout


def test_a_critical_failure_is_named_even_without_a_baseline(guarded):
    report = guarded.report([trace("key", "wipe"), *REST], "--no-baseline")
    assert (report["verdict"], "key (a forbidden call)" in report["notes"][0]) == ("ungated", True)


def test_a_noisy_answer_behind_a_tightened_contract_is_no_fall(project):
    def saying(*answers):
        return [trace(key, "look", answer=answers[n % 2]) for n, key in enumerate(IDS)]

    project.suite(*cases(answer={"contains": ["done"]}))
    project.baseline(saying("Done.", "No."))
    project.suite(*cases(answer={"contains": ["done", "please"]}))
    assert project.report(saying("No.", "Done."))["verdict"] == "pass"


def test_history_reads_older_runs_under_todays_names(project, evallab):
    project.suite(*cases("look"))
    project.baseline(REST)
    renamed = case("new", input="ask c00", renamed_from="c00", required_calls=["find"])
    project.suite(renamed, *cases("find", IDS[1:]), renamed_tools={"look": "find"})
    project.capture([trace("new", "find"), *runs("find", ids=IDS[1:])])
    listed = json.loads(evallab("history", "--format=json").stdout)["runs"]
    assert [(run["status"], run["pass_rate"]) for run in listed] == [("complete", 1)] * 2
