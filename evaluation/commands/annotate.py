"""`evallab annotate`."""

from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import Command, emit
from evaluation.errors import EvalError
from evaluation.render.terminal import printable
from evaluation.settings.project import load_settings
from evaluation.wording import counted


@click.command("annotate", cls=Command)
@options.traces_argument
@options.suite_option
@options.only_option
@options.scorer_option
def command(
    traces: Path | None,
    suite_source: str | None,
    only: tuple[str, ...],
    scorer_sources: tuple[str, ...],
) -> None:
    """Attach each run's scores to its span in Phoenix."""
    from evaluation.runner.telemetry.annotating import annotate_spans

    settings = load_settings()
    scorers = options.chosen_scorers(settings, scorer_sources)
    suite = options.chosen_suite(settings, suite_source, scorers)
    done = annotate_spans(suite, traces or Path(settings.traces), only=only, scorers=scorers)
    runs = counted(done.runs, "run")
    emit(printable(f"Attached the scores of {done.attached:,} of {runs} to {done.where}."))
    if done.problems:
        raise EvalError("\n".join(done.problems))
