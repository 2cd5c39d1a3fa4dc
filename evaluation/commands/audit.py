"""`evallab audit`."""

import sys
from pathlib import Path

import click

from evaluation.audit.auditor import audit_suite
from evaluation.audit.findings import Audit
from evaluation.audit.text import headline, render_audit, render_audit_json
from evaluation.commands import options
from evaluation.commands.base import Command, emit, is_verbose, note, refuse_to_overwrite
from evaluation.contracts import Suite
from evaluation.files.trace_file import read_traces
from evaluation.files.trace_sources import trace_paths
from evaluation.scoring.scorer import Scorer
from evaluation.settings.project import load_settings


@click.command("audit", cls=Command)
@options.traces_argument
@options.scoring_options
@click.option("--no-traces", is_flag=True, help="Build every run from its contract.")
@click.option(
    "--write",
    "writes",
    multiple=True,
    metavar="GLOB",
    help="A tool that changes something. Repeatable. [default: judged by name]",
)
@click.option(
    "--min-caught",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Exit 1 below this share, or if a case is contradictory or cannot be audited.",
)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--out", type=options.FILE, help="Write the audit here instead of to stdout.")
def command(
    traces: Path | None,
    suite: Suite,
    no_traces: bool,
    only: tuple[str, ...],
    scorers: list[Scorer],
    writes: tuple[str, ...],
    min_caught: float | None,
    form: str,
    out: Path | None,
) -> None:
    """Plant faults in good runs, and list those that the suite misses. Needs no model."""
    if traces and no_traces:
        raise click.UsageError("Give TRACES or --no-traces, not both.")
    settings = load_settings()
    current = Path(settings.traces)
    path = traces or (current if trace_paths(current)[0].exists() and not no_traces else None)
    refuse_to_overwrite(out, [path, current, settings.baseline])
    runs, source = read_traces(path) if path else (), str(traces) if traces else None
    audit = audit_suite(suite, runs, only=only, scorers=scorers, writes=writes, source=source)

    shown = render_audit_json(audit) if form == "json" else None
    emit(shown or render_audit(audit, verbose=is_verbose()), out)
    if min_caught is not None and not _reaches(audit, min_caught):
        contradictory = "; a contract is contradictory" if audit.contradictions else ""
        note(f"--min-caught {min_caught:g} is missed. {headline(audit)}{contradictory}.")
        sys.exit(1)


def _reaches(audit: Audit, floor: float) -> bool:
    share = audit.caught_share
    return share is not None and share >= floor and not (audit.not_audited or audit.contradictions)
