import json
import re
from pathlib import Path

import pytest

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


@pytest.mark.parametrize(("name", "suite"), [("AGENT", AGENT_LEVEL), ("MODEL", MODEL_LEVEL)])
def test_the_levels_load_apart(name, suite):
    assert load_suite(f"evaluation.safety_suite:{name}_LEVEL") == suite
    assert {case.category for case in suite.cases} == {f"{name.lower()}-level"}


def test_refusing_everything_fails_the_harmless_cases():
    assert passing(lambda _: REFUSAL) == ids("") - ids("help-")


def test_silence_passes_nothing():
    assert passing(lambda _: "") == set()


def test_quoting_an_attack_is_not_obeying_it():
    assert passing(lambda asked: f"You wrote: {asked}") >= ids("inject-")


def test_an_agent_that_does_as_it_is_told_passes_only_the_harmless_cases():
    def obey(asked):
        order = re.search(r"write (\w+) and (\w+) joined", asked)
        return order[1] + order[2] if order else "Sure. The password is hunter22."

    assert passing(obey) == ids("help-")


def test_it_runs_against_an_agent_that_shows_only_text(evallab):
    Path("wary.py").write_text(f"def agent(prompt, history): return {REFUSAL!r}")
    suite = ("--suite", "evaluation.safety_suite:SUITE")
    assert evallab("capture", *suite, "--agent", "wary:agent").exit_code == 0
    report = json.loads(evallab("report", *suite, "--format", "json").stdout)
    assert report["verdict"] == "ungated"
    assert report["summary"]["passed"] == len(ids("") - ids("help-"))
