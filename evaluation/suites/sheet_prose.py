"""What a rule can check in the prose of `expected_answer` and `evaluation_criteria`."""

import re
from decimal import Decimal
from typing import Any

from evaluation.scoring.metrics.statements import figures, is_status, says, status_of
from evaluation.suites.sheet_parameters import alternatives

_SHORT_ANSWER_WORDS = 4
_QUOTES = "\"'\u201c\u201d\u2018\u2019"
_FIGURE = r"[$€£]?\d(?:[\d,.]*\d)?[%€]?"
_EITHER_FIGURE = re.compile(rf"(?<![\w.,]){_FIGURE}(?: ?\| ?{_FIGURE})+")
# Commas, semicolons and line ends part criteria, but not within quotes, brackets or 1,050.
_CRITERION = re.compile(
    r'(?:"[^"]*"|\u201c[^\u201d]*\u201d|\([^)]*\)|(?<=\d),(?=\d{3}\b)|[^,;\n])+'
)
_SCORES = {
    "tool_selection": r"tool(?: selection| selected| used| choice| call)?",
    "parameter_accuracy": r"(?:tool )?(?:parameters?|arguments?)(?: extraction| used)?",
}
_MENTION = re.compile(
    r"(?:(?:should|must) )?(?P<never>(?:does not|doesn't|not|never) )?"
    r"(?:(?P<literal>mention|say|contain)|state|include|show)s?:? (?:(?:the|an?) )?(?P<what>.+)",
    re.IGNORECASE,
)
# "mentions no cap" and "includes all steps" describe an answer; they do not quote it.
_DESCRIBING = re.compile(r"(?i)(?:no|not|that|all|any|both|correct|why|how)\b|.*\b(?:and|or)\b")


def answer_checks(expected: str) -> dict[str, Any]:
    """Its status and figures; or, if it has neither and is only a few words, those words."""
    choices = alternatives(expected.rstrip("."))
    is_short = all(len(choice.split()) <= _SHORT_ANSWER_WORDS for choice in choices)
    if is_short and len(choices) > 1:
        return {"says": choices}
    status, found = status_of(expected), _figures(expected)
    if not status and not found:
        return {"says": choices} if is_short else {}
    return {"status": status, "figures": found}


def _figures(text: str) -> list[Any]:
    either = [figures(group) for group in _EITHER_FIGURE.findall(text)]
    found: list[Any] = []
    for figure in figures(text):
        group = next((group for group in either if figure in group), [figure])
        item = list(map(_number, group)) if len(group) > 1 else _number(figure)
        found += [] if item in found else [item]
    return found


def _number(figure: Decimal) -> int | float:
    return int(figure) if figure == figure.to_integral_value() else float(figure)


def sort_criteria(
    cell: str, expected: str, scores: list[str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """(those with a rule, those left to the judge). `scores` names what the row measures."""
    texts = [re.sub(r"^[-*•] ", "", text.strip()).rstrip(".") for text in _CRITERION.findall(cell)]
    rules = {text: _rule(text, expected, scores) for text in texts if text}
    return (
        [{"text": text, **rule} for text, rule in rules.items() if rule],
        [text for text, rule in rules.items() if not rule],
    )


def _rule(text: str, expected: str, scores: list[str]) -> dict[str, Any] | None:
    for score in scores:
        wording = (
            rf"(?:(?:uses|selects|calls) )?(?:the )?(?:correct|right|accurate) {_SCORES[score]}"
        )
        if re.fullmatch(wording, text, re.IGNORECASE):
            return {"score": score}
    mention = _MENTION.fullmatch(text)
    if not mention:
        return None
    what = mention["what"]
    phrases = [bare for choice in alternatives(what) if (bare := choice.strip(_QUOTES))]
    is_spelled_out = "|" in what or (what[0] in _QUOTES and what[-1] in _QUOTES)
    is_one_word = " " not in what and (mention["literal"] or figures(what))
    # Other wording may be a description; it is taken literally only if the model answer has it.
    is_borne_out = not mention["never"] and not _DESCRIBING.match(what) and says(expected, what)
    if not is_spelled_out and not is_status(what):
        # Words match from their start, so the singular finds the plural too.
        phrases = [re.sub(r"(?<=[a-z]{3}[^siu])s$", "", phrase) for phrase in phrases]
    if phrases and (is_spelled_out or is_one_word or is_borne_out):
        return {"never_says" if mention["never"] else "says": phrases}
    return None
