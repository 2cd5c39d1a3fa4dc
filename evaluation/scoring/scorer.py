"""What a scorer declares, and the one place where a run that lacks what it reads is unmeasured."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from evaluation.contracts import Case
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.reads import Part
from evaluation.scoring.records import Cause, Kind, Score, unmeasured
from evaluation.wording import clipped

Measure = Callable[[Evidence], Score | None]

_UNFINISHED = Score(0.0, "the run did not finish")


class Scorer(NamedTuple):
    """A metric, and all that scoring, redaction, the audit and the reports know of it."""

    name: str
    # It gives `None` where the run holds nothing to score.
    measure: Measure
    # The parts of a run that it looks at, from `reads.py`. There is no default to forget.
    reads: tuple[Part, ...]
    # Whether a case asks for it. Without this it scores every run, but checks no case by itself.
    applies: Callable[[Case], object] | None = None
    # How a report names its failure, in words that leave out the run's particulars.
    fault: str | Callable[[Evidence], Iterable[str | Cause]] | None = None
    kind: Kind = "deterministic"
    # Otherwise such a run scores 0: a crash is quick and leaks nothing, which is no merit.
    scores_unfinished: bool = False

    # Whether a mask is in its way, where it knows better than the parts that it reads.
    masked_if: Callable[[Evidence], bool] | None = None
    # The keys of a case or its `checks` that it depends on; without these, all of them.
    # Redacted traces hold a digest of their values, so they must never change.
    contract_keys: tuple[str, ...] | None = None

    # It fails no run,
    advisory: bool = False
    # except in a case that nothing else checks.
    counts_alone: bool = False

    def applies_to(self, case: Case) -> bool:
        return self.applies is None or bool(self.applies(case))

    def looks_at(self, part: Part) -> bool:
        return any(own.field == part.field for own in self.reads)

    def meets_a_mask(self, run: Evidence) -> bool:
        """Whether the score might have been another before --redact masked the run."""
        if run.trace.redaction is None:
            return False
        if self.masked_if:
            return self.masked_if(run)
        return any(part.masked(run) for part in self.reads if part.masked)

    def score(self, run: Evidence) -> Score | None:
        """What `measure` gives, unless the run lacks something that it reads."""
        if self.applies and not self.applies(run.case):
            return None
        if run.trace.status != "ok" and not self.scores_unfinished:
            return self._despite_gaps(run, _UNFINISHED)
        lack = None
        for part in self.reads:
            if part.missing and (why := part.missing(run)):
                if part.if_missing == "left out":
                    return None
                if part.if_missing == "unmeasured":
                    return unmeasured(why)
                lack = why
        score = self.measure(run)
        if lack and not (score and score.measured and score.value < 1):
            return unmeasured(lack)
        return self._despite_gaps(run, score) if run.has_gaps else score

    def _despite_gaps(self, run: Evidence, score: Score | None) -> Score | None:
        for part in self.reads if score is None or score.measured else ():
            if part.gap and (why := part.gap(run, score)):
                return unmeasured(why)
        return score


def scorer(*, reads: Iterable[Part], **declared: Any) -> Callable[[Measure], Scorer]:
    """Makes a function the `Scorer` of that name."""
    return lambda measure: Scorer(measure.__name__, measure, tuple(reads), **declared)


def any_case(_case: Case) -> bool:
    """As `applies`: every case asks for it, and is checked by it."""
    return True


@lru_cache(maxsize=4096)
def named(name: str) -> str:
    """A name in a fault. Backticks mark it, so it cannot hold one itself."""
    return f"`{clipped(name, 80).replace('`', '%60')}`"
