import os
import re
from unittest import mock

import pytest

from tests.agents.models.servers import scripted_model
from tests.builders import case, read_jsonl, write_suite

_OUTSIDE = re.compile(r"MODEL_\d|MCP_SERVER_|AGENT_|OPENAI_|ANTHROPIC_|LLAMA_STACK_|OLLAMA_API")


@pytest.fixture(autouse=True)
def own_environment():
    """Commands load `.env` into the environment, and no real key or address may reach a test."""
    kept = {name: value for name, value in os.environ.items() if not _OUTSIDE.match(name)}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
def model():
    with scripted_model() as server:
        yield server


@pytest.fixture
def capture(evallab, model):
    """Runs one case on the scripted model, and gives the result with its `.trace`."""

    def run(kind, *flags, **contract):
        suite = write_suite(case(**contract))
        agent = ["--agent", f"{kind}/m", "--base-url", model.url]
        result = evallab(
            "capture", "--suite", suite, *agent, "--out", "t.jsonl", "--retries", 0, *flags
        )
        result.trace = read_jsonl("t.jsonl")[-1] if os.path.exists("t.jsonl") else None  # noqa: PTH110
        return result

    return run
