"""The five scores of spreadsheet suites. docs/suite-formats.md has each formula."""

from math import fsum

from evaluation.contracts import CallSpec, Criterion
from evaluation.scoring.calls import Call, count_checks, shortfalls, unmet_checks
from evaluation.scoring.evidence import CALLS_UNSEEN, Evidence, Scorer
from evaluation.scoring.metrics.reading import without_thoughts
from evaluation.scoring.metrics.statements import figures_given, holds_figure, says, states
from evaluation.scoring.pairing import is_optional
from evaluation.scoring.records import PERFECT, Score, unmeasured
from evaluation.traces import UNSEEN_ARGUMENTS, UNSEEN_REPLIES
from evaluation.wording import listed

_UNFINISHED = Score(0.0, "the run did not finish")
_REPLIES_UNSEEN = unmeasured("some of the model's replies were not recorded, nor their calls")
_MARKS = {True: "met", False: "not met", None: "unchecked"}


def tool_selection(run: Evidence) -> Score | None:
    if run.case.scorecard is None or run.case.required_calls is None:
        return None
    if run.calls is None:
        return CALLS_UNSEEN
    if _gap(run, UNSEEN_REPLIES):
        return _REPLIES_UNSEEN
    pairs = _pairs(run)
    wanted = {entry.name for entry, _ in pairs}
    others = dict.fromkeys(
        call.name
        for call in run.calls
        if call.name not in wanted and not is_optional(run.case, call)
    )
    missing = [entry.name for entry, call in pairs if call is None]
    if not missing and not others:
        return PERFECT
    faults = [f"did not call {listed(missing)}"] if missing else []
    faults += [f"called {listed(others)}, which was not expected"] if others else []
    return Score((len(pairs) - len(missing)) / (len(pairs) + len(others)), "; ".join(faults))


def parameter_accuracy(run: Evidence) -> Score | None:
    if run.case.scorecard is None:
        return None
    pairs = [(entry, call) for entry, call in _pairs(run) if count_checks(entry)]
    if not pairs:
        return None
    if run.calls is None:
        return CALLS_UNSEEN
    bare = _gap(run, UNSEEN_ARGUMENTS)
    names = {entry.name for entry, _ in pairs}
    if isinstance(bare, list) and (hidden := sorted(names.intersection(map(str, bare)))):
        return unmeasured(f"the arguments of {listed(hidden)} were not recorded")
    unmet, faults = 0, []
    for entry, call in pairs:
        unmet += unmet_checks(entry, call) if call else count_checks(entry)
        faults += shortfalls(entry, call) if call else [f"did not call {entry.name}"]
    if unmet and _gap(run, UNSEEN_REPLIES):
        return _REPLIES_UNSEEN
    checks = sum(count_checks(entry) for entry, _ in pairs)
    return Score(1 - unmet / checks, "; ".join(faults)) if unmet else PERFECT


def _gap(run: Evidence, key: str) -> object:
    """What an export lacked. It is heeded here, as two of the five scores build on the others."""
    return (run.trace.metadata or {}).get(key)


def _pairs(run: Evidence) -> list[tuple[CallSpec, Call | None]]:
    pairs = [(pair.entry, pair.call) for pair in run.pairs]
    choices = run.case.scorecard.one_call_of if run.case.scorecard else []
    if choices:
        made = [(one, call) for one in choices for call in run.calls or () if call.name == one.name]
        pairs.append(min(made, key=lambda pair: unmet_checks(*pair), default=(choices[0], None)))
    return pairs


def response_accuracy(run: Evidence) -> Score | None:
    card, text = run.case.scorecard, without_thoughts(run.trace.answer)
    if card is None or not (card.status or card.figures or card.says):
        return None
    if run.trace.status != "ok":
        return _UNFINISHED
    checks: list[tuple[str, bool]] = []
    if card.status:
        stated = states(text, card.status)
        if stated is False:
            return Score(0.0, f"the answer gives the opposite of {card.status}")
        checks.append((f"a clear status of {card.status}", stated is True))
    if card.says:
        checks.append((" or ".join(card.says), any(says(text, phrase) for phrase in card.says)))
    found = figures_given(text)
    for item in card.figures:
        choices = item if isinstance(item, list) else [item]
        name = " or ".join(map(str, choices))
        checks.append((name, any(holds_figure(found, figure) for figure in choices)))
    lacking = [name for name, met in checks if not met]
    if not lacking:
        return PERFECT
    # The first is the result and the rest its working, which must not outvote a wrong result.
    result, *working = (met for _, met in checks)
    value = (result + sum(working) / len(working)) / 2 if working else 0.0
    return Score(value, f"the answer lacks {listed(lacking, 8)}")


def criteria(run: Evidence) -> Score | None:
    card = run.case.scorecard
    if card is None or not card.criteria:
        return None
    if run.trace.status != "ok":
        return _UNFINISHED
    marks = [_is_met(criterion, run) for criterion in card.criteria]
    if None in marks:
        return _not_measured(run)
    if all(marks):
        return PERFECT
    groups = {
        "not met": [one.text for one, met in zip(card.criteria, marks, strict=True) if not met],
        "met": [one.text for one, met in zip(card.criteria, marks, strict=True) if met],
        "unchecked": run.case.criteria,
    }
    reason = "; ".join(f"{mark}: {', '.join(texts)}" for mark, texts in groups.items() if texts)
    return Score(marks.count(True) / len(marks), reason)


def marked_criteria(run: Evidence) -> list[tuple[str, str]]:
    """(mark, text) for each criterion that has a rule."""
    rules = run.case.scorecard.criteria if run.case.scorecard else []
    return [(_MARKS[run.trace.status == "ok" and _is_met(one, run)], one.text) for one in rules]


def _not_measured(run: Evidence) -> Score:
    scores = (measure(run) for measure in _PARTS.values())
    return next(score for score in scores if score is not None and not score.measured)


def _is_met(criterion: Criterion, run: Evidence) -> bool | None:
    text = without_thoughts(run.trace.answer)
    if criterion.score:
        score = _PARTS[criterion.score](run)
        if score is not None and not score.measured:
            return None
        if score is None or score.value < 1:
            return False
    if criterion.says and not any(says(text, phrase) for phrase in criterion.says):
        return False
    return not any(says(text, phrase) for phrase in criterion.never_says)


def comprehensive(run: Evidence) -> Score | None:
    card = run.case.scorecard
    if card is None:
        return None
    parts = [
        (name, weight, score)
        for name, measure in _PARTS.items()
        if (weight := getattr(card.weights, name)) and (score := measure(run)) is not None
    ]
    if not parts:
        return None
    if not all(score.measured for _, _, score in parts):
        return _not_measured(run)
    earned = fsum(weight * score.value for _, weight, score in parts)
    value = earned / fsum(weight for _, weight, _ in parts)
    reason = ", ".join(f"{name} {score.value:.2f} at {weight:g}" for name, weight, score in parts)
    return Score(value, reason) if value < 1 else PERFECT


_PARTS = {
    "tool_selection": tool_selection,
    "parameter_accuracy": parameter_accuracy,
    "response_accuracy": response_accuracy,
}

SCORERS = tuple(
    Scorer(measure.__name__, "deterministic", measure)
    for measure in (*_PARTS.values(), criteria, comprehensive)
)
