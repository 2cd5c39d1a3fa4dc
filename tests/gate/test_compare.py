import json

import pytest

from tests.builders import case, trace, write_jsonl, write_suite

IDS = [f"c{n:02}" for n in range(30)]


@pytest.fixture
def compare(evallab):
    write_suite(*(case(case_id, required_calls=["look"], category="x") for case_id in IDS))
    for name, failing in (("weak", 8), ("good", 0), ("twin", 0)):
        runs = [trace(i, *["look"][: n >= failing]) for n, i in enumerate(IDS)]
        write_jsonl(f"{name}.jsonl", runs)
    return lambda *args: evallab("compare", "--suite=suite.json", *args)


def p_values(result):
    return [pair["comparison"]["p_value"] for pair in json.loads(result.stdout)["matchups"]]


def test_says_which_is_better_whichever_comes_first(compare):
    forward, backward = compare("weak.jsonl", "good.jsonl"), compare("good.jsonl", "weak.jsonl")
    assert forward.exit_code == backward.exit_code == 0
    assert "good against weak: they differ" in forward.stdout
    assert "better, p" in forward.stdout
    assert "worse, p" in backward.stdout
    assert "no difference beyond noise" in compare("good.jsonl", "twin.jsonl").stdout


def test_p_values_are_two_sided_and_corrected_for_the_pairs(compare):
    (alone,) = p_values(compare("weak.jsonl", "good.jsonl", "--format=json"))
    assert alone == pytest.approx(2 / 2**8, abs=0.003)
    among_three = p_values(compare("weak.jsonl", "good.jsonl", "twin.jsonl", "--format=json"))
    assert among_three == pytest.approx([3 * alone, 3 * alone, 1])


def test_figures_cover_only_the_shared_cases_and_the_rest_are_named(compare):
    write_jsonl("part.jsonl", [trace("c00", "look"), trace("c29"), trace("c10", input="other")])
    result = json.loads(compare("weak.jsonl", "part.jsonl", "--format=json").stdout)
    assert (result["shared_cases"], len(result["left_out"])) == (2, 28)
    assert [run["summary"]["pass_rate"] for run in result["contenders"]] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ([], "has no runs"),
        ([trace("c00", status="infra_error")], "failed outside the agent"),
        ([trace("c00", tool_calls=None)], "could not be seen"),
    ],
)
def test_an_unusable_run_gives_no_figures(compare, runs, cause):
    result = compare("good.jsonl", write_jsonl("bad.jsonl", runs), "--format=json")
    assert (result.exit_code, json.loads(result.stdout)["contenders"]) == (2, [])
    assert cause in result.stderr


@pytest.mark.parametrize("files", [["good.jsonl"], ["good.jsonl", "./good.jsonl"]])
def test_needs_two_different_files(compare, files):
    result = compare(*files)
    assert result.exit_code == 2
    assert "two or more different" in result.stderr
