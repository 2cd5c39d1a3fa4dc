"""Past runs: listed, queried and compared, all scored with today's suite."""

import hashlib
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

import evaluation
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.history.finding import trace_files
from evaluation.history.index import ask, open_index, past_runs
from evaluation.history.records import Answer, PastRun
from evaluation.history.rows import rows_of
from evaluation.results import Report
from evaluation.scorers import Scorer
from evaluation.scoring import scorer_table
from evaluation.wording import counted
from evaluation.workflows.reporting import build_report


@dataclass
class History:
    """`places` are trace files, and folders to search for them."""

    places: Sequence[Path]
    suite: Suite | None = None
    scorers: Sequence[Scorer] = ()
    _rules: str = field(init=False)

    def __post_init__(self) -> None:
        if self.suite:
            scorer_table(self.suite, self.scorers)  # A fault here is the suite's, not each run's.
        code = sorted(Path(evaluation.__file__).parent.rglob("*.py"))
        # A user's scorer may depend on anything, so its scores last only as long as this object.
        own = uuid.uuid4().hex if self.scorers else ""
        basis = msgspec.json.encode([self.suite, [file.stat().st_mtime_ns for file in code], own])
        self._rules = hashlib.sha256(basis).hexdigest()

    def runs(self, *, rebuild: bool = False) -> list[PastRun]:
        with self._index(rebuild) as index:
            return past_runs(index)

    def ask(self, sql: str, *, rebuild: bool = False) -> Answer:
        with self._index(rebuild) as index:
            return ask(index, sql)

    def report(self, run_id: str, baseline_id: str | None = None) -> Report:
        """A run that lacks some of today's cases is judged on those that it has, and says so."""
        if self.suite is None:
            raise EvalError("No suite is set, so runs cannot be scored. Start again with --suite.")
        with self._index(rebuild=False) as index:
            paths = {run.id: run.paths[0] for run in past_runs(index)}
            for wanted in filter(None, (run_id, baseline_id)):
                if wanted not in paths:
                    raise EvalError(f"There is no run {wanted}: its file has changed or is gone.")
            rows = index.execute("SELECT case_id FROM results WHERE run = ?", [run_id]).fetchall()
        held = {case_id for (case_id,) in rows}
        cases = [case for case in self.suite.cases if case.id in held] or self.suite.cases
        lacking = sorted({case.id for case in self.suite.cases} - {case.id for case in cases})
        suite = replace(self.suite, cases=cases, retired=[*self.suite.retired, *lacking])
        baseline = paths[baseline_id] if baseline_id else None
        report = build_report(suite, paths[run_id], baseline, scorers=self.scorers)
        if lacking:
            whole = counted(len(self.suite.cases), "case")
            report.problems.insert(0, f"This covers only {len(cases)} of the suite's {whole}.")
        return report

    def _index(self, rebuild: bool) -> AbstractContextManager[Any]:
        return open_index(
            trace_files(self.places),
            self._rules,
            lambda path: rows_of(path, self.suite, self.scorers),
            rebuild=rebuild,
        )
