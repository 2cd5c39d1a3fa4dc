import asyncio
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from evaluation import EvalError, InfraError, Limits, capture_suite, read_traces
from tests.builders import case, read_jsonl, suite_of, write_suite

OUT = Path("results/latest.jsonl")
CASES = [case(f"c{n}", required_calls=["look"]) for n in range(10)]
AGENT = """
import os, pathlib, time

def agent(prompt):
    with open("asked.log", "a") as log:
        print(prompt, file=log)
    print("chatter on stdout")
    if prompt == os.environ.get("DIE_AT"):
        os._exit(9)
    if prompt == os.environ.get("HANG_AT"):
        time.sleep(60)
    if pathlib.Path("down").exists() and prompt >= "ask c4":
        raise ConnectionError("server down")
    return {"answer": "ok", "tool_calls": [{"name": "look"}]}
"""


@pytest.fixture
def project(folder):
    write_suite(*CASES)
    Path("mine.py").write_text(AGENT)
    Path("prompt.txt").write_text("Be brief.\n")
    settings = 'suite = "suite.json"\nagent = "mine:agent"\nwatch = ["prompt.txt"]\nretries = 0\n'
    Path("evallab.toml").write_text(settings)


def asked():
    prompts = Path("asked.log").read_text().splitlines()
    Path("asked.log").write_text("")
    return prompts


def captured(agent, *cases, **options):
    capture_suite(suite_of(*cases or [case()]), agent, OUT, **options)
    return list(read_traces(OUT))


def spawn(*args):
    command = [sys.executable, "-m", "evaluation.capture", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_capture_then_report(project, evallab):
    result = evallab("capture")
    assert (result.exit_code, result.stdout) == (0, f"Captured 10 runs into {OUT}: 10 ok.\n")
    runs = read_jsonl(OUT)
    assert len({run["run_id"] for run in runs}) == 1
    assert set(runs[0]["agent_config"]["watched"]) == {"prompt.txt"}
    assert evallab("report").stdout.startswith("UNGATED  10 passed, of 10")


def test_each_repeat_is_a_real_call_with_its_own_seed(folder, evallab):
    seeds, works = [], itertools.cycle([True, False])

    def alternating(prompt, seed):
        seeds.append(seed)
        return {"answer": "", "tool_calls": ["look"] if next(works) else []}

    runs = captured(alternating, CASES[0], repeats=4)
    assert [run.seed for run in runs] == seeds == [1, 2, 3, 4]
    report = evallab("report", "--suite", write_suite(CASES[0]), "--format=json")
    summary = json.loads(report.stdout)["summary"]
    assert (summary["pass_hat_k"]["4"], summary["pass_at_k"]["4"]) == (0, 1)


def test_a_kill_loses_only_the_run_under_way(project, evallab, monkeypatch):
    monkeypatch.setenv("DIE_AT", "ask c7")
    killed = spawn()
    killed.communicate()
    assert killed.returncode == 9
    monkeypatch.delenv("DIE_AT")
    finished = OUT.read_bytes()
    OUT.write_bytes(finished + '{"format":1,"case_id":"c7","answer":"é'.encode()[:-1])
    report = evallab("report")
    assert report.exit_code == 2
    assert f"{OUT}:8: the last record is cut short" in report.stdout

    asked()
    assert evallab("capture", "--resume").exit_code == 0
    assert asked() == ["ask c7", "ask c8", "ask c9"]
    assert OUT.read_bytes().startswith(finished)
    assert len({run["run_id"] for run in read_jsonl(OUT)}) == 1
    assert evallab("report").exit_code == 0


def test_ctrl_c_ends_at_once_and_a_second_capture_is_kept_out(project, evallab, monkeypatch):
    monkeypatch.setenv("HANG_AT", "ask c2")
    first = spawn()
    try:
        while first.poll() is None and not (OUT.exists() and OUT.read_bytes().count(b"\n") == 2):
            time.sleep(0.02)
        second = evallab("capture")
        assert (second.exit_code, "another process is writing" in second.stderr) == (2, True)
    finally:
        first.send_signal(signal.SIGINT)
    _, errors = first.communicate(timeout=50)
    assert (first.returncode, len(read_jsonl(OUT))) == (130, 2)
    assert "--resume" in errors


def test_resume_runs_what_is_reworded_or_an_infra_error(project, evallab):
    Path("down").touch()
    assert evallab("capture", "--repeats=2").exit_code == 2
    assert "8 passed, 12 errors, of 20" in evallab("report").stdout
    Path("down").unlink()
    write_suite(CASES[0] | {"input": "reworded"}, *CASES[1:])
    asked()
    assert evallab("capture", "--resume").exit_code == 0
    assert sorted(asked()) == sorted(["reworded", *(f"ask c{n}" for n in range(4, 10))] * 2)
    assert evallab("report").exit_code == 0
    assert (evallab("capture", "--resume").exit_code, asked()) == (0, [])
    assert "planned 2 trials" in evallab("capture", "--resume", "--repeats=1").stderr


def test_resume_adds_the_line_feed_that_a_whole_last_record_lacks(project, evallab):
    evallab("capture", "--only=c0")
    OUT.write_bytes(OUT.read_bytes().rstrip())
    evallab("capture", "--resume")
    assert len(read_jsonl(OUT)) == 10


def test_a_changed_prompt_makes_the_run_stale_and_refuses_resume(project, evallab):
    evallab("capture")
    Path("prompt.txt").write_bytes(b"Be brief.\r\n")
    assert evallab("report").exit_code == 0
    Path("prompt.txt").write_text("Be thorough.\n")
    for command in (["report"], ["baseline"], ["capture", "--resume"]):
        result = evallab(*command)
        assert (result.exit_code, "prompt.txt" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--agent=absent:agent"], "no module 'absent'"),
        (["--agent=mine:agnet"], "Did you mean 'agent'"),
        (["--agent=mine:os"], "not a function"),
        (["--agent=broken:agent"], "broken.py:2: ZeroDivisionError"),
        (["--agent=os:rename"], "cannot be called with a prompt"),
        (["--only=nothing*"], "selects no case"),
        (["--repeats=0"], "--repeats"),
        (["--suite=absent.yaml"], "absent.yaml"),
        (["--out=suite.json"], "is an input"),
        (["--out=results"], "regular file"),
    ],
)
def test_a_failed_start_leaves_the_previous_file(project, evallab, args, cause):
    evallab("capture", "--only=c0")
    before = OUT.read_bytes()
    Path("broken.py").write_text("\n1 / 0\n")
    result = evallab("capture", *args)
    assert (result.exit_code, OUT.read_bytes()) == (2, before)
    assert cause in result.stderr


def test_a_replaced_file_is_kept(project, evallab):
    evallab("capture")
    before = OUT.read_bytes()
    evallab("capture", "--only=c0")
    assert [path.read_bytes() for path in OUT.parent.glob(".history/*.jsonl")] == [before]


class HttpError(Exception):
    def __init__(self, status_code):
        self.status_code = status_code


@pytest.mark.parametrize(
    ("error", "status", "attempts"),
    [
        (ValueError("bug"), "agent_error", 1),
        (SystemExit(3), "agent_error", 1),
        (HttpError(400), "agent_error", 1),
        (HttpError(401), "infra_error", 1),
        (HttpError(429), "infra_error", 2),
        (ExceptionGroup("tasks", [ConnectionResetError()]), "infra_error", 2),
        (InfraError("busy", retry_after_s=0.01), "infra_error", 2),
    ],
)
def test_only_the_infrastructure_is_retried(folder, error, status, attempts):
    calls = []

    def failing(prompt):
        calls.append(prompt)
        raise error

    (run,) = captured(failing, limits=Limits(retries=1))
    assert (run.status, len(calls), run.tool_calls) == (status, attempts, None)
    assert run.error


@pytest.mark.parametrize("kind", ["sync", "async", "async and blocking"])
def test_a_hung_run_fails_alone(folder, kind):
    release = threading.Event()

    def plain_agent(prompt):
        return str(prompt == "ask hang" and release.wait())

    async def async_agent(prompt):
        if kind == "async" and prompt == "ask hang":
            await asyncio.Event().wait()
        return plain_agent(prompt)

    agent = plain_agent if kind == "sync" else async_agent
    runs = captured(agent, case("hang"), case("fine"), limits=Limits(timeout_s=1.5))
    release.set()
    assert [run.status for run in runs] == ["agent_error", "ok"]
    assert "time limit of 1.5 s" in runs[0].error


def test_runs_overlap_under_concurrency_and_async_ones_share_a_loop(folder):
    together, loops = asyncio.Barrier(5), set()

    async def agent(prompt):
        loops.add(asyncio.get_running_loop())
        await together.wait()
        return prompt

    runs = captured(agent, *CASES, concurrency=5, limits=Limits(timeout_s=30))
    assert sorted(run.answer for run in runs) == [each["input"] for each in CASES]
    assert len(loops) == 1


def test_a_conversation_gets_its_history_and_one_session(folder):
    heard = []

    def agent(prompt, history, session_id):
        heard.append((history, session_id))
        asking = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": prompt}}]}
        result = {"role": "tool", "tool_call_id": "1", "content": "found"}
        reply = {"role": "assistant", "content": prompt.upper()}
        return [*history, {"role": "user", "content": prompt}, asking, result, reply]

    run, _ = captured(agent, case(input=["one", "two"]), case("next"))
    assert [(c.name, c.turn, c.result) for c in run.tool_calls] == [
        ("one", 0, "found"),
        ("two", 1, "found"),
    ]
    assert run.answer == "TWO"
    assert [message["content"] for message in heard[1][0]] == ["one", "ONE"]
    assert heard[0][1] == heard[1][1] != heard[2][1]


@pytest.mark.parametrize(
    ("reply", "status", "calls"),
    [
        ("text", "ok", None),
        ({"answer": "text"}, "ok", None),
        ({"answer": "text", "tool_calls": []}, "ok", []),
        ([{"role": "assistant", "content": "text"}], "ok", []),
        (None, "agent_error", None),
        ([], "agent_error", None),
        ({"text": "hi"}, "agent_error", None),
        ({"answer": "", "tool_calls": [{"args": {}}]}, "agent_error", None),
    ],
)
def test_what_a_function_may_return(folder, reply, status, calls):
    (run,) = captured(lambda prompt: reply)
    assert (run.status, run.tool_calls) == (status, calls)


def test_values_that_json_cannot_hold_lose_no_run(folder):
    loop = []
    loop.append(loop)
    args = {
        "nan": float("nan"),
        "big": 10**30,
        "huge": 10**5000,
        "raw": b"\xff",
        5: {1},
        "loop": loop,
    }
    (run,) = captured(
        lambda prompt: {"answer": "a\ud800", "tool_calls": [{"name": "f", "args": args}]}
    )
    assert (run.status, run.answer) == ("ok", "a\\ud800")
    assert run.tool_calls[0].args == {
        "nan": "nan",
        "big": 10**30,
        "huge": hex(10**5000),
        "raw": "\\xff",
        "5": [1],
        "loop": ["<list nested too deeply>"],
    }


def test_resume_is_refused_after_the_function_names_another_model(folder):
    def agent(prompt):
        return "hi"

    agent.agent_config = {"model": "one"}
    captured(agent)
    agent.agent_config = {"model": "two"}
    with pytest.raises(EvalError, match=r"agent_config has changed \(model\)"):
        captured(agent, resume=True)
