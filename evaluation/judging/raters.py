"""Compares two raters' rows, label by label."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evaluation.errors import EvalError
from evaluation.gate.records import Reading
from evaluation.judging.calibration import (
    DEFAULT_MIN_KAPPA,
    Agreement,
    Disagreement,
    LabelAgreement,
    RaterFile,
    Weights,
)
from evaluation.judging.kappa import Pair, cohen_kappa, kappa_interval
from evaluation.judging.records import Judgement, Rater, RunKey, run_name
from evaluation.wording import counted

_MOST_LABELS_TO_ASK_FOR = 10_000

Matched = Sequence[tuple[Judgement, Judgement]]


class Ratings(NamedTuple):
    """A file's rows by run. A run with rows that contradict each other is not in `by_run`."""

    source: str
    by_run: dict[RunKey, Judgement]
    rows: int
    duplicates: set[RunKey]
    conflicting: set[RunKey]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.by_run.values() for name in row.labels))

    @property
    def raters(self) -> set[Rater | None]:
        return {row.rater for row in self.by_run.values() if row.has_verdict}


def ratings_of(source: str, rows: Iterable[Judgement]) -> Ratings:
    by_run: dict[RunKey, Judgement] = {}
    duplicates, conflicting, count = set(), set(), 0
    for row in rows:
        count += 1
        first = by_run.setdefault(row.key, row)
        if first is not row:
            duplicates.add(row.key)
            if (first.labels, first.answer_sha256) != (row.labels, row.answer_sha256):
                conflicting.add(row.key)
    usable = {key: row for key, row in by_run.items() if key not in conflicting}
    return Ratings(source, usable, count, duplicates, conflicting)


def compare_raters(
    a: Ratings, b: Ratings, *, min_kappa: float = DEFAULT_MIN_KAPPA, weights: Weights = "quadratic"
) -> Agreement:
    both = [(a.by_run[key], b.by_run[key]) for key in sorted(a.by_run.keys() & b.by_run.keys())]
    matched = [(one, other) for one, other in both if one.is_about(other.answer_sha256)]
    return Agreement(
        a=_rater_file(a, b),
        b=_rater_file(b, a),
        compared=len(matched),
        stale=[run_name(one.key) for one, other in both if not one.is_about(other.answer_sha256)],
        min_kappa=min_kappa,
        labels={
            label: compare_label(label, matched, min_kappa, weights)
            for label in dict.fromkeys([*a.labels, *b.labels])
        },
    )


def failing_labels(agreement: Agreement, names: Sequence[str] = ()) -> list[str]:
    """Of these labels, or else of all that B gave a verdict on: those not shown trustworthy."""
    labels = agreement.labels
    gated = names or [
        name
        for name, label in labels.items()
        if label.n or set(label.no_verdict_a) - set(label.no_verdict_b)
    ]
    return [name for name in gated if labels[name].reading != "trustworthy"]


def describe_rater(rater: Rater | None) -> str:
    if rater is None or not (rater.name or rater.kind):
        return "an unnamed rater"
    return (
        f"{rater.name} ({rater.kind})"
        if rater.name and rater.kind
        else str(rater.name or rater.kind)
    )


def compare_label(
    label: str, matched: Matched, min_kappa: float, weights: Weights = "quadratic"
) -> LabelAgreement:
    asked = [(a, b) for a, b in matched if label in a.labels or label in b.labels]
    ordinal = _is_ordinal(label, asked)
    kind = int if ordinal else bool
    by_case: dict[str, list[Pair]] = {}
    disagreements = []
    for a, b in asked:
        one, other = a.labels.get(label), b.labels.get(label)
        if one is not None and other is not None:
            by_case.setdefault(a.case_id, []).append((int(one), int(other)))
            if one != other:
                disagreements.append(_disagreement(label, a, b, kind))
    pairs = [pair for case in by_case.values() for pair in case]
    values: list[int] = sorted({v for pair in pairs for v in pair}) if ordinal else [True, False]
    confusion = [[0] * len(values) for _ in values]
    for one, other in pairs:
        confusion[values.index(one)][values.index(other)] += 1
    used = weights if ordinal else None
    kappa = cohen_kappa(pairs, used)
    interval = None if kappa is None else kappa_interval(list(by_case.values()), kappa, used)
    reading, explanation, more = _reading(len(pairs), kappa, interval, min_kappa)
    return LabelAgreement(
        n=len(pairs),
        cases=len(by_case),
        agreement=1 - len(disagreements) / len(pairs) if pairs else None,
        kappa=kappa,
        kappa_ci=interval,
        weights=used,
        values=values,
        confusion=confusion,
        true_positive_rate=None if ordinal else _found(confusion, 0),
        true_negative_rate=None if ordinal else _found(confusion, 1),
        reading=reading,
        explanation=explanation,
        more_labels=more,
        no_verdict_a=[run_name(a.key) for a, _ in asked if a.labels.get(label) is None],
        no_verdict_b=[run_name(b.key) for _, b in asked if b.labels.get(label) is None],
        disagreements=disagreements,
    )


def _rater_file(side: Ratings, other: Ratings) -> RaterFile:
    alone = side.by_run.keys() - other.by_run.keys() - other.conflicting
    return RaterFile(
        source=side.source,
        raters=sorted(map(describe_rater, side.raters)),
        rows=side.rows,
        unmatched=list(map(run_name, sorted(alone))),
        duplicates=list(map(run_name, sorted(side.duplicates))),
        conflicting=list(map(run_name, sorted(side.conflicting))),
    )


def _is_ordinal(label: str, matched: Matched) -> bool:
    given = [(row, row.labels.get(label)) for pair in matched for row in pair]
    graded = next((row for row, value in given if value not in (None, 0, 1)), None)
    yes_or_no = next((row for row, value in given if isinstance(value, bool)), None)
    if graded and yes_or_no:
        raise EvalError(
            f"{label} is the grade {graded.labels[label]} for {run_name(graded.key)}, but yes or "
            f"no for {run_name(yes_or_no.key)}. Use one scale for it in both files."
        )
    return graded is not None


def _disagreement(label: str, a: Judgement, b: Judgement, kind: type[int]) -> Disagreement:
    return Disagreement(
        case_id=a.case_id,
        trial=a.trial,
        question=a.question or b.question,
        answer=b.answer if a.answer is None else a.answer,
        a=kind(a.labels[label] or 0),
        b=kind(b.labels[label] or 0),
        a_reason=a.reason_for(label),
        b_reason=b.reason_for(label),
    )


def _found(confusion: list[list[int]], value: int) -> float | None:
    """Of the runs to which B gave this value, the share to which A did too."""
    total = sum(row[value] for row in confusion)
    return confusion[value][value] / total if total else None


def _reading(
    n: int, kappa: float | None, interval: tuple[float, float] | None, bar: float
) -> tuple[Reading, str, int | None]:
    if not n:
        return "undefined", "No run has a verdict from both raters.", None
    if kappa is None or interval is None:
        why = "Both gave one verdict throughout, so nothing shows that they can tell good from bad."
        return "undefined", f"{why} Label answers of both kinds.", None
    low, high = interval
    if low >= bar:
        return "trustworthy", f"Kappa's lower bound reaches {bar:g}.", None
    if high < bar:
        return "not trustworthy", f"Even kappa's upper bound is under {bar:g}.", None
    if kappa <= 0:
        return "not trustworthy", "The raters agree no more often than chance would have it.", None
    # An interval narrows with the square root of the number of labels.
    reach, gap = (kappa - low, kappa - bar) if kappa > bar else (high - kappa, bar - kappa)
    if gap**2 * _MOST_LABELS_TO_ASK_FOR <= n * reach**2:
        why = f"Kappa is so near {bar:g} that thousands more labels may not settle it."
        return "more labels needed", why, None
    more = max(1, math.ceil(n * ((reach / gap) ** 2 - 1)))
    outcome = "show that it reaches" if kappa > bar else "rule out"
    why = f"If kappa stays as it is, about {counted(more, 'more label')} would {outcome} {bar:g}."
    return "more labels needed", why, more
