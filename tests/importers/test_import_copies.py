"""Each run counts once, however often it was exported; a repeat is no copy."""

import json
from pathlib import Path

import pytest

from tests.builders import case, read_jsonl, trace, write_suite
from tests.exports import agent, asks, chat, imported, report, saved, span, user


def completion(n):
    response = {"id": f"chatcmpl-{n}", "choices": [{"message": asks(text="Done.")}]}
    return {"request": {"messages": [user("Hi")]}, "response": response}


def transcript(n):
    return {"messages": [user("Hi"), asks((f"call_Zq81hTw0xx{n}", "find", {}))]}


def langfuse(n):
    start = "2026-01-05T10:00:0{}Z".format
    step = {"id": f"o{n}", "type": "TOOL", "name": "find", "startTime": start(1), "input": {}}
    whole = {"id": f"t{n}", "timestamp": start(2), "input": "Hi", "output": "Done."}
    return whole | {"observations": [step]}


def tau2(runs):
    simulations = [{"id": f"s{n}", "task_id": 1, "trial": 0} for n in runs]
    return {"tasks": [{"id": 1}], "simulations": simulations}


def inspect(runs):
    samples = [{"id": 1, "uuid": f"u{n}", "input": "Hi"} for n in runs]
    return {"eval": {"task": "t", "created": f"2026-01-0{runs[0]}"}, "samples": samples}


def each(make):
    return lambda runs: list(map(make, runs))


# The runs of each format differ in nothing but their marks.
EXPORTS = {
    "completions": each(completion),
    "transcripts": each(transcript),
    "timed logs": each(lambda n: chat("Hi", timestamp=n)),
    "spans": each(lambda n: span(1, None, agent("Hi"), trace=n)),
    "Langfuse": each(langfuse),
    "tau-bench": each(lambda n: {"task_id": 1, "trial": n, "reward": 1, "traj": []}),
    "tau2-bench": tau2,
    "Inspect": inspect,
    "traces": each(lambda n: trace(run_id=f"r{n}", trial=0)),
}


def together(evallab, *values):
    files = [saved(value, f"{n}.json") for n, value in enumerate(values)]
    result = evallab("import", *files, "--out=run.jsonl")
    assert result.exit_code == 0, result.stderr
    return read_jsonl("run.jsonl"), result.stderr


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_overlapping_exports_give_each_run_once(evallab, export):
    whole, quiet = together(evallab, export([1, 2, 3]))
    runs, notes = together(evallab, export([1, 2]), export([2, 3]))
    assert len(whole) == 3
    for key in ("trial", "tool_calls", "answer", "latency_s"):
        assert [run[key] for run in runs] == [run[key] for run in whole]
    assert ("already read" in notes, "already read" in quiet) == (True, False)


@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8"), (2, "utf-16")])
def test_a_copy_of_a_file_changes_nothing(evallab, indent, encoding):
    alone = imported(evallab, [chat("Hi", score=1)] * 2)
    export = [chat("Hi", score=1.0)] * 2
    Path("copy.json").write_text(json.dumps(export, indent=indent), encoding=encoding)
    result = evallab("import", "export.json", "copy.json", "--out=both.jsonl")
    assert (read_jsonl("both.jsonl"), len(alone)) == (alone, 2)
    assert "Left out copy.json, which is a copy of export.json." in result.stderr


@pytest.mark.parametrize("run", [chat("Hi", ("find", {}), id="the-case-of-greeting"), trace()])
def test_like_runs_without_a_mark_are_repeats(evallab, run):
    runs, notes = together(evallab, [run], [run, run])
    assert ([one["trial"] for one in runs], "Left out" in notes) == ([0, 1, 2], False)


def test_repeats_within_one_file_stay_though_they_share_a_mark(evallab):
    run = chat("Hi", run_id="nightly")
    assert len(together(evallab, [run, run], [run, chat("Bye")])[0]) == 3


def test_a_trace_file_joined_to_itself_gives_each_run_once(evallab):
    assert len(imported(evallab, [trace(run_id="r", trial=n) for n in (0, 1, 0, 1)])) == 2


def test_one_id_with_two_contents_is_kept_and_named(evallab):
    runs, notes = together(evallab, *([trace(run_id="r", trial=0, answer=a)] for a in "ab"))
    assert [(run["answer"], run["run_id"]) for run in runs] == [("a", "r"), ("b", "r")]
    assert "Kept 1 run with the id of an earlier one but other content" in notes


def test_an_export_is_not_gated_against_itself_but_is_against_another(evallab):
    write_suite(case())
    for name, time in (("a", 1), ("again", 1), ("other", 2)):
        export = saved([chat("ask c", timestamp=time)], f"{name}.json")
        evallab("import", export, "--suite=suite.json", f"--out={name}.jsonl")
    verdicts = [
        report(evallab, "a.jsonl", "--suite=suite.json", f"--baseline={name}.jsonl")[1]["verdict"]
        for name in ("a", "again", "other")
    ]
    assert verdicts == ["ungated", "ungated", "pass"]


def test_an_imported_file_can_still_be_joined_to_a_suite_by_its_inputs(evallab):
    write_suite(case())
    evallab("import", saved([chat("ask c")]), "--out=first.jsonl")
    assert imported(evallab, "first.jsonl", "--suite=suite.json")[0]["case_id"] == "c"
