import json
from itertools import count
from pathlib import Path

import pytest

from tests.builders import write_jsonl, write_suite


class Project:
    """A suite, its baseline and its latest run, as a team keeps them."""

    def __init__(self, evallab):
        self.evallab, self._captures = evallab, count()
        Path("evallab.toml").write_text('suite = "suite.json"\n')

    def suite(self, *cases, **top):
        write_suite(*cases, **top)

    def capture(self, runs):
        run_id = f"run-{next(self._captures)}"
        write_jsonl("results/latest.jsonl", [{"run_id": run_id, **run} for run in runs])

    def baseline(self, runs):
        self.capture(runs)
        result = self.evallab("baseline")
        assert result.exit_code == 0, result.stderr

    def report(self, runs=None, *flags):
        if runs is not None:
            self.capture(runs)
        result = self.evallab("report", "--format=json", *flags)
        report = json.loads(result.stdout)
        edits = {}
        for change in report["suite_changes"]:
            edits.setdefault(change["kind"], []).extend(change["cases"] or [change["what"]])
        return report | {"exit": result.exit_code, "edits": edits}

    def accept(self, *flags):
        return self.evallab("accept", "--reason", "It is meant so", *flags)


@pytest.fixture
def project(evallab):
    return Project(evallab)
