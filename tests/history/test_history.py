import gzip
import json
import shutil
import sys
from pathlib import Path

import pytest

from evaluation.files.trace_file import keep_copy
from tests.builders import case, trace, write_jsonl, write_suite
from tests.hostile import hostile_files

AGENT = "def answer(prompt):\n    return {{'answer': {!r}, 'tool_calls': []}}\n"
CASES = [case(name, answer={"contains": ["Done"]}) for name in "ab"]


@pytest.fixture(autouse=True)
def project(folder):
    write_suite(*CASES)
    Path("evallab.toml").write_text('suite = "suite.json"\n')


@pytest.fixture
def listed(evallab):
    return lambda *args: json.loads(evallab("history", "--format=json", *args).stdout)["runs"]


@pytest.fixture
def asked(evallab):
    return lambda sql: json.loads(evallab("history", sql, "--format=json").stdout)["rows"]


def test_a_replaced_capture_stays_listed_and_capture_needs_no_duckdb(evallab, listed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "duckdb", None)
        for name, words in (("good", "Done."), ("bad", "No.")):
            Path(f"{name}.py").write_text(AGENT.format(words))
            assert evallab("capture", f"--agent={name}:answer").exit_code == 0
        assert "[history]" in evallab("history").stderr
    bad, good = sorted(listed(), key=lambda run: run["agent"])
    assert (good["pass_rate"], bad["pass_rate"]) == (1, 0)
    assert good["paths"] == [f"results/.history/latest.{good['id']}.jsonl"]


def test_figures_equal_the_reports_and_sql_reaches_each_score(evallab, listed, asked):
    write_suite(*CASES, prices={"default": {"input": 1, "output": 2}})
    spent = {"latency_s": 2.5, "usage": {"input_tokens": 10, "output_tokens": 5}}
    runs = [trace("a"), trace("a", trial=1, status="agent_error"), trace("b", answer="No.")]
    write_jsonl("deep/run.jsonl", [run | spent for run in runs])
    summary = json.loads(evallab("report", "deep/run.jsonl", "--format=json").stdout)["summary"]
    (run,) = listed()
    assert (run["pass_rate"], run["errors"]) == (0.25, 1)
    assert [run["pass_rate_low"], run["pass_rate_high"]] == summary["pass_rate_ci"]
    assert run["metrics"] == {name: metric["mean"] for name, metric in summary["metrics"].items()}
    assert asked("SELECT DISTINCT latency_s, tokens, cost FROM results") == [[2.5, 15, 2e-5]]
    assert asked("SELECT reason FROM scores WHERE failed AND case_id = 'b'") == [
        ['the answer lacks "Done"']
    ]


def test_the_index_follows_the_files_and_the_suite(listed):
    def rates():
        return [(run["paths"], run["pass_rate"]) for run in listed()]

    write_jsonl("one.jsonl", [trace("a"), trace("b")])
    shutil.copy("one.jsonl", "two.jsonl")
    write_jsonl("labels.jsonl", [{"case_id": "a", "labels": {}}])
    assert rates() == [(["one.jsonl", "two.jsonl"], 1)]
    write_suite(case("a"), case("b", required_calls=["x"]))
    Path("one.jsonl").unlink()
    assert rates() == [(["two.jsonl"], 0.5)]
    write_jsonl("two.jsonl", [trace("a"), trace("b", "x")])
    assert rates() == [(["two.jsonl"], 1)]
    before = listed()
    Path(".history/index-1.duckdb").write_bytes(b"damaged" * 4096)
    assert listed() == listed("--rebuild") == before


def test_what_was_not_measured_has_no_pass_rate(evallab, listed):
    write_jsonl("outage.jsonl", [trace("a"), trace("b", status="infra_error")])
    write_jsonl("part.jsonl", [trace("a"), trace("b", input="older words")])
    write_jsonl("other.jsonl", [trace("z", latency_s=1)])
    Path("torn.jsonl").write_text(json.dumps(trace("a")) + '\n{"format": 1, "ca')
    Path("damaged.jsonl").write_text("{oops\n" + json.dumps(trace("a")) + "\n")
    assert {run["paths"][0]: (run["status"], run["pass_rate"]) for run in listed()} == {
        "outage.jsonl": ("unusable", None),
        "torn.jsonl": ("unusable", None),
        "damaged.jsonl": ("unusable", None),
        "other.jsonl": ("unscored", None),
        "part.jsonl": ("partial", 1),
    }
    shown = evallab("history").stdout
    assert "100% (partial)" in shown
    assert "1 more run" in shown


def test_compressed_runs_and_their_kept_copies_are_found(listed):
    for answer in ("No.", "Done."):
        keep_copy("run.jsonl.gz")
        Path("run.jsonl.gz").write_bytes(
            gzip.compress(json.dumps(trace("a", answer=answer)).encode())
        )
    for places in ([], ["--from=run.jsonl.gz"]):
        assert sorted(run["pass_rate"] for run in listed(*places)) == [0, 1]


def test_runs_are_listed_newest_first_whatever_their_zone(listed):
    for name, moment in (("a", "2026-01-02T01:00:00+05:00"), ("b", "2026-01-01T22:00:00Z")):
        write_jsonl(f"{name}.jsonl", [trace("a", captured_at=moment)])
    write_jsonl("c.jsonl", [trace("a", captured_at="yesterday")])
    assert [run["paths"][0] for run in listed()] == ["b.jsonl", "a.jsonl", "c.jsonl"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELEC 1",
        "",
        "DELETE FROM runs",
        "COPY runs TO 'suite.json'",
        "FROM read_text('suite.json')",
    ],
)
def test_sql_only_reads_the_index(evallab, listed, sql):
    write_jsonl("run.jsonl", [trace("a")])
    result = evallab("history", sql)
    assert (result.exit_code, "The tables are" in result.stderr) == (2, True)
    assert len(listed()) == 1


def test_any_type_can_be_printed(asked):
    (row,) = asked("SELECT now(), 'nan'::DOUBLE, [1], DATE '2026-01-02', 1.5, NULL")
    assert row[1:] == ["nan", [1], "2026-01-02", 1.5, None]


def test_text_stays_text(evallab):
    suite = hostile_files()[2]
    for args in ([], ["FROM scores"]):
        shown = evallab("history", suite, *args, color=True)
        assert (shown.exit_code, "\x1b" in shown.stdout) == (0, False)
    assert "\\x1b[31mred" in shown.stdout
