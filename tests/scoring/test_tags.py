"""`--tag`, wherever `--only` works."""

import json

import click
import pytest

from evaluation.commands.cli import COMMANDS, main
from tests.builders import case, trace, write_jsonl, write_suite


@pytest.fixture
def report(evallab):
    write_suite(case("a", tags=["smoke"]), case("b", tags=["smoke", "slow"]), case("smoke"))
    write_jsonl("runs.jsonl", map(trace, ["a", "b", "smoke"]))
    return lambda *flags: evallab(
        "report", "runs.jsonl", "--suite=suite.json", "--format=json", *flags
    )


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--tag=smoke"], ["a", "b"]),
        (["--tag=slow", "--tag=smoke"], ["a", "b"]),
        (["--only=smoke"], ["smoke"]),
        (["--tag=smoke", "--only=a", "--only=smoke"], ["a"]),
    ],
)
def test_tags_and_ids_narrow_each_other(report, flags, ids):
    assert [run["case_id"] for run in json.loads(report(*flags).stdout)["runs"]] == ids


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--tag=smok"], "Did you mean 'smoke'?"), (["--tag=slow", "--only=a"], "No case fits both")],
)
def test_a_selection_of_nothing_is_refused(report, flags, cause):
    result = report(*flags)
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_takes_both_or_neither(name):
    flags = {param.name for param in main.get_command(click.Context(main), name).params}
    assert ("only" in flags) == ("tag" in flags)
