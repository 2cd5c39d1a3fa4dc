"""`evallab show`."""

from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import Command, emit
from evaluation.errors import EvalError
from evaluation.files.trace_file import read_traces
from evaluation.render.behaviour import Behaviour
from evaluation.render.terminal import printable


@click.command("show", cls=Command, reads_settings=False)
@click.argument("traces", type=options.FILE)
@click.option("--for-git", is_flag=True, hidden=True)
def command(traces: Path, for_git: bool) -> None:
    """Print what the agent did in each case, without ids or timings. git diff uses this."""
    behaviour, ending = Behaviour(), []
    try:
        for trace in read_traces(traces):
            behaviour.add(trace)
    except EvalError as error:
        if not for_git:  # git gives up on the whole diff if this fails.
            raise
        ending = [printable(f"The rest cannot be read: {str(error).replace(str(traces), 'line')}")]
    emit("\n".join([*behaviour.lines(), *ending]))
