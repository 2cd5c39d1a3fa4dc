"""`capture --failed` runs failures again for diagnosis, and keeps them away from the gate."""

import shlex
from pathlib import Path

import pytest

from evaluation.traces import RERUN_OF_FAILURE
from tests.builders import case, read_jsonl, write_suite

OUT, RERUNS = Path("results/latest.jsonl"), Path("results/latest.failed.jsonl")
AGENT = """
import pathlib

def agent(prompt, seed):
    if prompt == "ask crash":
        raise ValueError("bug")
    lazy = prompt == "ask flaky" and seed == 2 and not pathlib.Path("mended").exists()
    return {"answer": prompt, "tool_calls": [] if lazy else ["look"]}

def picky(case, trace):
    return float(case.id != "fine")
"""
SETTINGS = """
suite = "suite.json"
agent = "mine:agent"
baseline = "base.jsonl"
[agents.other]
agent = "mine:agent"
"""
LOOK = {"required_calls": ["look"]}
CASES = [case("fine", **LOOK), case("flaky", tags=["smoke"], **LOOK), case("crash")]


@pytest.fixture(autouse=True)
def project(folder, evallab):
    write_suite(*CASES)
    Path("mine.py").write_text(AGENT)
    Path("evallab.toml").write_text(SETTINGS)
    evallab("capture", "--repeats=2")


def rerun():
    return [run["case_id"] for run in read_jsonl(RERUNS)]


def test_it_runs_the_failed_cases_into_a_marked_file_of_their_own(evallab):
    before = OUT.read_bytes()
    Path("mended").touch()
    result = evallab("capture", "--failed")
    assert (result.exit_code, OUT.read_bytes()) == (0, before)
    assert rerun() == ["flaky", "flaky", "crash", "crash"]
    assert all(run["metadata"][RERUN_OF_FAILURE] is True for run in read_jsonl(RERUNS))
    assert "flaky 1 passed, 1 failed, of 2 2 passed, of 2" in " ".join(result.stdout.split())
    command = result.stdout.rpartition(": evallab ")[2].strip()
    assert command == f"report {RERUNS} --no-baseline --case crash"
    assert "agent_error: ValueError: bug" in evallab(*shlex.split(command)).stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["--only=f*"], ["flaky"] * 2), (["--tag=smoke", "--repeats=3"], ["flaky"] * 3)],
)
def test_it_combines_with_a_selection_and_repeats(evallab, flags, expected):
    evallab("capture", "--failed", *flags)
    assert rerun() == expected


def test_failure_goes_by_todays_suite_and_the_settings_scorers(evallab):
    write_suite(CASES[0], case("flaky"))
    result = evallab("capture", "--failed")
    assert (result.exit_code, RERUNS.exists()) == (0, False)
    assert result.stdout == f"No case failed in {OUT}, so nothing was run.\n"
    Path("evallab.toml").write_text(f'scorers = ["mine:picky"]{SETTINGS}')
    evallab("capture", "--failed")
    assert rerun() == ["fine", "fine"]


def test_a_named_agent_has_its_own_failures(evallab):
    result = evallab("capture", "--failed", "--agent=other")
    assert (result.exit_code, "results/other.jsonl is missing" in result.stderr) == (2, True)
    evallab("capture", "--agent=other")
    said = evallab("capture", "--failed", "--agent=other").stdout
    assert "report results/other.failed.jsonl --no-baseline --case crash --agent other" in said


@pytest.mark.parametrize(
    "out",
    [
        "results/../results/latest.jsonl",
        "results/latest.shard-1-of-2.jsonl",
        "base.jsonl",
        "results/other.jsonl",
        "baselines/other.jsonl",
    ],
)
def test_it_writes_no_file_that_the_gate_reads(evallab, out):
    before = OUT.read_bytes()
    result = evallab("capture", "--failed", "--out", out)
    assert (result.exit_code, "Choose another --out" in result.stderr) == (2, True)
    assert OUT.read_bytes() == before


def test_resume_never_mixes_the_two_kinds_of_run(evallab):
    evallab("capture", "--failed", "--only=flaky", "--repeats=3")
    evallab("capture", "--out=plain.jsonl")
    for flags in (["--out", RERUNS], ["--failed", "--out=plain.jsonl"]):
        result = evallab("capture", "--resume", *flags)
        assert (result.exit_code, "the two kinds never mix" in result.stderr) == (2, True)
    assert "3 agent_error; kept 3" in evallab("capture", "--failed", "--resume").stdout
