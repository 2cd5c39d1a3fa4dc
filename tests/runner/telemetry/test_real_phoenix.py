"""Spans and scores, read back from a real Phoenix on its default port.

Its gRPC port listens on every interface, so the test runs itself again in a network namespace.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from evaluation.clients.phoenix import DEFAULT_ADDRESS, DEFAULT_PROJECT
from tests.builders import REPOSITORY, read_jsonl
from tests.scripted_ollama import reply, scripted_ollama

pytestmark = pytest.mark.heavy

PHOENIX = REPOSITORY / os.environ.get("PHOENIX", ".venv/phoenix/bin/phoenix")
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]
QUIET = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
}


def eventually(look, tries):
    for _ in range(tries):
        with suppress(httpx.HTTPError):
            if found := look():
                return found
        time.sleep(1)
    pytest.fail(f"Phoenix did not answer as expected in {tries} tries")


@contextmanager
def real_phoenix(env):
    env = env | QUIET | {"PHOENIX_WORKING_DIR": str(Path("phoenix").resolve())}
    with subprocess.Popen([PHOENIX, "serve"], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            with httpx.Client(base_url=DEFAULT_ADDRESS, trust_env=False, timeout=60) as client:
                eventually(
                    lambda: server.poll() is not None or client.get("/healthz").is_success, 600
                )
                assert server.poll() is None, "Phoenix stopped as it started"
                yield client
        finally:
            server.kill()


def test_spans_and_scores_are_read_back_from_phoenix(folder, request):
    if not PHOENIX.exists():
        pytest.skip("Phoenix is not installed; make test-all installs it")
    if "IN_NAMESPACE" not in os.environ:
        if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
            pytest.skip("no network namespace can be made here")
        again = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "-m", "heavy", request.path]
        done = subprocess.run(again, env=os.environ | {"IN_NAMESPACE": "1"}, cwd=REPOSITORY)
        assert done.returncode == 0
        return

    env = {k: v for k, v in os.environ.items() if not k.startswith(("PHOENIX_", "EVALLAB_"))}
    with real_phoenix(env) as client, scripted_ollama() as ollama:
        env |= {"OLLAMA_HOST": f"127.0.0.1:{ollama.server_port}", "MODEL": "scripted"}
        env |= {"PYTHONPATH": str(REPOSITORY)}

        def python(*args, typed=None, **more):
            subprocess.run([sys.executable, *args], env=env | more, input=typed, check=True)

        def read(project, what, **params):
            found = client.get(f"/v1/projects/{project}/{what}", params=params)
            return found.raise_for_status().json()["data"]

        def spans(project):
            by_kind = {span["span_kind"]: span for span in read(project, "spans")}
            return "AGENT" in by_kind and by_kind

        look_up = reply(calls=[("get_account", {"account_id": "ACC-1001"})])
        ollama.script = [look_up, reply("You are on Starter.")]
        chosen = ["--suite=evaluation.golden_dataset:SUITE", "--only=account-plan"]
        python("-m", "evaluation.capture", *chosen, "--agent=support_agent:make_agent")
        python("-m", "evaluation", "annotate", *chosen)

        seen = eventually(lambda: spans(DEFAULT_PROJECT), 60)
        assert seen.keys() == {"AGENT", "CHAIN", "LLM", "TOOL"}
        assert "Which plan are we on?" in seen["AGENT"]["attributes"]["input.value"]
        assert "You are on Starter." in seen["AGENT"]["attributes"]["output.value"]
        assert "ACC-1001" in seen["TOOL"]["attributes"]["input.value"]
        assert "Team plan" in seen["TOOL"]["attributes"]["output.value"]
        (ids,) = read_jsonl("results/latest.jsonl")[0]["metadata"]["spans"]
        assert seen["AGENT"]["context"] == ids

        python("-m", "evaluation", "annotate", *chosen)
        notes = read(DEFAULT_PROJECT, "span_annotations", span_ids=ids["span_id"], limit=99)
        scores = {note["name"]: note["result"] for note in notes}
        assert len(scores) == len(notes), "a second run replaces the scores"
        assert (scores["required_calls"]["score"], scores["passed"]["label"]) == (1, "fail")
        assert scores["answer"]["explanation"] == 'the answer lacks "Team"'

        chat = [REPOSITORY / "support_agent.py", "--redact"]
        python(*chat, typed=b"I am dana@example.com\n", PHOENIX_PROJECT_NAME="chat")
        masked = eventually(lambda: spans("chat"), 60)
        assert "EMAIL_1" in masked["AGENT"]["attributes"]["input.value"]
        assert "dana@" not in str(read("chat", "spans"))
