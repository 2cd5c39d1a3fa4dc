import threading
from http.client import HTTPConnection
from pathlib import Path

import pytest

from evaluation.commands.history import chosen_history
from evaluation.files.jsonl import sole_writer
from evaluation.history.dashboard import open_dashboard
from tests.builders import case, trace, write_jsonl, write_suite
from tests.hostile import HOSTILE

IDS = [f"case-{n}" for n in range(12)]


def write_run(name, day, *calls, ids=IDS, **fields):
    moment = f"2026-01-{day:02}T00:00:00Z"
    write_jsonl(name, [trace(i, *calls, captured_at=moment, **fields) for i in ids])


@pytest.fixture
def dashboard(folder):
    write_suite(*(case(case_id, required_calls=["look"]) for case_id in IDS))
    write_run("good.jsonl", 1, "look")
    write_run("bad.jsonl", 2)
    history = chosen_history((), "suite.json", ())
    with open_dashboard(lambda: history, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.id_of = lambda name: next(run.id for run in history.runs() if name in run.paths)
        yield server
        server.shutdown()


def get(dashboard, path="/", **headers):
    connection = HTTPConnection("127.0.0.1", dashboard.server_port)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def compared(dashboard, run, baseline):
    ids = f"run={dashboard.id_of(run)}&baseline={dashboard.id_of(baseline)}"
    return get(dashboard, f"/report?{ids}")[1]


def test_any_two_runs_are_compared_either_way(dashboard):
    assert ">REGRESSION<" in compared(dashboard, "bad.jsonl", "good.jsonl").upper()
    assert ">PASS<" in compared(dashboard, "good.jsonl", "bad.jsonl").upper()


def test_a_partial_run_says_so_and_is_not_joined_to_the_trend(dashboard):
    lines = get(dashboard)[1].count('class="path"')
    write_run("part.jsonl", 3, "look", ids=IDS[:2])
    page = get(dashboard)[1]
    assert "Pass rate, oldest first: 100%; 0%; 100%" in page
    assert ("latest 100% (partial)" in page, page.count('class="path"')) == (True, lines)
    report = compared(dashboard, "part.jsonl", "good.jsonl")
    assert (">UNUSABLE<" in report, "has no run of 10 of 12 cases" in report) == (True, True)


def test_it_blocks_neither_a_capture_nor_history_and_shows_the_new_run(dashboard, evallab):
    assert get(dashboard)[0] == 200
    Path("mine.py").write_text("def answer(prompt):\n    return {'answer': '', 'tool_calls': []}\n")
    done = evallab("capture", "--suite=suite.json", "--agent=mine:answer", "--out=bad.jsonl")
    assert (done.exit_code, evallab("history", "--suite=suite.json").exit_code) == (0, 0)
    with sole_writer("bad.jsonl"):
        page = get(dashboard)[1]
    assert "mine:answer" in page
    assert ".history/bad." in page


def test_it_answers_only_on_loopback_and_to_its_own_name(dashboard):
    assert dashboard.socket.getsockname()[0] == "127.0.0.1"
    assert get(dashboard, Host="localhost:9")[0] == 200
    for host in ("site.test", "localhost.site.test", ""):
        status, page = get(dashboard, Host=host)
        assert (status, "good.jsonl" in page) == (403, False)


def test_it_serves_no_file(dashboard):
    for path in ("/suite.json", "/../suite.json", "/report", "/.history/index-1.duckdb"):
        assert get(dashboard, path)[0] == 404
    assert get(dashboard, "/report?run=good.jsonl")[0] == 400
    assert (
        get(dashboard, f"/report?run={dashboard.id_of('bad.jsonl')}&baseline=good.jsonl")[0] == 400
    )


def test_text_stays_text(dashboard):
    write_run("<b>.jsonl", 3, agent_config={"model": HOSTILE[0], "agent": HOSTILE[1]})
    page = get(dashboard)[1]
    assert "&lt;b&gt;.jsonl" in page
    assert not any(text in page for text in HOSTILE[:2])


def test_a_busy_port_is_named(dashboard, evallab):
    result = evallab("dashboard", "--suite=suite.json", f"--port={dashboard.server_port}")
    assert (result.exit_code, "Choose another with --port" in result.stderr) == (2, True)
