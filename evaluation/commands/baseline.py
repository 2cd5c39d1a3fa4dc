"""`evallab baseline`."""

from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.agent_options import named_agent_option
from evaluation.commands.base import Command, emit, is_verbose, refuse_to_overwrite
from evaluation.files.named_agents import settings_for
from evaluation.files.settings import load_settings
from evaluation.files.trace_sources import trace_paths
from evaluation.gate.usability import tally
from evaluation.render.terminal import printable
from evaluation.render.text import render_changes
from evaluation.workflows.baselining import cut_baseline

DEFAULT_BASELINE = "baselines/baseline.jsonl"


@click.command("baseline", cls=Command)
@options.run_argument
@options.suite_option
@named_agent_option
@click.option("--out", type=options.FILE, help=f"The baseline file. [default: {DEFAULT_BASELINE}]")
def command(
    files: tuple[Path, ...], suite_source: str | None, agent_name: str | None, out: Path | None
) -> None:
    """Make a run the baseline, and show what that changes. Refuses an unusable run."""
    settings = settings_for(load_settings(), agent_name, cutting=True)
    traces = trace_paths(files or settings.traces)
    out = out or Path(settings.baseline or DEFAULT_BASELINE)
    source = suite_source or settings.suite
    refuse_to_overwrite(out, [*traces, source])
    scorers = options.chosen_scorers(settings)
    suite = options.chosen_suite(settings, source, scorers) if source else None
    watch = options.watch_for(settings, traces)
    cut = cut_baseline(suite, traces, out, scorers=scorers, watch=watch)

    runs = cut.run.candidate.runs
    figures = tally(runs) if suite else f"{len(runs)} runs, not checked against any suite"
    lines = [f"{out} is now the baseline: {figures}. Commit it."]
    if cut.replaced:
        lines.append(f"The old one is kept as {cut.replaced}")
    if not settings.baseline:
        lines.append(f'To gate on it, put baseline = "{out.as_posix()}" in evallab.toml.')
    emit("\n".join(map(printable, lines)))
    if cut.changes:
        emit("\n" + render_changes(cut.changes, verbose=is_verbose()))
