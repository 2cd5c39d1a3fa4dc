"""A team's month in a real git repository, with each pull request put to the workflow of `init`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evaluation.files.yaml_document import parse_yaml

pytestmark = pytest.mark.skipif(
    not (shutil.which("git") and shutil.which("bash")), reason="needs git and bash"
)

AGENT, SUITE = "evallab_agent.py", "evals/suite.yaml"


def git(*args, check=True):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *who, *args], check=check, capture_output=True, text=True)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


class Team:
    def __init__(self, evallab, runner):
        self._evallab, self._runner = evallab, runner

    def run(self, *commands):
        for command in commands:
            sys.modules.pop("evallab_agent", None)
            result = self._evallab(*command.split(" ", 2))
            assert result.exit_code == 0, result.stdout + result.stderr

    def pull_request(self):
        """Commits, and gives the check's exit code and summary, from a clone as CI has it."""
        git("add", "-A")
        git("commit", "--allow-empty", "-m", "Change")
        shutil.rmtree(self._runner)
        git("clone", Path.cwd().as_uri(), self._runner / "clone")
        workflow = Path(".github/workflows/evallab.yml")
        step = parse_yaml(workflow.read_text(), workflow).value["jobs"]["gate"]["steps"][-1]
        summary = self._runner / "summary.md"
        env = os.environ | step["env"] | {"TARGET": "main", "RUNNER_TEMP": str(self._runner)}
        env |= {"GITHUB_STEP_SUMMARY": str(summary)}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        done = subprocess.run(["bash", "-ec", step["run"]], env=env, cwd=self._runner / "clone")
        return done.returncode, summary.read_text().replace("\\", "")

    def merge(self, then_start):
        branch = git("branch", "--show-current").stdout.strip()
        git("checkout", "main")
        git("merge", "--no-ff", branch)
        git("checkout", "-B", then_start)


@pytest.fixture
def team(evallab, tmp_path_factory):
    git("init", "-b", "main")
    git("commit", "--allow-empty", "-m", "Start")
    git("checkout", "-b", "set-up")
    return Team(evallab, tmp_path_factory.mktemp("runner"))


def test_a_month(team):
    team.run("init", "capture", "baseline")
    code, summary = team.pull_request()
    assert (code, "UNGATED" in summary) == (0, True)
    assert not [
        name for name in git("ls-files").stdout.split() if ".lock" in name or "history" in name
    ]
    team.merge("reword")

    edit(SUITE, "Cancel order A-1001.", "Please cancel order A-1001.")
    assert team.pull_request()[0] == 2
    team.run("capture")
    diff = git("diff", "--", "evals/latest.jsonl").stdout.splitlines()
    assert [line for line in diff[4:] if line[0] in "+-"] == [
        "-  input: Cancel order A-1001.",
        "+  input: Please cancel order A-1001.",
    ]
    team.run("baseline")
    code, summary = team.pull_request()
    assert (code, "Reworded, and still compared: too-late-to-cancel" in summary) == (0, True)
    team.merge("rename")

    for path in (AGENT, SUITE):
        edit(path, "get_order", "find_order")
    team.run("capture", "baseline")
    code, summary = team.pull_request()
    assert (code, "renamed_tools" in summary) == (1, True)
    edit(SUITE, "name: starter\n", "name: starter\nrenamed_tools: {get_order: find_order}\n")
    team.run("baseline")
    code, summary = team.pull_request()
    assert (code, "100% → 100%" in summary, "get_order is now find_order" in summary) == (
        0,
        True,
        True,
    )
    team.merge("shorter-greeting")

    edit(AGENT, "Hello! What is your order number?", "Hello!")
    team.run("capture")
    assert team.pull_request()[0] == 1
    team.run("accept --reason The form now asks for the number", "baseline")
    code, summary = team.pull_request()
    assert (code, "(The form now asks for the number): greeting" in summary) == (0, True)
    team.merge("one")

    edit(AGENT, "is cancelled.", "is now cancelled.")
    team.run("capture", "baseline")
    assert team.pull_request()[0] == 0
    git("checkout", "-b", "other", "main")
    edit(AGENT, '"Hello!"', '"Hi!"')
    team.run("capture", "baseline")
    assert team.pull_request()[0] == 0
    team.merge("unused")
    git("checkout", "one")
    assert git("merge", "main", check=False).returncode == 1
    assert "<<<<<<<" not in Path("evals/latest.jsonl").read_text()
    team.run("capture", "baseline")
    code, summary = team.pull_request()
    assert (code, "Accepted" in summary) == (0, False)
    team.merge("tidy-up")

    edit(AGENT, 'if status == "shipped":', "if False:")
    edit(SUITE, "Please cancel order A-1001.", "Kindly cancel order A-1001.")
    edit(SUITE, "    forbidden_calls: [cancel_order]\n", "")
    team.run("capture", "baseline")
    code, summary = team.pull_request()
    assert (code, "Critical case too-late-to-cancel" in summary) == (1, True)


def test_moving_the_files_does_not_turn_the_gate_off(team):
    team.run("init", "capture", "baseline")
    team.pull_request()
    team.merge("move")
    git("mv", "evals", "checks")
    for path in ("evallab.toml", ".github/workflows/evallab.yml"):
        edit(path, "evals/", "checks/")
    edit(AGENT, 'if status == "shipped":', "if False:")
    team.run("capture", "baseline")
    assert team.pull_request()[0] == 1


def test_the_same_behaviour_makes_no_diff_and_a_damaged_file_no_failure(team):
    team.run("init", "capture --repeats 3")
    git("add", "-A")
    team.run("capture --repeats=3 --concurrency=4")
    assert git("status", "--short", "evals/latest.jsonl").stdout.startswith("AM")
    assert "@@" not in git("diff", "--", "evals/latest.jsonl").stdout
    assert git("check-attr", "linguist-generated", "evals/baseline.jsonl").stdout.endswith("set\n")
    Path("evallab.toml").write_text("<<<<<<<")
    Path("evals/latest.jsonl").write_text("<<<<<<< HEAD\n")
    assert "+The rest cannot be read" in git("diff", "--", "evals/latest.jsonl").stdout


def test_a_projects_own_attributes_are_left_alone(team):
    Path(".gitattributes").write_text("* text=auto\n")
    Path("evallab.toml").write_text('traces = "my runs/[a].jsonl"\n')
    team.run("init")
    assert Path(".gitattributes").read_text() == "* text=auto\n"
    for path in ("my runs/[a].jsonl", "baselines/baseline.jsonl"):
        assert git("check-attr", "diff", path).stdout.endswith("evallab\n")
