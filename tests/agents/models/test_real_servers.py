"""The examples, with the small model and real servers on loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.models.servers import EXAMPLES, RULES, free_port, listening, says
from tests.builders import case, read_jsonl, write_suite

pytestmark = pytest.mark.heavy

OGX = "ogx==1.5.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-eval-lab"


def copy_example(name):
    ignore = shutil.ignore_patterns("results", ".*")
    shutil.copytree(EXAMPLES / name, ".", ignore=ignore, dirs_exist_ok=True)
    settings = Path("evallab.toml")
    settings.write_text(settings.read_text().replace("smollm2-tools:1.7b", os.environ["MODEL"]))


def report(evallab, *args):
    found = json.loads(evallab("report", *args, "--format", "json").stdout)
    assert found["verdict"] == "ungated", found["problems"]
    return found["summary"]


@pytest.fixture(scope="session")
def ogx():
    """The one on PATH, or else one installed once beside the small model."""
    folder = CACHE / OGX.replace("==", "-")
    if found := shutil.which("ogx") or shutil.which("ogx", path=folder / "bin"):
        return found
    names = [f"python3.{minor}" for minor in (12, 13, 14)]
    places = [path for name in names for path in Path.home().glob(f".pyenv/versions/*/bin/{name}")]
    python = next(filter(None, [*places, *map(shutil.which, names)]), None)
    assert python, "OGX needs Python 3.12 or newer on PATH"
    subprocess.run([python, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", OGX], check=True)
    return str(folder / "bin" / "ogx")


def test_filesystem_server_and_tool_selection(evallab):
    copy_example("filesystem")
    check = json.loads(evallab("mcp-check", "--format", "json").stdout)
    tools = check["servers"][0]["tools"]
    assert (check["verdict"], len(tools)) == ("pass", 14)
    cases = json.loads(evallab("validate", "suite.yaml", "--format", "json").stdout)["cases"]
    assert {case["category"] for case in cases} == {tool["name"] for tool in tools}

    assert evallab("capture").exit_code == 0
    summary = report(evallab)
    low, high = summary["pass_rate_ci"]
    assert summary["runs"] == 28
    assert 0 < low < summary["pass_rate"] <= high
    assert Path("project/docs/plan.txt").exists()  # One task asks to move it.


def test_ogx_in_front_of_ollama(evallab, ogx):
    copy_example("business_rules")
    start = [sys.executable, "-m", "evaluation", "llama-stack", "--ogx", ogx]
    with (
        listening([*RULES, "--transport", "streamable-http"], free_port()) as rules,
        listening(start, free_port()) as stack,
    ):
        flags = ["--agent", "stack", "--base-url", stack, "--mcp", f"{rules}/mcp"]
        result = evallab("capture", *flags)
    assert result.exit_code == 0, result.output
    summary = report(evallab, "--agent", "stack")
    assert summary["runs"] == 6
    assert summary["passed"] > 0
    calls = [call for trace in read_jsonl("results/stack.jsonl") for call in trace["tool_calls"]]
    assert any(str(call["result"]).startswith("Delivery costs 27 euros.") for call in calls)


@pytest.mark.parametrize("kind", ["ollama", "openai", "anthropic"])
def test_the_full_loop_on_each_of_ollamas_apis(evallab, kind):
    from evaluation.clients.ollama import ollama_url

    copy_example("business_rules")
    question = "What is the delivery fee for an order of 200 euros going 9 km?"
    flags = ["--agent", f"{kind}/{os.environ['MODEL']}", "--base-url", ollama_url()]
    # The model's own context size, so that it is not loaded again for the other routes.
    flags += ["--model-option", "num_ctx=4096"] if kind == "ollama" else []
    suite = write_suite(case(input=question))
    result = evallab("capture", "--suite", suite, *flags, "--mcp", subprocess.list2cmdline(RULES))
    assert result.exit_code == 0, result.output
    (trace,) = read_jsonl("results/latest.jsonl")
    assert trace["tool_calls"][0]["result"].startswith("Delivery costs 27 euros.")
    assert "27" in trace["answer"]
    assert trace["usage"]["input_tokens"] > 0
    assert trace["agent_config"]["hides_unknown_tools"]


def test_the_filesystem_server_really_runs_calls(capture, model):
    copy_example("filesystem")
    write = ("write_file", {"path": "note.txt", "content": "hello"})
    reads = [("read_text_file", {"path": name}) for name in ("note.txt", "absent.txt")]
    model.replies = [says("", write), says("", *reads), says("Done.")]
    _, read, missed = capture("ollama").trace["tool_calls"]
    assert Path("project/note.txt").read_text() == read["result"] == "hello"
    assert "ENOENT" in missed["error"]
