"""`evallab annotate`."""

from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import Command, emit
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.render.terminal import printable
from evaluation.scoring.scorer import Scorer
from evaluation.settings.project import load_settings
from evaluation.wording import counted


@click.command("annotate", cls=Command)
@options.traces_argument
@options.scoring_options
def command(
    traces: Path | None, suite: Suite, only: tuple[str, ...], scorers: list[Scorer]
) -> None:
    """Attach each run's scores to its span in Phoenix."""
    from evaluation.runner.telemetry.annotating import annotate_spans

    done = annotate_spans(suite, traces or Path(load_settings().traces), only=only, scorers=scorers)
    runs = counted(done.runs, "run")
    emit(printable(f"Attached the scores of {done.attached:,} of {runs} to {done.where}."))
    if done.problems:
        raise EvalError("\n".join(done.problems))
