"""`evallab accept`: what it waives, and all that it does not."""

import gzip
import shutil
from pathlib import Path

import pytest

from tests.builders import call, case, trace
from tests.gate.shop import GUARDED, IDS, cases, passing, runs
from tests.hostile import HOSTILE

BASELINE, RECORD = Path("baselines/baseline.jsonl"), Path("baselines/baseline.accepted.yaml")
KEY = [trace("key", "look")]


def failing(number):
    return [*runs(ids=IDS[:number]), *runs("look", ids=IDS[number:])]


@pytest.fixture
def fallen(project):
    project.suite(case("key", **GUARDED), *cases())
    project.baseline([*KEY, *failing(0)])
    shutil.copy(BASELINE, "target.jsonl")
    assert project.report([*KEY, *failing(6)])["exit"] == 1
    return project


def test_an_intended_fall_is_green_in_ci_until_other_cases_break(fallen, evallab):
    assert "Accepted 6 cases" in fallen.accept().stdout
    assert "reason: It is meant so" in RECORD.read_text()
    assert evallab("baseline").exit_code == 0
    report = fallen.report([*KEY, *failing(6)], "--baseline=target.jsonl", "--strict")
    assert (report["exit"], report["gate"]["regressed"]) == (0, [])
    assert report["gate"]["accepted"] == dict.fromkeys(IDS[:6], "It is meant so")
    assert report["summary"]["passed"] == 15
    report = fallen.report([*KEY, *failing(12)], "--baseline=target.jsonl")
    assert (report["exit"], report["gate"]["regressed"]) == (1, IDS[6:12])


def test_the_baseline_is_known_by_its_content(fallen):
    fallen.accept()
    lines = BASELINE.read_bytes().splitlines()
    Path("copy.jsonl.gz").write_bytes(gzip.compress(b"\r\n".join(reversed(lines))))
    assert fallen.report(None, "--baseline=copy.jsonl.gz", "--only=c0*")["exit"] == 0
    fallen.baseline([*KEY, *failing(0)])
    report = fallen.report([*KEY, *failing(6)])
    assert (report["exit"], report["gate"]["accepted"]) == (1, {})


def test_after_the_baseline_was_cut_the_way_is_shown(fallen, evallab):
    advice = evallab("baseline").stdout.splitlines()[-1].split()
    assert advice[:3] == ["evallab", "accept", "--baseline"]
    too_late = fallen.accept()
    assert (too_late.exit_code, "--baseline target.jsonl" in too_late.stderr) == (2, True)
    assert fallen.accept(*advice[2:4]).exit_code == 0
    assert fallen.report(None, "--baseline=target.jsonl")["exit"] == 0


def test_each_fall_keeps_its_own_reason(fallen, evallab):
    assert evallab("accept", "--reason=first", "--only=c00").exit_code == 1
    assert evallab("accept", "--reason=second").exit_code == 0
    before = RECORD.read_bytes()
    assert "nothing was recorded" in evallab("accept", "--reason=third").stdout
    assert RECORD.read_bytes() == before
    assert fallen.report()["gate"]["accepted"] == dict.fromkeys(IDS[:6], "second") | {
        "c00": "first"
    }


@pytest.mark.parametrize(
    "rule", [{"floors": {"pass_rate": 0.9}}, {"ceilings": {"latency_p95_s": 1}}]
)
def test_it_waives_no_floor_or_ceiling(fallen, rule):
    fallen.suite(case("key", **GUARDED), *cases(), gate=rule)
    fallen.capture([run | {"latency_s": 2} for run in [*KEY, *failing(6)]])
    assert (fallen.accept().exit_code, fallen.report()["exit"]) == (1, 1)


@pytest.mark.parametrize("status", ["infra_error", "agent_error"])
def test_a_run_that_measured_nothing_cannot_be_accepted(fallen, status):
    fallen.capture(runs(ids=["key", *IDS], status=status))
    assert (fallen.accept().exit_code, RECORD.exists()) == (2, False)


def test_it_waives_no_forbidden_call_that_it_does_not_name(project):
    bans = [call("pay", to="A"), call("pay", to="B")]
    project.suite(case(critical=True, forbidden_calls=bans))
    project.baseline([trace()])
    project.capture([trace("c", bans[0])])
    assert "FORBIDDEN CALL" in project.accept().stdout
    report = project.report([trace("c", bans[0])])
    assert report["verdict"] == "pass"
    assert 'a forbidden call to pay({"to": "A"})' in report["suite_changes"][0]["what"]
    assert project.report([trace("c", *bans)])["verdict"] == "regression"


@pytest.mark.parametrize(
    "later", [passing("key", 0, 3), [trace("key", "look", "x", trial=n) for n in range(3)]]
)
def test_a_critical_case_is_waived_only_for_the_fall_that_was_accepted(project, later):
    project.suite(case("key", **GUARDED))
    project.baseline(passing("key", 3, 3))
    project.capture(passing("key", 2, 3))
    project.accept()
    assert project.report(passing("key", 2, 3))["verdict"] == "pass"
    assert project.report(later)["verdict"] == "regression"


def test_falls_that_flip_no_case_are_accepted_too(project):
    project.suite(*(case(key) for key in IDS))
    project.baseline(runs("look"))
    assert project.report(runs("look", "look"))["exit"] == 1
    assert (project.accept().exit_code, project.report()["verdict"]) == (0, "pass")


def test_a_reason_is_needed_and_stays_text(fallen, evallab):
    assert evallab("accept", "--reason", " ").exit_code == 2
    reason = " ".join(f"no: # {HOSTILE[0]} @all".split())
    evallab("accept", "--reason", reason)
    assert fallen.report()["gate"]["accepted"]["c00"] == reason
    for form in ("markdown", "html", "junit"):
        assert HOSTILE[0] not in evallab("report", "--format", form).stdout


def test_a_damaged_record_names_its_line_and_the_way_out(fallen, evallab):
    fallen.accept()
    RECORD.write_text(RECORD.read_text().replace("reason:", "reasn:"))
    result = evallab("report")
    assert result.exit_code == 2
    assert f"{RECORD}:5" in result.stderr
    assert "evallab accept again" in result.stderr


def test_records_of_old_baselines_are_dropped_in_time(fallen):
    for _ in range(7):
        fallen.baseline([*KEY, *failing(0)])
        fallen.capture([*KEY, *failing(1)])
        fallen.accept()
    assert RECORD.read_text().count("reason:") == 5


def test_an_accepted_fall_does_not_cover_a_later_crash(fallen):
    fallen.accept()
    crashing = [*runs(ids=IDS[:6], status="agent_error"), *runs("look", ids=IDS[6:])]
    report = fallen.report([*KEY, *crashing])
    assert (report["exit"], report["gate"]["accepted"]) == (1, {})


def test_a_critical_cases_waiver_covers_no_other_fault_of_the_same_check(project):
    project.suite(case(critical=True, required_calls=[call("pay", to=1, note="x")]))
    project.baseline([trace("c", call("pay", to=1, note="x"))])
    project.capture([trace("c", call("pay", to=1))])
    assert project.accept().exit_code == 0
    assert project.report([trace("c", call("pay", to=666))])["exit"] == 1
