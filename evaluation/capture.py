"""`evallab capture`."""

import logging
import os
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from evaluation.commands import options
from evaluation.commands.base import (
    EXIT_INTERRUPTED,
    EXIT_UNUSABLE,
    Command,
    emit,
    is_verbose,
    note,
    refuse_to_overwrite,
)
from evaluation.commands.progress import progress
from evaluation.files.settings import load_settings
from evaluation.render.terminal import printable
from evaluation.wording import clipped, counted
from evaluation.workflows.capturing import Capture, capture_suite
from evaluation.workflows.trial import Limits

_POSITIVE = click.IntRange(min=1)


@click.command("capture", cls=Command)
@options.suite_option
@click.option("--agent", metavar="MODULE:ATTR", help="The agent to run.")
@click.option("--out", type=options.FILE, help="The trace file. [default: results/latest.jsonl]")
@click.option("--repeats", type=_POSITIVE, help="Trials a case, each with its own seed.")
@options.only_option
@click.option(
    "--resume", is_flag=True, help="Run only what is missing, reworded or an infra_error."
)
@click.option("--concurrency", type=_POSITIVE, help="Runs at a time. [default: 1]")
@click.option("--max-turns", type=_POSITIVE, help="Model replies to one prompt. [default: 12]")
@click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(min=0, max=1e6, min_open=True),
    help="Seconds a run may take. [default: 300]",
)
@click.option("--retries", type=click.IntRange(min=0), help="After an infra_error. [default: 2]")
@click.option(
    "--redact/--no-redact", default=None, help="Mask personal data and secrets in the traces."
)
def command(
    suite_source: str | None, out: Path | None, only: tuple[str, ...], resume: bool, **flags: Any
) -> None:
    """Run the suite against the live agent, into a trace file.

    This really executes the agent's tools: point them at test systems.
    """
    settings = replace(load_settings(), **{k: v for k, v in flags.items() if v is not None})
    suite = options.chosen_suite(settings, suite_source)
    out = out or Path(settings.traces)
    refuse_to_overwrite(out, [suite_source or settings.suite])
    if not is_verbose():
        logging.getLogger("strands").addHandler(logging.NullHandler())
    try:
        with progress("Capturing") as advance, redirect_stdout(sys.stderr):
            capture = capture_suite(
                suite,
                options.required(settings.agent, "agent"),
                out,
                repeats=settings.repeats,
                only=only,
                resume=resume,
                concurrency=settings.concurrency,
                limits=Limits(settings.max_turns, settings.timeout_s, settings.retries),
                watch=settings.watch,
                redact=settings.redact,
                on_progress=lambda state: advance(state.finished, state.to_run),
            )
    except KeyboardInterrupt:
        note(f"Interrupted. Finished runs are in {out}; add --resume to run the rest.")
        _leave(EXIT_INTERRUPTED, abandoning=True)
    else:
        _tell(capture)
        code = EXIT_UNUSABLE if capture.statuses["infra_error"] else 0
        _leave(code, abandoning=capture.timed_out)


def _tell(capture: Capture) -> None:
    tally = ", ".join(f"{count} {status}" for status, count in capture.statuses.most_common())
    kept = f"; kept {capture.kept} from before" if capture.kept else ""
    runs = counted(capture.finished, "run")
    emit(printable(f"Captured {runs} into {capture.path}: {tally or 'none was due'}{kept}."))
    for status, first in capture.errors.items():
        note(f"First {status}: {clipped(first, 400)}")
    if capture.statuses["infra_error"]:
        note("The run is unusable as it is. Mend the cause, then add --resume.")
    if capture.replaced:
        note(f"The file's earlier content is kept as {capture.replaced}")


def _leave(code: int, *, abandoning: bool) -> None:
    """Python waits at exit for pool threads, and a hung tool may be holding one."""
    waiting = [
        t for t in threading.enumerate() if not t.daemon and t is not threading.main_thread()
    ]
    if abandoning and waiting:
        timer = threading.Timer(2, os._exit, [code])
        timer.daemon = True
        timer.start()
    sys.exit(code)


if __name__ == "__main__":
    command()
