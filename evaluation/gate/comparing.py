"""From several trace files to a side-by-side comparison."""

from collections.abc import Sequence
from pathlib import Path

from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.text import StrPath
from evaluation.gate.records import SideBySide
from evaluation.gate.side_by_side import side_by_side
from evaluation.scoring.file_scoring import score_files
from evaluation.scoring.metrics.custom import CustomScorer
from evaluation.scoring.scorer import Scorer


def compare_runs(
    suite: Suite,
    traces: Sequence[StrPath],
    *,
    only: Sequence[str] = (),
    scorers: Sequence[Scorer | CustomScorer] = (),
) -> SideBySide:
    paths = list(map(Path, traces))
    if len({path.resolve() for path in paths}) < max(2, len(paths)):
        raise EvalError("Name two or more different trace files to compare, each once.")
    stems = [path.stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else list(map(str, paths))
    scored = (score_files(suite, path, only, scorers) for path in paths)
    return side_by_side(suite, dict(zip(names, scored, strict=True)))
