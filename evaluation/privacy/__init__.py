"""Finds personal data and secrets, and masks them. docs/safety.md says what is found."""

from evaluation.privacy.detectors import Finding, find
from evaluation.privacy.redaction import redact, redact_trace

__all__ = ["Finding", "find", "redact", "redact_trace"]
