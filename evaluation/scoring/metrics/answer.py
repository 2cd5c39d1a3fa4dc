"""Checks of the final answer's text."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from evaluation.contracts import AnswerItem, AnswerSpec
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.hiding import has_mask
from evaluation.scoring.matching import found_by, pattern_faults
from evaluation.scoring.metrics.reading import IN_WORD, holds_text, unstyled, without_thoughts
from evaluation.scoring.reads import ANSWER
from evaluation.scoring.records import PERFECT, Score
from evaluation.scoring.scorer import scorer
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


def hides_items(text: str, items: Iterable[AnswerItem]) -> bool:
    """In a redacted answer only an item found in the clear is settled: any other may be masked."""
    from evaluation.privacy.masks import between_masks

    told = without_thoughts(text)
    parts = between_masks(told)
    return len(parts) > 1 and not all(
        has_mask(item) or (mentions(told, item) and any(mentions(part, item) for part in parts))
        for item in items
    )


def _spec(run: Evidence) -> AnswerSpec:
    return run.case.answer or AnswerSpec()


def _faults(run: Evidence) -> Iterator[str]:
    spec, text = _spec(run), run.trace.answer
    if not all(tells(text, item) for item in spec.contains):
        yield "the answer lacks what it must say" if text.strip() else "an empty answer"
    if any(tells(text, item) for item in spec.excludes):
        yield "the answer says what it must not"


@scorer(
    reads=[ANSWER],
    applies=lambda case: case.answer,
    fault=_faults,
    masked_if=lambda run: hides_items(run.trace.answer, _spec(run).contains + _spec(run).excludes),
    contract_keys=("answer",),
)
def answer(run: Evidence) -> Score:
    spec, text = _spec(run), run.trace.answer
    unmet = [f"lacks {quoted(item)}" for item in spec.contains if not tells(text, item)]
    unmet += [f"says {quoted(item)}" for item in spec.excludes if tells(text, item)]
    if not unmet:
        return PERFECT
    items = len(spec.contains) + len(spec.excludes)
    return Score(1 - len(unmet) / items, f"the answer {' and '.join(unmet)}")
