"""What commit fa14458 released. A program written against it must keep working."""

import json
import re
import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.builders import REPOSITORY, case, trace, write_jsonl, write_suite
from tests.chat_server import Reply, serving
from tests.released.surface import facts


def python_m(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def project(folder):
    ids = [f"case-{n}" for n in range(12)]
    write_suite(*(case(case_id, required_calls=["look"]) for case_id in ids))
    for name, failures in (("good", 0), ("slip", 2), ("bad", 12)):
        runs = [trace(i, *["look"] * (n >= failures)) for n, i in enumerate(ids)]
        write_jsonl(f"{name}.jsonl", runs)
    write_jsonl("part.jsonl", [trace(ids[0], "look")])
    write_jsonl("spans.jsonl", [trace(ids[0], metadata={"spans": [{"span_id": "a" * 16}]})])
    (folder / "evallab.toml").write_text('suite = "suite.json"\nretries = 0\n')


def test_names_signatures_flags_settings_marks_fixtures_and_report_keys(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    released = (REPOSITORY / "tests/fixtures/surface-fa14458.txt").read_text().splitlines()
    assert sorted(set(released) - set(facts())) == []


@pytest.mark.parametrize(
    ("module", "flag"),
    [
        ("evaluation", "--version"),
        ("evaluation.capture", "--repeats"),
        ("evaluation.report", "--baseline"),
        ("evaluation.judge", "--model"),
        ("evaluation.agreement", "--min-kappa"),
    ],
)
def test_entry_points(module, flag):
    done = python_m(module, "--help")
    assert (done.returncode, flag in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "verdict", "code"),
    [
        ("good.jsonl", "ungated", 0),
        ("good.jsonl --baseline slip.jsonl", "pass", 0),
        ("slip.jsonl --baseline good.jsonl", "inconclusive", 0),
        ("bad.jsonl --baseline good.jsonl", "regression", 1),
        ("part.jsonl --baseline good.jsonl", "unusable", 2),
        ("slip.jsonl --baseline good.jsonl --strict", "inconclusive", 3),
    ],
)
def test_exit_codes(project, evallab, arguments, verdict, code):
    result = evallab("report", *arguments.split(), "--format", "json")
    assert (json.loads(result.stdout)["verdict"], result.exit_code) == (verdict, code)


def test_bad_input_exits_2(project, evallab):
    assert evallab("report", "good.jsonl", "--only", "nothing").exit_code == 2
    assert evallab("report", "--no-such-flag").exit_code == 2


def test_dashboard_routes(project):
    command = [sys.executable, "-u", "-m", "evaluation", "dashboard", "--port", "0", "--from", "."]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with urlopen(address) as front:
                assert front.headers.get_content_type() == "text/html"
            listing = python_m("evaluation", "history", "--from", ".", "--format", "json").stdout
            ids = {run["paths"][0]: run["id"] for run in json.loads(listing)["runs"]}
            route = f"report?run={ids['bad.jsonl']}&baseline={ids['good.jsonl']}"
            with urlopen(address + route) as page:
                assert "REGRESSION" in page.read().decode().upper()
        finally:
            server.terminate()


CAPTURE = "capture --only case-0 --out new.jsonl"


@pytest.mark.parametrize(
    ("command", "address", "sent"),
    [
        (CAPTURE, "AGENT_URL", "AGENT_API_TOKEN"),
        (f"{CAPTURE} --agent ollama/m", "OLLAMA_HOST", "OLLAMA_API_KEY"),
        (f"{CAPTURE} --agent openai/m", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        (f"{CAPTURE} --agent anthropic/m", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        (f"{CAPTURE} --agent llama-stack/m", "LLAMA_STACK_URL", "LLAMA_STACK_API_KEY"),
        ("doctor", "MODEL_1_URL", "MODEL_1_API_TOKEN MODEL_1_MODEL"),
        ("mcp-check", "MCP_SERVER_1_URI", "MCP_SERVER_1_API_TOKEN"),
        ("judge good.jsonl", "EVAL_JUDGE_BASE_URL", "EVAL_JUDGE_API_KEY EVAL_JUDGE_MODEL"),
        ("annotate spans.jsonl", "PHOENIX_COLLECTOR_ENDPOINT", "PHOENIX_API_KEY"),
    ],
)
def test_environment_variables(project, evallab, monkeypatch, command, address, sent):
    values = {name: f"value-{number}-0123456789" for number, name in enumerate(sent.split())}
    with serving(Reply({"error": "no"}, 404), Reply({"error": "no"}, 400)) as server:
        for name, value in {address: server.url, **values}.items():
            monkeypatch.setenv(name, value)
        evallab(*command.split())
    assert [name for name, value in values.items() if value not in repr(server.asked)] == []
