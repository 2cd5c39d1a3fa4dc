"""Finds personal data and secrets, and masks them. docs/safety.md says what is found."""

from typing import Any

from evaluation.privacy.detectors import Finding, find
from evaluation.privacy.redactor import Redactor

__all__ = ["Finding", "find", "redact"]


def redact(value: Any) -> Any:
    """A masked copy of a text or any JSON value. Masks are equal just where values were."""
    return Redactor().redact(value)
