"""`evallab dashboard`."""

from contextlib import suppress
from pathlib import Path

import click

from evaluation.commands import options
from evaluation.commands.base import Command, emit
from evaluation.commands.history import chosen_history, from_option
from evaluation.workflows.dashboard import open_dashboard


@click.command("dashboard", cls=Command)
@options.suite_option
@options.scorer_option
@from_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    help="0 takes a free one.",
)
@click.option("--open", "in_browser", is_flag=True, help="Open it in the browser.")
def command(
    suite_source: str | None,
    scorer_sources: tuple[str, ...],
    places: tuple[Path, ...],
    port: int,
    in_browser: bool,
) -> None:
    """Browse past runs, see trends and compare any two. Listens on 127.0.0.1 only."""
    with open_dashboard(chosen_history(places, suite_source, scorer_sources), port) as dashboard:
        emit(f"The dashboard is at {dashboard.address} (Ctrl-C stops it)")
        if in_browser:
            click.launch(dashboard.address)
        with suppress(KeyboardInterrupt):
            dashboard.serve_forever()
