"""Options that several commands take, and how they fall back on the settings."""

from collections.abc import Callable, Sequence
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from evaluation.commands.base import refuse_to_overwrite, warn_once
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.imports import import_attribute
from evaluation.scoring.metrics import BUILT_IN
from evaluation.scoring.metrics.custom import custom_scorer
from evaluation.scoring.scorer import Scorer
from evaluation.scoring.selection import Tag
from evaluation.settings.project import Settings, load_settings, suite_rules
from evaluation.suites import read_suite

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(path_type=Path, readable=False)

traces_argument = click.argument("traces", required=False, type=FILE)
run_argument = click.argument("files", nargs=-1, type=FILE, metavar="[TRACES]...")
suite_option = click.option(
    "--suite", "suite_source", metavar="FILE|MODULE:ATTR", help="The cases and their contracts."
)
scorer_option = click.option(
    "--scorer",
    "scorer_sources",
    multiple=True,
    metavar="MODULE:ATTR",
    help="A scorer of your own. Repeatable.",
)


def stacked(*options: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def only_option(command: Callable[..., None]) -> Callable[..., None]:
    """`--only` and `--tag`, which reach the command together as `only`."""

    @click.option(
        "--only", multiple=True, metavar="GLOB", help="Just the cases with such an id. Repeatable."
    )
    @click.option(
        "--tag", multiple=True, metavar="TAG", help="Just the cases with this tag. Repeatable."
    )
    @wraps(command)
    def selecting(only: tuple[str, ...], tag: tuple[str, ...], **given: Any) -> None:
        command(only=(*only, *map(Tag, tag)), **given)

    return selecting


def scoring_options(command: Callable[..., None]) -> Callable[..., None]:
    """`--suite`, `--only` and `--scorer`. The command gets the `suite` and `scorers` themselves."""

    @suite_option
    @only_option
    @scorer_option
    @wraps(command)
    def loading(suite_source: str | None, scorer_sources: Sequence[str], **given: Any) -> None:
        settings = load_settings()
        refuse_to_overwrite(given.get("out"), [suite_source or settings.suite])
        scorers = chosen_scorers(settings, scorer_sources)
        command(suite=chosen_suite(settings, suite_source, scorers), scorers=scorers, **given)

    return loading


def required(value: str | None, name: str) -> str:
    if not value:
        raise EvalError(f'No {name} is set. Pass --{name}, or put {name} = "…" in evallab.toml.')
    return value


def chosen_suite(
    settings: Settings, source: str | None, scorers: Sequence[Scorer] | None = None
) -> Suite:
    """With `scorers`, a threshold or floor that names no metric is refused, with its line."""
    metrics = None if scorers is None else [scorer.name for scorer in (*BUILT_IN, *scorers)]
    source = required(source or settings.suite, "suite")
    loaded = read_suite(source, metrics=metrics, settings=suite_rules(settings))
    warn_once(*loaded.warnings)
    return loaded.suite


def chosen_scorers(settings: Settings, sources: Sequence[str] = ()) -> list[Scorer]:
    scorers = []
    for source in dict.fromkeys([*settings.scorers, *sources]):
        function = import_attribute(source, "scorer")
        if not callable(function):
            raise EvalError(f"The scorer {source} is not a function. Name one of (case, trace).")
        scorers.append(custom_scorer(function, source.rpartition(":")[2]))
    return scorers
