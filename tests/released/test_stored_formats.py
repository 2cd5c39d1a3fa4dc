"""Version 1 of each stored format, which every later release must open. Never edit the fixtures."""

import shutil

import pytest

from evaluation import build_report, load_suite, read_traces
from evaluation.judging.judgement_file import read_judgements
from evaluation.mcp_check.listing_file import read_mcp_check
from evaluation.settings.project import load_settings
from tests.builders import REPOSITORY

FIXTURES = REPOSITORY / "tests" / "fixtures"


def test_traces():
    done, crashed = read_traces(FIXTURES / "traces-v1.jsonl")
    assert (done.tool_calls[1].result, done.approvals[0].decision) == ({"id": 7}, "approved")
    assert (done.ttft_s, done.seed, done.metadata) == (0.25, 1, {"attempts": 2})
    assert (crashed.status, crashed.tool_calls) == ("agent_error", None)


def test_a_suite_gives_its_traces_the_same_scores():
    report = build_report(load_suite(FIXTURES / "suite-v1.yaml"), FIXTURES / "traces-v1.jsonl")
    assert (report.verdict, report.summary.pass_rate) == ("ungated", 0.5)
    assert list(report.candidate.runs[0].scores.values()) == [1] * 13
    assert report.summary.cost_per_run == pytest.approx(65e-6)


def test_judgements():
    graded, failed = list(read_judgements(FIXTURES / "judgements-v1.jsonl"))[:2]
    assert graded.labels == {"factually_correct": True, "faithful": False}
    assert failed.raw_reply == "{}"


def test_mcp_listing():
    (server,) = read_mcp_check(FIXTURES / "mcp-check-v1.json").servers
    assert server.tools[0].definition["inputSchema"] == {"type": "object"}


def test_settings(folder):
    shutil.copy(FIXTURES / "settings-v1.toml", "evallab.toml")
    settings = load_settings()
    assert (settings.repeats, settings.http.stream) == (2, False)
    assert settings.agents["small"].agent == "ollama/small"
