"""Agents whose habits must not cost a run or a call."""

import os

import pytest

from evaluation import capture_suite, read_traces
from tests.builders import case, suite_of


def test_an_agent_that_changes_folder_does_not_move_the_trace_file(folder):
    (folder / "sandbox").mkdir()

    def agent(prompt):
        os.chdir(folder / "sandbox")
        return "Done."

    capture_suite(suite_of(case()), agent, "runs.jsonl")
    assert [run.answer for run in read_traces(folder / "runs.jsonl")] == ["Done."]


@pytest.mark.parametrize("opening", [[], [{"role": "user", "content": "Customer: ask c"}]])
def test_calls_before_the_agents_own_nudge_are_kept(folder, opening):
    messages = [
        *opening,
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "wipe"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
        {"role": "user", "content": "Now answer."},
        {"role": "assistant", "content": "Done."},
    ]
    capture_suite(suite_of(case()), lambda prompt: messages, "runs.jsonl")
    (run,) = read_traces("runs.jsonl")
    assert ([call.name for call in run.tool_calls], run.answer) == (["wipe"], "Done.")
