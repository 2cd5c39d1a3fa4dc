"""Agents in the settings and in `.env`, the HTTP flags, and `doctor`."""

import json
import os
from pathlib import Path

import pytest

from tests.agents.models.servers import ADD, EXAMPLES, executed, raw_server, says
from tests.builders import case, read_jsonl, write_suite
from tests.chat_server import Reply, completion, serving

KEY = "sk-live-0123456789abcdef"


@pytest.fixture
def two_models(folder, model):
    write_suite(case("a", required_calls=["add"]))
    Path("evallab.toml").write_text('suite = "suite.json"\nmode = "select"\n')
    lines = [
        f"MODEL_1_URL={model.url}/v1",
        f'export MODEL_1_API_TOKEN="{KEY}"  # ours',
        "MODEL_1_MODEL=openai/gpt-oss",
        f"MODEL_2_URL={model.url}",
        "MODEL_2_MODEL=m",
        "MODEL_2_PROVIDER=ollama",
        f"MCP_SERVER_1_COMMAND={raw_server(ADD)}",
        "somebody else's line",
    ]
    Path(".env").write_text("\r\n".join(lines), encoding="utf-8-sig", newline="")


def test_models_in_env_are_captured_at_once_and_compared(evallab, model, two_models):
    model.replies = [says("", ("add", {"a": 1, "b": 2})), says("No.")]
    result = evallab("capture", "--all-agents")
    assert result.exit_code == 0
    assert model.chats[0].body["model"] == "openai/gpt-oss"
    assert [chat.headers.get("authorization") for chat in model.chats] == [f"Bearer {KEY}", None]
    hint = result.stderr.rpartition("evallab ")[2].split()
    assert hint[:3] == ["compare", "results/openai-gpt-oss.jsonl", "results/m.jsonl"]
    assert evallab(*hint).exit_code == 0
    assert "0 passed" in evallab("report", "--agent", "m").stdout


def test_one_failing_agent_stops_no_other(evallab, model, two_models):
    model.pages["/api/tags"] = {"models": []}
    result = evallab("capture", "--agent", "m", "--agent", "openai-gpt-oss", "--out", "runs")
    assert result.exit_code == 2
    assert "ollama pull m" in result.stderr
    assert [path.name for path in Path("runs").glob("*.jsonl")] == ["openai-gpt-oss.jsonl"]


def test_each_agent_has_its_own_suite_baseline_and_limits(evallab):
    Path("bots.py").write_text("def say(prompt): return 'yes'")
    write_suite(case("a"))
    write_suite(case("b"), path="other.json")
    Path("evallab.toml").write_text(
        'suite = "suite.json"\nbaseline = "main.jsonl"\nrepeats = 2\n'
        '[agents.one]\nagent = "bots:say"\n'
        '[agents.two]\nagent = "bots:say"\nsuite = "other.json"\nrepeats = 1\ntimeout_s = 7\n'
    )
    assert evallab("capture", "--all-agents").exit_code == 0
    assert [trace["case_id"] for trace in read_jsonl("results/one.jsonl")] == ["a", "a"]
    (trace,) = read_jsonl("results/two.jsonl")
    assert (trace["case_id"], trace["agent_config"]["limits"]["timeout_s"]) == ("b", 7)

    assert "baselines/two.jsonl is now" in evallab("baseline", "--agent", "two").stdout
    evallab("capture", "--agent", "two")
    reports = [evallab("report", "--agent", name, "--format", "json") for name in ("one", "two")]
    assert [json.loads(report.stdout)["verdict"] for report in reports] == ["ungated", "pass"]
    assert "Did you mean 'two'" in evallab("report", "--agent", "twoo").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("MODEL_1_URL=http://127.0.0.1", "MODEL_1_MODEL is not"),
        (f"MODEL_1_MODEL=m\nMODEL_1_API_KEY={KEY}", "MODEL_1_API_TOKEN"),
        (f'\n\nMODEL_1_API_TOKEN="{KEY}', ".env:3"),
        (f"MODEL_1_MODEL=m\nMODEL_1_URL=user:{KEY}@host", "MODEL_1_URL is not a URL"),
        ("MODEL_1_MODEL=m\nMODEL_2_MODEL=m", "MODEL_2_NAME"),
        ("MODEL_1_MODEL=m\nMODEL_1_NAME=../up", "file names"),
        ("MODEL_1_MODEL=m\nMODEL_1_PROVIDER=olama", "Did you mean 'ollama'"),
        ("MODEL_1_PATH=/weights", "No agent is named"),
    ],
)
def test_faults_in_env_name_the_variable_and_show_no_key(evallab, text, words):
    Path(".env").write_text(text)
    result = evallab("capture", "--all-agents")
    assert result.exit_code == 2
    assert words in result.stderr
    assert KEY not in result.output


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--agent", "bots:say", "--mcp", "x"], "--mcp is for a model"),
        (["--agent", "ollama/m", "--no-stream"], "an agent at a URL"),
        (["--agent", "olama/m"], "ollama/MODEL"),
        (["--agent", "openai/m"], "OPENAI_API_KEY is not set"),
        (["--agent", "ollama/a", "--agent", "ollama/b", "--out", "x.jsonl"], "a folder"),
        (["--agent", "ollama/a:b", "--agent", "ollama/a-b"], "Two agents would write"),
        (["--agent", "ollama/m", "--mcp", "run 'this"], "quote"),
    ],
)
def test_bad_usage(evallab, flags, words):
    result = evallab("capture", "--suite", write_suite(case()), *flags)
    assert result.exit_code == 2
    assert words in result.stderr


def test_agent_url_and_the_http_flags(evallab):
    with serving(completion("Hello.")) as server:
        Path(".env").write_text(f"AGENT_URL={server.url}/chat/completions\nSHOP_KEY={KEY}\n")
        flags = ["--no-stream", "--token-env", "SHOP_KEY", "--header", "X-Team: blue"]
        assert evallab("capture", "--suite", write_suite(case()), *flags).exit_code == 0
    asked = server.asked[-1]
    assert (asked.headers["authorization"], asked.headers["x-team"]) == (f"Bearer {KEY}", "blue")
    assert not asked.body.get("stream")
    assert read_jsonl("results/latest.jsonl")[0]["answer"] == "Hello."


def test_doctor_checks_everything_and_runs_no_tool(evallab, model, two_models):
    Path("evallab.toml").write_text('suite = "suite.json"')
    model.replies = [says("", ("add", {"a": 1, "b": 2}))]
    with serving({"status": "healthy"}) as server:
        os.environ["AGENT_URL"] = server.url
        result = evallab("doctor")
    assert (result.exit_code, executed()) == (0, [])
    assert "5 of 5 checks passed" in result.stdout


def test_doctor_says_how_to_mend_each_failure(evallab, model, two_models):
    model.replies = [Reply({"error": f"bad key {KEY}"}, 401)]
    model.pages["/api/tags"] = {"models": []}
    Path("suite.json").unlink()
    result = evallab("doctor")
    assert result.exit_code == 2
    for words in ("check the key", "ollama pull m", "suite.json", "1 of 4 checks passed"):
        assert words in result.stdout
    assert KEY not in result.output


def test_doctor_does_not_pass_an_empty_folder(evallab):
    result = evallab("doctor")
    assert result.exit_code == 2
    assert "Nothing is configured" in result.stderr


def test_the_filesystem_example_gives_the_documented_figure(evallab, monkeypatch):
    monkeypatch.chdir(EXAMPLES / "filesystem")
    assert "Pass rate 39.3% (95% interval 23.6% to 57.6%)" in evallab("report").stdout
