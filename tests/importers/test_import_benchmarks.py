import json
from pathlib import Path

import pytest

from evaluation.scoring.calls import fully_matches, read_calls
from evaluation.suites import load_suite
from tests.builders import as_trace, read_jsonl, write_jsonl, write_suite
from tests.exports import report, saved


def imported(evallab, source, name="run"):
    result = evallab("import", source, "--out", f"{name}.jsonl", "--suite-out", f"{name}.yaml")
    assert result.exit_code == 0, result.stderr
    return read_jsonl(f"{name}.jsonl")


def by_reward_alone(suite):
    cases = [{"id": case.id, "input": case.input} for case in load_suite(suite).cases]
    return write_suite(*cases, path="reward.json", thresholds={"retry_loops": 0})


def tau_result(*calls, reward=1.0, trial=0, **info):
    traj = [{"role": "system", "content": "Be fair."}, {"role": "user", "content": "Hello"}]
    for name, args, result in calls:
        function = {"name": name, "arguments": json.dumps(args)}
        traj.append({"role": "assistant", "tool_calls": [{"id": "same", "function": function}]})
        traj.append({"role": "tool", "tool_call_id": "same", "name": name, "content": result})
    traj.append({"role": "assistant", "content": "Done."})
    task = {"instruction": "Cancel 1e3.", "actions": [{"name": "cancel", "kwargs": {"id": "1e3"}}]}
    info = {"task": task, "reward_info": {}, **info}
    return {"task_id": 7, "trial": trial, "reward": reward, "traj": traj, "info": info}


CANCEL = ("cancel", {"id": "1e3"}, "ok")


def test_a_run_passes_on_the_expected_actions_and_the_reward_and_may_look_things_up(evallab):
    look_up = ("find", {"id": "x"}, "Error: no such id")
    results = [
        tau_result(look_up, look_up, look_up, CANCEL),
        tau_result(CANCEL, reward=0.0, trial=1),
        tau_result(("cancel", {"id": "1e3", "refund": True}, "ok"), trial=2),
        tau_result(CANCEL, reward=0.0, trial=3, reward_info=None),
    ]
    traces = imported(evallab, saved(results))
    assert [call["error"] for call in traces[0]["tool_calls"]] == [look_up[2]] * 3 + [None]
    assert [trace["status"] for trace in traces] == ["ok", "ok", "ok", "agent_error"]
    _, found = report(evallab, "run.jsonl", "--suite", "run.yaml")
    assert [run["passed"] for run in found["runs"]] == [True, False, False, False]
    assert [run["scores"]["required_calls"] for run in found["runs"]] == [1, 1, 0.5, 1]


@pytest.mark.parametrize(
    ("error", "status"), [("litellm.RateLimitError", "infra_error"), ("KeyError", "agent_error")]
)
def test_a_crashed_run_is_kept_with_its_calls_unseen(evallab, error, status):
    crash = {"task_id": 7, "trial": 1, "reward": 0.0, "traj": [], "info": {"error": error}}
    _, crashed = imported(evallab, saved([tau_result(CANCEL), crash]))
    assert (crashed["status"], crashed["tool_calls"]) == (status, None)


def test_the_parts_of_an_import_are_compared_but_not_an_export_with_itself(evallab):
    traces = imported(evallab, saved([tau_result(CANCEL, trial=n) for n in range(2)]))
    imported(evallab, "export.json", "again")
    sides = [write_jsonl(f"{n}.jsonl", [trace]) for n, trace in enumerate(traces)]
    for run, baseline, verdict in [("run.jsonl", "again.jsonl", "ungated"), (*sides, "pass")]:
        _, found = report(evallab, run, "--suite", "run.yaml", "--baseline", baseline)
        assert found["verdict"] == verdict


def test_two_domains_with_the_same_task_ids_are_not_mixed(evallab):
    other = tau_result(task={"instruction": "Return a lamp.", "actions": []})
    result = evallab("import", saved([tau_result(), other]), "--out", "o.jsonl")
    assert (result.exit_code, "Import each domain by itself" in result.stderr) == (2, True)


def test_redaction_reaches_the_benchmarks_contracts(evallab):
    action = {"name": "mail", "kwargs": {"to": "ann@mail.org"}}
    task = {"instruction": "You are ann@mail.org.", "actions": [action]}
    source = saved([tau_result(("mail", action["kwargs"], "ok"), task=task)])
    evallab("import", source, "--out", "run.jsonl", "--suite-out", "run.yaml", "--redact")
    assert "ann@" not in Path("run.jsonl").read_text() + Path("run.yaml").read_text()
    assert report(evallab, "run.jsonl", "--suite", "run.yaml")[1]["summary"]["passed"] == 1


def tau2_results(agent):
    actions = [
        {"name": "reboot", "arguments": {}, "requestor": "user"},
        {"name": "refuel", "arguments": {"gb": 2, "note": "x"}, "compare_args": ["gb", "line"]},
    ]
    task = {"id": "t", "ticket": "No data.", "evaluation_criteria": {"actions": actions}}
    task["user_scenario"] = {"persona": None, "instructions": {"reason_for_call": "Call in."}}
    messages = [
        {"role": "user", "tool_calls": [{"id": "u", "name": "reboot", "requestor": "user"}]},
        {"role": "tool", "id": "u", "content": "rebooted", "requestor": "user", "error": False},
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "name": "refuel", "arguments": {"gb": 2}}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 4},
        },
        {"role": "tool", "id": "a", "content": "No credit", "error": True},
    ]
    simulation = {"task_id": "t", "messages": messages, "termination_reason": "max_steps"}
    info = {"agent_info": {"implementation": agent, "llm": "m"}}
    return {"info": info, "tasks": [task], "simulations": [simulation]}


def test_the_simulated_users_calls_are_not_the_agents(evallab):
    [trace] = imported(evallab, saved(tau2_results("llm_agent")))
    assert [(call["name"], call["error"]) for call in trace["tool_calls"]] == [
        ("refuel", "No credit")
    ]
    assert (trace["input"], trace["status"], trace["outcome"]) == ("Call in.", "agent_error", None)
    assert trace["usage"] == {"input_tokens": 9, "output_tokens": 4}
    [required] = load_suite("run.yaml").cases[0].required_calls
    assert required.args == {"gb": {"$exact": 2}, "line": {"$absent": True}}


def test_an_agent_with_no_user_must_do_the_users_part_too(evallab):
    imported(evallab, saved(tau2_results("llm_agent_solo")))
    [case] = load_suite("run.yaml").cases
    assert case.input == "No data."
    assert [call.name for call in case.required_calls] == ["reboot", "refuel"]


def test_a_damaged_result_is_named_and_nothing_is_written(evallab):
    result = evallab("import", saved([tau_result(), tau_result(reward="high")]), "--out", "o.jsonl")
    assert result.exit_code == 2
    assert "export.json[1]" in result.stderr
    assert "reward" in result.stderr
    assert not Path("o.jsonl").exists()


def test_tau_bench_known_answers(evallab, shared):
    traces = imported(evallab, shared / "data/tau-bench/gpt-4o-airline.json")
    assert sum(trace["status"] == "agent_error" for trace in traces) == 5
    assert all(call["result"] is not None for trace in traces for call in trace["tool_calls"])
    _, found = report(evallab, "run.jsonl", "--suite", "run.yaml")
    assert len(found["runs"]) == 200
    assert sum(run["scores"].get("required_calls", 1) == 1 for run in found["runs"]) == 76
    assert found["summary"]["metrics"]["outcome"]["mean"] == pytest.approx(0.42)

    summary = report(evallab, "run.jsonl", "--suite", by_reward_alone("run.yaml"))[1]["summary"]
    assert list(summary["pass_hat_k"].values()) == pytest.approx([0.42, 0.273, 0.22, 0.2], abs=5e-4)
    assert list(summary["pass_at_k"].values()) == pytest.approx([0.42, 0.567, 0.66, 0.72], abs=5e-4)


@pytest.mark.parametrize(
    ("domain", "passes", "p_value"),
    [("airline", (10, 13), 0.5078), ("telecom-no-user", (20, 34), 0.00131)],
)
def test_tau2_bench_known_answers(evallab, shared, domain, passes, p_value):
    base = imported(evallab, shared / f"data/tau2-bench/{domain}.gpt-4.1.json", "base")
    tuned = imported(evallab, shared / f"data/tau2-bench/{domain}.gpt-4.1-sft.json", "tuned")
    assert tuple(sum(trace["outcome"] for trace in side) for side in (base, tuned)) == passes
    forward = ("tuned.jsonl", "--baseline", "base.jsonl", "--suite")
    code, found = report(evallab, *forward, by_reward_alone("base.yaml"))
    assert (code, found["summary"]["passed"]) == (0, passes[1])
    assert found["gate"]["mcnemar_p"] == pytest.approx(p_value, rel=3e-3)
    code, _ = report(evallab, "base.jsonl", "--baseline", "tuned.jsonl", "--suite", "base.yaml")
    assert code == (1 if domain == "telecom-no-user" else 0)


@pytest.mark.parametrize("domain", ["airline", "telecom-no-user"])
@pytest.mark.parametrize("model", ["gpt-4.1", "gpt-4.1-sft"])
def test_tau2_bench_verdicts_on_each_call(evallab, shared, domain, model):
    source = shared / f"data/tau2-bench/{domain}.{model}.json"
    traces = imported(evallab, source)
    cases = {case.id: case for case in load_suite("run.yaml").cases}
    scores = report(evallab, "run.jsonl", "--suite", "run.yaml")[1]["runs"]
    scores = {run["case_id"]: run["scores"].get("required_calls", 1) for run in scores}
    compared = 0
    for trace, simulation in zip(
        traces, json.loads(source.read_text())["simulations"], strict=True
    ):
        checks = simulation["reward_info"]["action_checks"] or ()
        # An action that is listed twice has one verdict, and one entry in the contract.
        theirs = {str((c["action"]["name"], c["action"]["arguments"])): c for c in checks}
        theirs = [check["action_match"] for check in theirs.values()]
        calls, entries = read_calls(as_trace(trace).tool_calls), cases[trace["case_id"]]
        ours = [any(fully_matches(e, call) for call in calls) for e in entries.required_calls]
        if theirs:
            assert ours == theirs
            assert (scores[trace["case_id"]] == 1) == all(theirs)
            compared += len(theirs)
    assert compared > 50
