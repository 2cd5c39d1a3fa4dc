"""`evallab judge`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.commands import options
from evaluation.commands.base import (
    EXIT_INTERRUPTED,
    EXIT_UNUSABLE,
    Command,
    emit,
    note,
    refuse_to_overwrite,
)
from evaluation.commands.progress import progress
from evaluation.judging.records import run_name
from evaluation.render.terminal import printable, table
from evaluation.settings.project import load_settings
from evaluation.wording import clipped, counted, listed

if TYPE_CHECKING:
    from evaluation.judging.asking import Judging


@click.command("judge", cls=Command)
@options.traces_argument
@options.suite_option
@click.option(
    "--model", envvar="EVAL_JUDGE_MODEL", help="[default: EVAL_JUDGE_MODEL, or qwen3:30b]"
)
@click.option(
    "--base-url",
    envvar="EVAL_JUDGE_BASE_URL",
    metavar="URL",
    help="An OpenAI-compatible endpoint, instead of Ollama. Its key goes in EVAL_JUDGE_API_KEY.",
)
@click.option("--out", type=options.FILE, default="results/judgements.jsonl", show_default=True)
@options.only_option
@click.option(
    "--context", type=click.IntRange(min=1), help="The context in tokens. [default: 8192 on Ollama]"
)
@click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(min=0, max=1e6, min_open=True),
    default=600.0,
    help="Seconds to wait for one reply. [default: 600]",
)
@click.option(
    "--retries",
    type=click.IntRange(min=0),
    default=2,
    help="After a bad reply or an outage. [default: 2]",
)
@click.option(
    "--concurrency",
    type=click.IntRange(min=1, max=100),
    default=1,
    help="Answers at a time. [default: 1]",
)
def command(
    traces: Path | None,
    suite_source: str | None,
    model: str | None,
    base_url: str | None,
    out: Path,
    only: tuple[str, ...],
    context: int | None,
    timeout_s: float,
    retries: int,
    concurrency: int,
) -> None:
    """Grade stored answers with a model. Never runs the agent.

    Run again, it grades only what is new, changed or failed. Exits 2 if a verdict is missing.
    """
    from evaluation.clients.chat import Chat, ChatOptions
    from evaluation.clients.ollama import DEFAULT_MODEL
    from evaluation.judging.asking import judge_traces

    settings = load_settings()
    traces = traces or Path(settings.traces)
    refuse_to_overwrite(out, [traces, suite_source or settings.suite])
    suite = options.chosen_suite(settings, suite_source)
    chosen = ChatOptions(model or DEFAULT_MODEL, base_url, context, timeout_s)
    try:
        with closing(Chat(chosen)) as chat, progress("Judging") as advance:
            judging = judge_traces(
                suite,
                traces,
                out,
                chat,
                only=only,
                retries=retries,
                concurrency=concurrency,
                on_progress=advance,
            )
    except KeyboardInterrupt:
        note(f"Interrupted. Finished verdicts are in {out}; run this again for the rest.")
        sys.exit(EXIT_INTERRUPTED)
    _tell(judging, chosen.model, out)
    if not judging.rows or any(row.error for row in judging.rows):
        sys.exit(EXIT_UNUSABLE)


def _tell(judging: "Judging", model: str, out: Path) -> None:
    failed = [row for row in judging.rows if row.error]
    graded = f"{len(judging.rows) - len(failed)} of {len(judging.rows)} graded"
    kept = f" ({judging.kept} kept from before)" if judging.kept else ""
    tallies = []
    for label in dict.fromkeys(label for row in judging.rows for label in row.labels):
        values = [row.labels[label] for row in judging.rows if label in row.labels]
        blank = f"{values.count(None)} without a verdict" if None in values else ""
        yes, no = values.count(True), values.count(False)
        tallies.append([f"  {printable(label)}", f"{yes} yes", f"{no} no", blank])
    emit("\n".join([printable(f"{graded} by {model}{kept}, in {out}"), *table(tallies)]))
    if failed:
        note(f"First error, in {run_name(failed[0].key)}: {clipped(failed[0].error or '', 500)}")
        note(f"Run this again to retry {counted(len(failed), 'answer')}.")
    if judging.unanswered:
        names = listed(list(map(run_name, judging.unanswered)))
        note(f"Not graded, as the run ended in an error ({len(judging.unanswered)}): {names}.")
    if judging.left_out:
        note(f"Not graded, as the suite lacks or has reworded them: {listed(judging.left_out)}.")
    if judging.replaced:
        note(f"The file's earlier content is kept as {judging.replaced}")


if __name__ == "__main__":
    command()
