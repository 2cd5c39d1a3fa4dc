"""Works out what a stopped capture has already done."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.contracts import Case
from evaluation.errors import CutShortError, EvalError
from evaluation.files.jsonl import read_lines
from evaluation.files.trace_file import parse_trace
from evaluation.gate.config import config_changes
from evaluation.wording import listed


@dataclass
class Earlier:
    """The runs that a resumed capture keeps, as the very bytes that were written."""

    lines: list[bytes] = field(default_factory=list)
    done: set[tuple[str, int]] = field(default_factory=set)
    run_id: str | None = None
    planned_trials: int | None = None


def earlier_runs(path: Path, cases: list[Case], agent_config: dict[str, Any]) -> Earlier:
    """Keep all but a torn last line, and the reworded or `infra_error` runs of these cases."""
    earlier = Earlier()
    selected = {case.id: case for case in cases}
    with suppress(CutShortError):
        for number, line in read_lines(path) if path.exists() else ():
            trace = parse_trace(line, path, number)
            if trace.agent_config != agent_config:
                changed = [
                    change.key for change in config_changes(trace.agent_config, agent_config)
                ]
                raise EvalError(
                    f"{path}:{number}: cannot resume, because agent_config has changed "
                    f"({listed(changed)}). Capture again without --resume."
                )
            earlier.run_id = earlier.run_id or trace.run_id
            case = selected.get(trace.case_id)
            if case:
                earlier.planned_trials = max(earlier.planned_trials or 1, trace.planned_trials or 1)
                if trace.status == "infra_error" or not trace.was_asked(case.turns):
                    continue
            earlier.done.add((trace.case_id, trace.trial))
            earlier.lines.append(line.rstrip(b"\n") + b"\n")
    return earlier
