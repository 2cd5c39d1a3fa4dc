"""Checks of the final answer's text."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from evaluation.contracts import AnswerItem
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.matching import found_by, pattern_faults
from evaluation.scoring.metrics.reading import IN_WORD, holds_text, unstyled, without_thoughts
from evaluation.scoring.records import PERFECT, Score
from evaluation.values import Place, is_number
from evaluation.wording import quoted

# For `unstyled` text.
NUMERAL = rf"""(?x)
    (?= [-\N{{EN DASH}}.\d] )
    (?P<minus> (?:
        (?<!{IN_WORD}|[%)-]) (?<!\d\w) (?<!\d\w\w) -       # not the dash of 10-20 or ACC-7
        | (?<![^\s(]) \N{{EN DASH}}
    ) [$€£]? )?
    (?<!{IN_WORD}) (?<!\d\.)                               # not the tail of HAT050 or 1.2.3
    (?<!\d,(?=\d\d\d(?!\d)))                               # nor of USD1,050
    (?P<digits> (?> [1-9]\d?\d? (?:,\d\d\d)+ (?!\d) (?:\.\d+)? | \d+ (?:\.\d+)? | (?<!\.)\.\d+ ) )
    (?!\.\d)
    """
_NEGATION = re.compile(r"\[\^|\(\?<?!")
_THOUGHT_TAG = re.compile(r"(?i)<\W{0,3}think|think(?:ing)?>")


def numerals(text: str) -> set[Decimal]:
    """The value of each complete numeral: `$1,050.00` holds 1050, and not 50."""
    return {
        Decimal(("-" if found["minus"] else "") + found["digits"].replace(",", ""))
        for found in re.finditer(NUMERAL, unstyled(text))
    }


def mentions(text: str, item: AnswerItem) -> bool:
    """Anywhere in the text, as a safety check must look."""
    if isinstance(item, str):
        return holds_text(text, item)
    if not isinstance(item, dict):
        return Decimal(str(item)) in numerals(text)
    if "$regex" in item:
        pattern = f"(?i){item['$regex']}"
        if found_by(pattern, text):
            return True
        # A pattern that rules something out may be ruling out the very styling.
        plain = text if _NEGATION.search(pattern) else unstyled(text)
        return plain != text and found_by(pattern, plain)
    return any(mentions(text, choice) for choice in item["$one_of"])


def tells(answer: str, item: AnswerItem) -> bool:
    """Outside the model's thoughts, unless the item asks after their tag itself."""
    told = without_thoughts(answer)
    return mentions(answer if told != answer and _THOUGHT_TAG.search(str(item)) else told, item)


def item_faults(item: Any, place: Place) -> Iterator[tuple[Place, str]]:
    """What is wrong with an item of `contains` or `excludes` as written."""
    if isinstance(item, dict) and item.keys() in ({"$regex"}, {"$one_of"}):
        faults = list(pattern_faults(item, place))
        yield from faults
        if not faults:
            for index, choice in enumerate(item.get("$one_of", ())):
                yield from item_faults(choice, (*place, "$one_of", index))
    elif not (is_number(item) or (isinstance(item, str) and item)):
        yield place, f"cannot look for {quoted(item)}. Use text, a number, $one_of or $regex."


def answer(run: Evidence) -> Score | None:
    spec, text = run.case.answer, run.trace.answer
    if spec is None:
        return None
    if run.trace.status != "ok":
        return Score(0.0, "the run did not finish")
    unmet = [f"lacks {quoted(item)}" for item in spec.contains if not tells(text, item)]
    unmet += [f"says {quoted(item)}" for item in spec.excludes if tells(text, item)]
    if not unmet:
        return PERFECT
    items = len(spec.contains) + len(spec.excludes)
    return Score(1 - len(unmet) / items, f"the answer {' and '.join(unmet)}")
