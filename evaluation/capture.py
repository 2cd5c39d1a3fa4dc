"""`evallab capture`."""

import logging
import os
import shlex
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from evaluation.commands import options
from evaluation.commands.agent_options import agent_options, chosen_agents, trace_files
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
from evaluation.commands.span_options import no_spans_option, print_spans_option
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.named_agents import agent_spec
from evaluation.files.settings import Settings, load_settings
from evaluation.render.terminal import printable
from evaluation.shards import WHOLE, read_shard
from evaluation.telemetry import SpanOptions
from evaluation.wording import clipped, counted
from evaluation.workflows.capturing import Capture, capture_suite
from evaluation.workflows.trial import Limits

_POSITIVE = click.IntRange(min=1)


@click.command("capture", cls=Command)
@options.suite_option
@agent_options
@click.option(
    "--out",
    type=options.FILE,
    help="The trace file; for several agents, a folder. [default: results/latest.jsonl]",
)
@click.option("--repeats", type=_POSITIVE, help="Trials a case, each with its own seed.")
@options.only_option
@click.option(
    "--shard", "shard_text", metavar="I/N", help="Just the Ith of N equal parts of the cases."
)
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
@print_spans_option
@no_spans_option
def command(
    suite_source: str | None,
    out: Path | None,
    only: tuple[str, ...],
    shard_text: str | None,
    resume: bool,
    **flags: Any,
) -> None:
    """Run the suite against the live agent, into a trace file.

    This really executes the agent's tools: point them at test systems.
    """
    spans = SpanOptions(not flags.pop("no_spans"), flags.pop("print_spans"), tell=note)
    agents = chosen_agents(load_settings(), flags)
    paths = trace_files(agents, out)
    shard = read_shard(shard_text) if shard_text else WHOLE
    if shard_text and (out is None or len(agents) > 1):
        paths = [path.with_name(shard.file_name(path.name)) for path in paths]
    sources = [suite_source or agent.settings.suite for agent in agents]
    suites = [options.chosen_suite(agent.settings, suite_source) for agent in agents]
    for path in paths:
        refuse_to_overwrite(path, sources)
    if not is_verbose():
        logging.getLogger("strands").addHandler(logging.NullHandler())
    usable, timed_out = [], False
    for agent, suite, path in zip(agents, suites, paths, strict=True):
        label = "Capturing" if len(agents) == 1 else printable(f"Capturing {agent.name}")
        try:
            capture = _capture(
                label,
                agent.settings,
                suite,
                path,
                only=only,
                shard=shard,
                resume=resume,
                spans=spans,
            )
        except KeyboardInterrupt:
            note(f"Interrupted. Finished runs are in {path}; add --resume to run the rest.")
            _leave(EXIT_INTERRUPTED, abandoning=True)
        except EvalError as error:
            if len(agents) == 1:
                raise
            note(f"Error: {agent.name}: {error}")  # The other agents can still run.
        else:
            _tell(capture)
            usable += [] if capture.statuses["infra_error"] else [path]
            timed_out |= capture.timed_out
    if len(usable) > 1 and len(set(sources)) == 1:
        words = ["evallab", "compare", *map(str, usable), "--suite", str(sources[0])]
        note(f"Set them side by side with: {shlex.join(words)}")
    _leave(0 if usable == paths else EXIT_UNUSABLE, abandoning=timed_out)


def _capture(label: str, settings: Settings, suite: Suite, out: Path, **scope: Any) -> Capture:
    with progress(label) as advance, redirect_stdout(sys.stderr):
        return capture_suite(
            suite,
            agent_spec(settings),
            out,
            repeats=settings.repeats,
            concurrency=settings.concurrency,
            limits=Limits(settings.max_turns, settings.timeout_s, settings.retries),
            watch=settings.watch,
            redact=settings.redact,
            on_progress=lambda state: advance(state.finished, state.to_run),
            **scope,
        )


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
    owns_the_process = sys.stdout is sys.__stdout__
    if abandoning and owns_the_process:
        timer = threading.Timer(2, os._exit, [code])
        timer.daemon = True
        timer.start()
    sys.exit(code)


if __name__ == "__main__":
    command()
