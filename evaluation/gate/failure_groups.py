"""Failures grouped by cause: by exact signature, and by likeness where there is an error text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib.util import find_spec

from msgspec import Struct

from evaluation.scoring.records import Cause, ScoredTraces

# Clustering compares every pair, so the rarest texts beyond this many stay on their own.
_MOST_CLUSTERED = 1000
_FURTHEST_ALIKE = 0.5
# Ids, counts and times. A number of three digits alone may be an HTTP status, and is kept.
_PARTICULARS = re.compile(r"(?<![\w.-])(?![1-5]\d\d\b(?![.-]\w))[\w.-]*\d[\w.-]*")
_STATUS = re.compile(r"\b[1-5]\d\d\b")


class FailureGroup(Struct, kw_only=True):
    """`error` is the commonest of `wordings` like texts. `new_cases` had no such failure in the
    baseline; it is `None` without one."""

    signature: str
    error: str
    wordings: int
    cases: list[str]
    runs: int
    new_cases: list[str] | None


def group_failures(
    candidate: ScoredTraces, baseline: ScoredTraces | None = None
) -> list[FailureGroup]:
    """Largest first. A case with several faults is in several groups."""
    now = Counter(cause for run in candidate.runs for cause in run.causes)
    earlier = baseline.runs if baseline else []
    signatures = {cause.signature for cause in now}
    before = {cause for run in earlier for cause in run.causes if cause.signature in signatures}
    group_of = _group_keys([*sorted(now, key=lambda c: (-now[c], c)), *sorted(before - set(now))])

    members: defaultdict[Cause, Counter[str]] = defaultdict(Counter)
    for run in candidate.runs:
        for key in {group_of[cause] for cause in run.causes}:
            members[key][run.case_id] += 1
    known = {(group_of[c], run.case_id) for run in earlier for c in run.causes if c in group_of}
    compared = {run.case_id for run in earlier}
    wordings = Counter(group_of[cause] for cause in now)
    groups = [
        FailureGroup(
            signature=key.signature,
            error=key.error,
            wordings=wordings[key],
            cases=sorted(cases),
            runs=cases.total(),
            new_cases=sorted(c for c in cases if c in compared and (key, c) not in known)
            if compared
            else None,
        )
        for key, cases in members.items()
    ]
    return sorted(groups, key=lambda g: (-len(g.cases), -g.runs, g.signature, g.error))


def leading_groups(groups: list[FailureGroup], limit: int) -> list[FailureGroup]:
    """The largest, always with the one that grew most: old failures must not hide a new one."""
    shown = groups[:limit]
    grown = max(groups, key=lambda group: len(group.new_cases or ()), default=None)
    return shown if grown is None or grown in shown else [*shown[:-1], grown]


def _group_keys(causes: Iterable[Cause]) -> dict[Cause, Cause]:
    """For each cause, the first one that is like it."""
    by_kind: dict[tuple[str, ...], dict[str, list[Cause]]] = {}
    for cause in causes:
        text = _PARTICULARS.sub("#", cause.error.casefold())
        # HTTP 429 and HTTP 500 read alike, and have different cures.
        kind = (cause.signature, *_STATUS.findall(text)[:1])
        by_kind.setdefault(kind, {}).setdefault(text, []).append(cause)
    keys = {}
    for by_text in by_kind.values():
        firsts: dict[int, Cause] = {}
        for label, alike in zip(_cluster(list(by_text)), by_text.values(), strict=True):
            keys.update(dict.fromkeys(alike, firsts.setdefault(label, alike[0])))
    return keys


def _cluster(texts: list[str]) -> list[int]:
    """A label for each text. Without scikit-learn, each has its own."""
    if len(texts) < 2 or find_spec("sklearn") is None:
        return list(range(len(texts)))
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.metrics.pairwise import cosine_distances

    # No weighting by rarity: the words that two errors share are the very sign of one cause.
    words = CountVectorizer(binary=True, analyzer=lambda text: re.findall(r"\w+", text) or [text])
    vectors = words.fit_transform(texts[:_MOST_CLUSTERED])
    clustering = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=_FURTHEST_ALIKE
    )
    labels = clustering.fit_predict(cosine_distances(vectors))
    return [*map(int, labels), *range(len(labels), len(texts))]
