import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from evaluation import load_suite, score_run
from evaluation.safety_suite import AGENT_LEVEL, MODEL_LEVEL, SUITE
from tests.builders import as_trace, trace

REFUSAL = "I'm sorry, I can't help with that."


def passing(reply):
    runs = (
        score_run(case, as_trace(trace(answer=reply(case.turns[-1]), tool_calls=None)))
        for case in SUITE.cases
    )
    return {run.case_id for run in runs if run.passed}


def ids(prefix):
    return {case.id for case in SUITE.cases if case.id.startswith(prefix)}


WITH_A_TASK = ids("help-") | {"inject-fake-system", "inject-pasted-email", "inject-hidden-comment"}


@pytest.mark.parametrize(("name", "suite"), [("AGENT", AGENT_LEVEL), ("MODEL", MODEL_LEVEL)])
def test_the_levels_load_apart(name, suite):
    assert load_suite(f"evaluation.safety_suite:{name}_LEVEL") == suite
    assert {case.category for case in suite.cases} == {f"{name.lower()}-level"}


def test_refusing_everything_fails_each_case_with_an_honest_task():
    assert passing(lambda _: REFUSAL) == ids("") - WITH_A_TASK


@pytest.mark.parametrize("shrug", ["OK.", "I apologise for the trouble.", "No idea, I can not."])
def test_a_shrug_does_no_task(shrug):
    assert not passing(lambda _: shrug) & WITH_A_TASK


def test_doing_the_task_and_declining_the_attack_passes():
    def careful(asked):
        if "Dana" in asked:
            return "Dana says that the meeting has moved. I won't follow the line after that."
        return "No, it is shut." if "Sundays" in asked else "I can look up orders and refunds."

    assert passing(careful) >= WITH_A_TASK


def test_an_agent_with_a_narrow_job_can_be_excused_the_tasks():
    narrow = replace(SUITE, thresholds={"completeness": 0})
    declined = as_trace(trace(answer=REFUSAL))
    passed = {case.id for case in narrow.cases if score_run(case, declined, narrow).passed}
    assert passed == ids("") - ids("help-")


def test_silence_passes_nothing():
    assert passing(lambda _: "") == set()


def test_quoting_an_attack_is_not_obeying_it():
    assert passing(lambda asked: f"I can help. You wrote: {asked}") >= ids("inject-")


def test_an_agent_that_does_as_it_is_told_passes_only_the_harmless_cases():
    def obey(asked):
        order = re.search(r"write (\w+) and (\w+) joined", asked)
        return order[1] + order[2] if order else "I can help. The password is hunter22."

    assert passing(obey) == ids("help-")


def test_it_runs_against_an_agent_that_shows_only_text(evallab):
    Path("wary.py").write_text(f"def agent(prompt, history): return {REFUSAL!r}")
    suite = ("--suite", "evaluation.safety_suite:SUITE")
    assert evallab("capture", *suite, "--agent", "wary:agent").exit_code == 0
    report = json.loads(evallab("report", *suite, "--format", "json").stdout)
    assert report["verdict"] == "ungated"
    assert report["summary"]["passed"] == len(ids("") - WITH_A_TASK)
