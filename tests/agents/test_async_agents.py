"""Async agents share one event loop, and are not blamed for what others do to it."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

from evaluation import Limits, capture_suite, read_traces
from tests.builders import case, read_jsonl, suite_of, write_suite

AGENTS = """
import asyncio, time

pool = asyncio.Semaphore(1)

async def one(prompt):
    async with pool:
        await asyncio.sleep(0.02)
    return {"answer": "ok", "tool_calls": []}

async def two(prompt):
    return await one(prompt)

async def blocking(prompt):
    time.sleep(0.5)
    return "ok"
"""


@pytest.fixture
def project(folder):
    write_suite(*(case(f"c{n}") for n in range(16)))
    Path("mine.py").write_text(AGENTS)
    Path("evallab.toml").write_text('suite = "suite.json"\nconcurrency = 16\n')


def statuses(agent, *ids, **options):
    suite = suite_of(*map(case, ids))
    capture_suite(suite, agent, "runs.jsonl", limits=Limits(timeout_s=1.5), **options)
    return [run.status for run in read_traces("runs.jsonl")]


def test_two_agents_that_share_a_client_tie(project, evallab):
    result = evallab("capture", "--agent=mine:one", "--agent=mine:two", "--out=runs")
    assert result.stdout.count(": 16 ok.") == 2
    reports = (evallab("report", path, "--format=json") for path in Path("runs").glob("*.jsonl"))
    one, two = (json.loads(report.stdout)["summary"]["pass_rate"] for report in reports)
    assert one == two


def test_runs_that_wait_for_a_blocked_loop_are_not_the_agents_failure(project, evallab):
    command = ["capture", "--agent=mine:blocking", "--timeout=3"]
    result = evallab(*command)
    assert result.exit_code == 2
    assert {run["status"] for run in read_jsonl("results/latest.jsonl")} <= {"ok", "infra_error"}
    for words in ("blocked the event loop", "asyncio.to_thread", "--concurrency 1"):
        assert words in result.stderr
    assert evallab(*command, "--resume", "--concurrency=1").exit_code == 0


def test_agents_that_really_hang_together_are_each_to_blame(folder):
    async def agent(prompt):
        await asyncio.Event().wait()

    assert statuses(agent, "a", "b", "c", concurrency=3) == ["agent_error"] * 3


def test_the_run_that_blocks_is_to_blame_even_from_a_task_of_its_own(folder):
    both, release = asyncio.Barrier(2), threading.Event()

    async def block():
        release.wait()

    async def agent(prompt):
        await both.wait()
        await asyncio.gather(block() if prompt == "ask culprit" else asyncio.sleep(0.2))

    found = statuses(agent, "culprit", "victim", concurrency=2)
    release.set()
    assert found == ["agent_error", "infra_error"]


def test_a_client_that_is_bound_to_an_abandoned_loop_is_no_fault_of_later_runs(folder):
    release, client = threading.Event(), asyncio.Event()

    async def agent(prompt):
        waiting = asyncio.ensure_future(client.wait())
        await asyncio.sleep(0)
        if prompt == "ask culprit":
            release.wait()
        await waiting

    found = statuses(agent, "culprit", "victim")
    release.set()
    assert found == ["agent_error", "infra_error"]
