"""Verdicts on answers, in one form for judges and people. docs/judge.md explains each field."""

import hashlib
from typing import Annotated, Literal

from msgspec import Meta, Struct

JUDGEMENT_FORMAT: Literal[1] = 1


RunKey = tuple[str, int]
# Yes or no, a grade on a scale, or no verdict. 1 and 0 are yes and no unless other grades occur.
Value = bool | int | None


class Rater(Struct, frozen=True, omit_defaults=True):
    """Two rows are by the same judge when all of this is equal."""

    kind: str | None = None
    name: str | None = None
    digest: str | None = None
    endpoint: str | None = None
    prompt_version: str | None = None
    rubric_sha256: str | None = None


class Judgement(Struct, kw_only=True):
    """`reasons` go by label. `seed` fixed the random order in which the run came up to label."""

    format: Literal[1] = JUDGEMENT_FORMAT
    case_id: str
    trial: Annotated[int, Meta(ge=0, le=2**53)] = 0
    labels: dict[str, Value]
    reasons: dict[str, str] = {}
    note: str | None = None
    error: str | None = None
    raw_reply: str | None = None
    question: str | None = None
    answer: str | None = None
    answer_sha256: str | None = None
    shown_sha256: str | None = None
    request_sha256: str | None = None
    seed: int | None = None
    rater: Rater | None = None

    @property
    def key(self) -> RunKey:
        return self.case_id, self.trial

    @property
    def has_verdict(self) -> bool:
        return any(value is not None for value in self.labels.values())

    def reason_for(self, label: str) -> str:
        return self.reasons.get(label) or self.note or ""

    def is_about(self, answer_sha256: str | None) -> bool:
        """Where either hash is missing, that is taken on trust."""
        return not (self.answer_sha256 and answer_sha256) or self.answer_sha256 == answer_sha256


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def run_name(key: RunKey) -> str:
    case_id, trial = key
    return f"{case_id} trial {trial}" if trial else case_id
