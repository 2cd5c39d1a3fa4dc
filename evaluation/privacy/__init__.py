"""Finds personal data and secrets, and masks them. docs/safety.md says what is found."""

from typing import Any

from evaluation.contracts import Case
from evaluation.privacy.detectors import Finding, find
from evaluation.privacy.redactor import Redactor
from evaluation.traces import Trace

__all__ = ["Finding", "find", "redact", "redact_trace"]


def redact(value: Any) -> Any:
    """A masked copy of a text or any JSON value. Masks are equal just where values were."""
    return Redactor().redact(value)


def redact_trace(trace: Trace, case: Case | None = None, replaced: Trace | None = None) -> Trace:
    """A masked copy of a run. With its case, scores that need a masked value are taken first.

    `replaced` is the masked run whose attempts have become the first of this one's.
    """
    from evaluation.scoring.redacting import redacted  # It needs the scorers, which need us.

    return redacted(trace, case, replaced)
