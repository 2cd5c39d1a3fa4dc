"""Choosing cases, and the names that a suite may give to its marks."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from evaluation.contracts import Case, Suite
from evaluation.errors import EvalError, suggest
from evaluation.scoring.rubric import suite_rubric
from evaluation.values import Place

PASS_HAT = re.compile(r"pass\^([1-9]\d{0,8})")


class Tag(str):
    """Among `only`, this selects the cases that have the tag, where plain text selects by id."""


def select_cases(suite: Suite, only: Sequence[str] = ()) -> list[Case]:
    """The cases that fit one of the globs, if there are any, and have one of the tags, if any."""
    given = [only] if isinstance(only, str) else only
    tags = [item for item in given if isinstance(item, Tag)]
    globs = [item for item in given if not isinstance(item, Tag)]
    for glob in globs:
        if not any(_fits(case, glob) for case in suite.cases):
            hint = suggest(glob, (case.id for case in suite.cases))
            raise EvalError(f"--only '{glob}' selects no case of the suite. {hint}")
    for tag in tags:
        if tag not in (known := {own for case in suite.cases for own in case.tags}):
            hint = suggest(tag, known) if known else f"Give some cases 'tags: [{tag}]'."
            raise EvalError(f"--tag '{tag}' selects no case of the suite. {hint}")
    cases = [case for case in suite.cases if not globs or any(_fits(case, g) for g in globs)]
    tagged = [case for case in cases if not tags or any(tag in case.tags for tag in tags)]
    if cases and not tagged:
        raise EvalError("No case fits both --only and --tag. Leave one of them out.")
    return tagged


def _fits(case: Case, glob: str) -> bool:
    return case.id == glob or fnmatchcase(case.id, glob)


def unknown_metrics(suite: Suite, metrics: Collection[str]) -> Iterator[tuple[Place, str]]:
    """Thresholds and floors that name no metric, and so would silently check nothing."""
    metrics = [*metrics, *suite_rubric(suite)]
    for name in suite.thresholds:
        if name not in metrics:
            yield ("thresholds", name), f"unknown metric '{name}'. {suggest(name, metrics)}"
    for name in suite.gate.floors:
        if name not in metrics and name != "pass_rate" and not PASS_HAT.fullmatch(name):
            hint = suggest(name, [*metrics, "pass_rate", "pass^2"])
            yield ("gate", "floors", name), f"unknown metric '{name}'. {hint}"
