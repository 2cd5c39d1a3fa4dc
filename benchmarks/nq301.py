"""The judge and its statistics against the human labels of NQ301. See docs/judge.md.

DATA is a JSON Lines file with id, question_id, question, references, answer, and the verdicts
human, annotator1, annotator2, gpt4, davinci003 and bem. The labels are by the annotators of
Kamalloo, Dziri, Clarke and Rafiei (ACL 2023), on questions from Google's Natural Questions.
"""

import json
import random
from contextlib import closing
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click

from evaluation import Case, Suite, Trace
from evaluation.clients.chat import Chat, ChatOptions
from evaluation.clients.ollama import DEFAULT_MODEL
from evaluation.commands.base import Command
from evaluation.commands.progress import progress
from evaluation.files.trace_file import write_traces
from evaluation.gate.stats.intervals import wilson_interval
from evaluation.judging.asking import judge_traces
from evaluation.judging.calibration import LabelAgreement
from evaluation.judging.judgement_file import read_judgements, write_judgements
from evaluation.judging.prediction_powered import Judged, corrected_rate
from evaluation.judging.raters import compare_raters, ratings_of
from evaluation.judging.records import Judgement, sha256

LABEL = "factually_correct"
PUBLISHED_PAIRS = [
    ("gpt4", "human"),
    ("davinci003", "human"),
    ("bem", "human"),
    ("annotator1", "annotator2"),
]

Item = dict[str, Any]
data_argument = click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))


class Coverage(NamedTuple):
    truth: float
    covered: float
    width: float
    width_of_labels_alone: float


def read_items(path: Path) -> list[Item]:
    items = [json.loads(line) for line in path.read_bytes().splitlines()]
    for item in items:
        item["substring"] = any(r.lower() in item["answer"].lower() for r in item["references"])
    return items


def split(items: list[Item], *, tuning: bool) -> list[Item]:
    """Every third question is for tuning the prompt. Each part comes in a fixed random order."""
    part = [item for item in items if (int(item["question_id"]) % 3 == 0) == tuning]
    return sorted(part, key=lambda item: sha256(item["id"]))


def agreement_of(items: list[Item], a: str, b: str) -> LabelAgreement:
    """Answers to one question are trials of one case, so that they are resampled together."""
    sides = [
        ratings_of(
            rater,
            (
                Judgement(case_id=item["question_id"], trial=n, labels={LABEL: item[rater]})
                for n, item in enumerate(items)
            ),
        )
        for rater in (a, b)
    ]
    return compare_raters(*sides).labels[LABEL]


def coverage_of(items: list[Item], labels: int = 150, draws: int = 1000) -> Coverage:
    """A missing verdict is a no. The labels alone get a finite-population correction too."""
    truth = mean(item["human"] for item in items)
    unlabelled = [Judged(bool(item["gpt4"]), None, 1 / len(items)) for item in items]
    chance = random.Random(0)
    covered, widths, alone = 0, [], []
    for _ in range(draws):
        runs, drawn = unlabelled.copy(), chance.sample(range(len(items)), labels)
        for index in drawn:
            runs[index] = runs[index]._replace(label=items[index]["human"])
        _, (low, high) = corrected_rate(runs)
        covered += low <= truth <= high
        widths.append(high - low)
        share = mean(items[index]["human"] for index in drawn)
        low, high = wilson_interval(share, labels / (1 - labels / len(items)))
        alone.append(high - low)
    return Coverage(truth, covered / draws, mean(widths), mean(alone))


def show(items: list[Item], pairs: list[tuple[str, str]]) -> None:
    for a, b in pairs:
        found = agreement_of(items, a, b)
        line = f"{a:>12} against {b:<11} n {found.n:>5}"
        if found.kappa_ci:
            low, high = found.kappa_ci
            line += f"  agreement {found.agreement:.4f}  kappa {found.kappa:.5f}"
            line += f" ({low:.2f} to {high:.2f})  {found.reading}"
        click.echo(line)


def show_judge(items: list[Item], rows: list[Judgement]) -> None:
    by_id = {item["id"]: item for item in items}
    judged = [by_id[row.case_id] | {"judge": row.labels[LABEL]} for row in rows]
    click.echo(f"{sum(row.has_verdict for row in rows)} of {len(rows)} have a verdict")
    show(judged, [(rater, "human") for rater in ("judge", "substring", "gpt4")])


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command(cls=Command)
@data_argument
def kappas(data: Path) -> None:
    """The kappas between the raters in the data."""
    show(read_items(data), PUBLISHED_PAIRS)


@main.command(cls=Command)
@data_argument
def coverage(data: Path) -> None:
    """How often GPT-4's rate, corrected by 150 random human labels, covers the true one."""
    found = coverage_of(read_items(data))
    click.echo(
        f"The interval covers the true {found.truth:.1%} in {found.covered:.1%} of 1,000 draws.\n"
        f"Mean width {found.width:.1%}; from the labels alone {found.width_of_labels_alone:.1%}."
    )


@main.command(cls=Command)
@data_argument
@click.option("--model", envvar="EVAL_JUDGE_MODEL", default=DEFAULT_MODEL)
@click.option("--items", "count", type=click.IntRange(min=1), default=300)
@click.option("--tuning", is_flag=True, help="Use the questions set aside for tuning the prompt.")
@click.option("--work", type=click.Path(path_type=Path), default=".demo/nq301", help="To resume.")
@click.option("--concurrency", type=click.IntRange(min=1), default=1)
def judge(data: Path, model: str, count: int, tuning: bool, work: Path, concurrency: int) -> None:
    """Run the real judge, and compare it with the human labels."""
    items = split(read_items(data), tuning=tuning)[:count]
    cases = [
        Case(item["id"], item["question"], reference_facts=[" or ".join(item["references"])])
        for item in items
    ]
    suite = Suite(cases, rubric={"faithful": None, "tone_ok": None})
    traces = (
        Trace(format=1, case_id=item["id"], answer=item["answer"], tool_calls=[], agent_config={})
        for item in items
    )
    write_traces(work / "traces.jsonl", traces)
    out = work / f"{'tuning' if tuning else 'measured'}.jsonl"
    with closing(Chat(ChatOptions(model))) as chat, progress("Judging") as advance:
        rows = judge_traces(
            suite, work / "traces.jsonl", out, chat, concurrency=concurrency, on_progress=advance
        ).rows
    show_judge(items, rows)


@main.command(cls=Command)
@data_argument
@click.argument("verdicts", type=click.Path(path_type=Path))
@click.option("--save", type=click.Path(path_type=Path), help="A copy without any of the data.")
def figures(data: Path, verdicts: Path, save: Path | None) -> None:
    """The figures of a judge's stored verdicts, be the run whole or not. Needs no model."""
    rows = list(read_judgements(verdicts))
    show_judge(read_items(data), rows)
    if save:
        bare = (Judgement(case_id=r.case_id, labels=r.labels, rater=r.rater) for r in rows)
        write_judgements(save, bare)


if __name__ == "__main__":
    main()
