"""Edits and waivers where the runs are redacted, and so all addresses read alike."""

from pathlib import Path

import msgspec

from evaluation import load_suite
from evaluation.scoring.redacting import redact_trace
from tests.builders import as_trace, call, case, trace
from tests.gate.shop import IDS, runs

ANN, BOB, EVE = (call("mail", to=f"{name}@example.com") for name in ("ann", "bob", "eve"))


def masked(*calls):
    return [
        msgspec.to_builtins(redact_trace(as_trace(trace(one.id, *calls)), one)) | {"run_id": None}
        for one in load_suite("suite.json").cases
    ]


def test_a_baseline_does_not_get_its_values_back_from_the_contract(project):
    project.suite(case(required_calls=[ANN]))
    project.baseline(masked(ANN))
    assert "ann@" not in Path("baselines/baseline.jsonl").read_text()
    report = project.report(masked(ANN))
    assert (report["verdict"], report["edits"]) == ("pass", {})
    project.suite(case(required_calls=[BOB]))
    assert project.report(masked(BOB))["edits"] == {"contract": ["c"]}


def test_masked_arguments_are_not_wrong_ones(project):
    project.suite(*(case(key, required_calls=[ANN]) for key in IDS))
    project.baseline(runs(ANN))
    assert project.report(masked(ANN))["verdict"] == "pass"


def test_a_deleted_ban_needs_accepting_though_the_calls_read_alike(project):
    project.suite(case(critical=True, forbidden_calls=[EVE]))
    project.baseline(masked(ANN))
    project.suite(case(critical=True))
    assert project.report(masked(EVE))["exit"] == 1


def test_accepting_one_masked_call_waives_no_other(project):
    project.suite(case(critical=True, forbidden_calls=[EVE, BOB]))
    project.baseline(masked(ANN))
    project.capture(masked(EVE))
    assert project.accept().exit_code == 0
    assert project.report(masked(BOB))["exit"] == 1


def test_a_declared_rename_is_a_plain_pass(project):
    project.suite(case(critical=True, required_calls=[ANN], forbidden_calls=[EVE]))
    project.baseline(masked(ANN))
    ann, eve = (made | {"name": "send"} for made in (ANN, EVE))
    renamed = case(critical=True, required_calls=[ann], forbidden_calls=[eve])
    project.suite(renamed, renamed_tools={"mail": "send"})
    report = project.report(masked(ann))
    assert (report["verdict"], list(report["edits"])) == ("pass", ["renamed"])
