"""`evallab init`."""

from pathlib import Path

import click

from evaluation.commands.base import Command, emit, note
from evaluation.commands.baseline import DEFAULT_BASELINE
from evaluation.workflows.starting import WORKFLOW, start_project

_NEXT = """
Next:
  evallab capture    run the cases against the agent
  evallab baseline   make that run the one to compare with
Then, after each change to the agent:
  evallab capture && evallab report"""


@click.command("init", cls=Command)
@click.option(
    "--install-from",
    "source",
    metavar="URL|WHEEL",
    help="Where CI gets Agent Eval Lab. [default: the URL that this copy came from]",
)
def command(source: str | None) -> None:
    """Write settings, a small suite, an agent stub and a CI workflow. Overwrites nothing."""
    start = start_project(Path(), DEFAULT_BASELINE, source)
    lines = [f"Wrote {name}" for name in start.written]
    lines += [f"Kept your {name}" for name in start.kept]
    emit("\n".join([*lines, _NEXT]))
    if WORKFLOW in start.written and not start.source:
        note(
            "\nFor CI, set the repository variable EVALLAB_SOURCE to Agent Eval Lab's git URL or "
            "wheel: this copy came from no address that CI could reach."
        )
    here = Path.cwd()
    if not (here / ".git").exists() and any((up / ".git").exists() for up in here.parents):
        note(
            f"\nGitHub reads workflows only at the repository's root. Move {WORKFLOW} there, and "
            "give its last step this folder as its working-directory."
        )
