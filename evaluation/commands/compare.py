"""`evallab compare`."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import EXIT_UNUSABLE, Command, emit, note, refuse_to_overwrite
from evaluation.contracts import Suite
from evaluation.gate.comparing import compare_runs
from evaluation.gate.records import SideBySide
from evaluation.render.compare_text import render_side_by_side
from evaluation.render.html.compare import render_compare_html
from evaluation.render.json_report import render_side_by_side_json
from evaluation.scoring.scorer import Scorer

FORMATS: dict[str, Callable[[SideBySide], str]] = {
    "text": render_side_by_side,
    "json": render_side_by_side_json,
    "html": render_compare_html,
}


@click.command("compare", cls=Command)
@click.argument("traces", nargs=-1, required=True, type=options.FILE, metavar="A B [C...]")
@options.scoring_options
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text")
@click.option("--out", type=options.FILE, help="Write the result here instead of to stdout.")
def command(
    traces: tuple[Path, ...],
    suite: Suite,
    only: tuple[str, ...],
    scorers: list[Scorer],
    form: str,
    out: Path | None,
) -> None:
    """Set models or prompts side by side, on the cases that their traces share.

    This gates nothing: it exits 0 whichever is better, and 2 if a run is unusable.
    """
    refuse_to_overwrite(out, traces)
    result = compare_runs(suite, traces, only=only, scorers=scorers)
    emit(FORMATS[form](result), out)
    if result.problems:
        if out or not sys.stdout.isatty():
            note("\n".join(f"Error: {problem}" for problem in result.problems))
        sys.exit(EXIT_UNUSABLE)
