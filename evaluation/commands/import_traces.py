"""`evallab import`."""

from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import Command, emit, note, refuse_to_overwrite
from evaluation.errors import EvalError
from evaluation.files.text import same_file
from evaluation.render.terminal import printable
from evaluation.wording import counted
from evaluation.workflows.importing import import_traces


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@click.option("--out", required=True, type=options.FILE, help="The trace file to write.")
@click.option("--suite-out", type=options.FILE, help="Also write a suite for these runs.")
def command(files: tuple[Path, ...], out: Path, suite_out: Path | None) -> None:
    """Turn runs that another tool recorded into traces. The format is detected."""
    refuse_to_overwrite(out, files)
    refuse_to_overwrite(suite_out, files)
    if suite_out and same_file(out, suite_out):
        raise EvalError(f"--out and --suite-out both name {out}. Give each its own file.")
    imported = import_traces(files, out, suite_out=suite_out)
    for message in imported.notes:
        note(message)
    traces = imported.traces
    cases = counted(len({trace.case_id for trace in traces}), "case")
    calls = counted(sum(len(trace.tool_calls or ()) for trace in traces), "tool call")
    formats = ", ".join(imported.formats)
    lines = [f"{out}: {counted(len(traces), 'run')} of {cases}, with {calls} ({formats})."]
    if suite_out:
        lines.append(f"{suite_out}: {counted(imported.cases_written, 'case')}.")
        lines.append(f"Next: evallab report {out} --suite {suite_out}")
    emit("\n".join(map(printable, lines)))
