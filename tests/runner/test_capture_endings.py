"""However a capture ends, the file that it leaves says nothing false."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from evaluation import EvalError, capture_suite, read_traces
from evaluation.files.capture_marker import unfinished_capture
from tests.builders import case, read_jsonl, suite_of, write_suite
from tests.chat_server import completion, serving

OUT = Path("results/latest.jsonl")
DIED = "is from before the latest capture"
AGENT = """
import os, threading

def step(name):
    exec(os.environ.get(name, ""))

step("ON_IMPORT")

def agent(prompt):
    step("ON_RUN")
    return {"answer": "ok", "tool_calls": []}

def other(prompt):
    return agent(prompt)
"""
LINGER = "threading.Thread(target=threading.Event().wait, daemon=False).start()"


@pytest.fixture
def project(folder, evallab):
    write_suite(case("b", tags=["smoke"]), case("a"), case("c"))
    Path("mine.py").write_text(AGENT)
    Path("evallab.toml").write_text('suite = "suite.json"\nagent = "mine:agent"\n')
    assert evallab("capture").exit_code == 0


def spawned(*args, **variables):
    command = [sys.executable, "-m", "evaluation", "capture", *args]
    env = os.environ | variables
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_it_says_when_every_run_crashed(project, evallab, monkeypatch):
    assert "Every run crashed" not in evallab("capture").stderr
    monkeypatch.setenv("ON_RUN", "{}['OPENAI_API_KEY']")
    assert "Every run crashed" not in evallab("capture", "--resume", "--repeats=2").stderr
    result = evallab("capture")
    assert (result.exit_code, "KeyError: 'OPENAI_API_KEY'" in result.stderr) == (0, True)
    assert "Every run crashed, so nothing was measured: such a run cannot be gated" in result.stderr


@pytest.mark.parametrize(
    ("args", "death"),
    [
        ([], {"ON_RUN": "os._exit(0)"}),
        ([], {"ON_IMPORT": "os.kill(os.getpid(), 9)"}),
        (["--suite=mine:suite"], {"ON_IMPORT": "os._exit(0)"}),
        (["--resume", "--repeats=2"], {"ON_RUN": "os._exit(0)"}),
    ],
)
def test_the_file_that_a_dead_capture_was_to_replace_is_not_green(project, evallab, args, death):
    before = OUT.read_bytes()
    shutil.copy(OUT, "copy.jsonl")
    spawned(*args, **death)
    assert OUT.read_bytes() == before
    assert evallab("capture", "--agent=absent:agent").exit_code == 2
    for command in (["report"], ["baseline"], ["compare", OUT, "copy.jsonl"]):
        result = evallab(*command)
        assert (result.exit_code, DIED in " ".join(result.output.split())) == (2, True)
    way_out = unfinished_capture(OUT).partition("run: evallab ")[2].partition(" (")[0]
    assert evallab(*way_out.split()).exit_code == 0
    assert evallab("report").exit_code == 0


def test_resuming_a_capture_that_died_at_once_does_not_adopt_the_old_runs(project, evallab):
    spawned(ON_RUN="os._exit(0)")
    assert evallab("capture", "--resume").stdout.endswith(": 3 ok.\n")


def test_the_mark_lapses_with_the_file_or_when_it_is_deleted(project):
    before = OUT.read_bytes()
    spawned(ON_RUN="os._exit(0)")
    OUT.write_bytes(before + b"\n")
    assert unfinished_capture(OUT) is None
    OUT.write_bytes(before)
    Path(unfinished_capture(OUT).rpartition("delete ")[2].removesuffix(")")).unlink()
    assert unfinished_capture(OUT) is None


def test_a_death_also_marks_the_files_of_the_agents_that_were_to_follow(project, evallab):
    both = ["--agent=mine:agent", "--agent=mine:other", "--out=runs"]
    evallab("capture", *both)
    spawned(*both, ON_RUN="os._exit(0)")
    assert [DIED in unfinished_capture(path) for path in Path("runs").glob("*.jsonl")] == [True] * 2


def test_a_refusal_or_ctrl_c_leaves_the_old_file_usable(project, evallab):
    assert evallab("capture", "--resume", "--timeout=7").exit_code == 2
    interrupt = "os.kill(os.getpid(), 2); threading.Event().wait()"
    assert spawned(ON_RUN=interrupt).returncode == 130
    assert evallab("report").exit_code == 0


def test_runs_that_could_not_be_written_leave_the_old_file_marked(project):
    def agent(prompt):
        return "ok"

    agent.agent_config = {"huge": "x" * (65 << 20)}
    with pytest.raises(EvalError, match="Shorten the case's input, or the agent's agent_config"):
        capture_suite(suite_of(case()), agent, OUT)
    assert DIED in unfinished_capture(OUT)


def test_git_picks_up_no_lock_and_no_marker(project, evallab):
    evallab("baseline")
    spawned(ON_RUN="os._exit(0)")
    for command in (["init", "-q"], ["add", "-A", "results", "baselines"]):
        subprocess.run(["git", *command], check=True)
    added = subprocess.check_output(["git", "ls-files"], text=True).split()
    assert added == ["baselines/baseline.jsonl", "results/latest.jsonl"]


@pytest.mark.parametrize(
    ("args", "variables", "code", "said"),
    [
        ([], {"ON_RUN": LINGER}, 0, "3 ok"),
        (["--retries=0"], {"ON_RUN": f"{LINGER}; raise ConnectionError"}, 2, "3 infra_error"),
        (["--agent=mine:agnet"], {"ON_IMPORT": LINGER}, 2, "Did you mean"),
    ],
)
def test_a_thread_left_running_does_not_hold_up_the_exit(project, args, variables, code, said):
    result = spawned(*args, **variables)
    assert (result.returncode, said in result.stdout + result.stderr) == (code, True)


@pytest.mark.parametrize("way", ["To run the rest: ", "To go back: "])
@pytest.mark.parametrize("selection", ["--only=b", "--tag=smoke"])
def test_a_selection_over_a_whole_run_gives_working_ways_back(project, evallab, selection, way):
    said = evallab("capture", selection, "--timeout=9", "--repeats=2", "--redact").stderr
    assert "It has lost the runs of 2 cases (a, c)" in said
    assert evallab("report").exit_code == 2
    program, *words = shlex.split(said.partition(way)[2].partition("\n")[0])
    if program == "evallab":
        assert "4 ok; kept 2" in evallab(*words).stdout
    else:
        subprocess.run([program, *words], check=True)
    assert evallab("report").exit_code == 0


def test_a_selection_that_loses_nothing_says_nothing(project, evallab):
    assert "lost" not in evallab("capture", "--only=b", "--resume").stderr
    evallab("capture", "--only=b")
    assert "lost" not in evallab("capture", "--only=b").stderr


def test_the_way_back_repeats_no_key(project, evallab):
    url = "--agent=http://ann:hunter2@127.0.0.1:{}"
    with serving(completion("Hi")) as server:
        said = evallab("capture", "--only=b", url.format(server.server_port)).stderr
    assert ("repeat this command with --resume" in said, "hunter2" in said) == (True, False)


def test_a_finished_file_is_in_the_suites_order_whichever_run_ended_first(folder):
    first_is_on_disk = threading.Event()

    def agent(prompt):
        return str(prompt == "ask a" or first_is_on_disk.wait(60))

    def on_progress(capture):
        if capture.finished:
            assert len(read_jsonl(OUT)) >= capture.finished
            first_is_on_disk.set()

    suite = suite_of(case("b"), case("a"))
    capture_suite(suite, agent, OUT, repeats=2, concurrency=4, on_progress=on_progress)
    order = [(run.case_id, run.trial) for run in read_traces(OUT)]
    assert order == [("b", 0), ("b", 1), ("a", 0), ("a", 1)]
    assert not list(OUT.parent.glob(".history/*.jsonl"))


def test_resuming_orders_the_very_same_lines_and_puts_strangers_last(project, evallab):
    b, a, c = OUT.read_bytes().replace(b'"format":1', b'"format": 1').splitlines(keepends=True)
    OUT.write_bytes(c + a + b)
    write_suite(case("new"), case("b"))
    evallab("capture", "--resume", "--only=new")
    new, *kept = OUT.read_bytes().splitlines(keepends=True)
    assert (b'"new"' in new, kept) == (True, [b, a, c])
    assert not list(OUT.parent.glob(".history/*.jsonl"))
