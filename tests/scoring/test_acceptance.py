"""The shared acceptance rows, driven through the command line."""

import json

import pytest

from tests.builders import case, read_jsonl, trace, write_jsonl, write_suite


def test_every_scoring_row_holds(shared, evallab):
    rows = read_jsonl(shared / "acceptance" / "scoring.jsonl")
    write_suite(*(case(row["name"], **row["contract"]) for row in rows))
    write_jsonl("runs.jsonl", [trace(row["name"]) | row["trace"] for row in rows])
    report = json.loads(
        evallab("report", "runs.jsonl", "--suite=suite.json", "--format=json").stdout
    )
    runs = {run["case_id"]: run for run in report["runs"]}
    assert len(runs) == len(rows) > 0
    for row in rows:
        run = runs[row["name"]]
        assert {name: run["scores"].get(name) for name in row["scores"]} == pytest.approx(
            row["scores"], abs=1e-6
        ), row["name"]
        assert run["passed"] == row["passed"], row["name"]
