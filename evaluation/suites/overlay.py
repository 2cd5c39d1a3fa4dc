"""Lays the settings' marks and rules over a suite, since most formats have no place for them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from evaluation.contracts import Suite
from evaluation.files.document import Document
from evaluation.suites.native import STAND_IN, build_suite

SUITE_SETTINGS = ("thresholds", "gate", "defaults", "retired", "prices", "rubric")


def build_with_settings(
    document: Document, name: str, metrics: Collection[str] | None, settings: Document
) -> Suite:
    rules = {key: settings.value[key] for key in SUITE_SETTINGS if key in settings.value}
    if rules and isinstance(document.value, dict):
        # Checked alone first, so that a fault in the settings is not blamed on the suite's file.
        build_suite(replace(settings, value={**rules, "cases": [STAND_IN]}), name, metrics)
        merged = _merged(document.value, rules)
        if isinstance(own := document.value.get("retired"), list):
            merged["retired"] = list(dict.fromkeys(map(str, own + rules.get("retired", []))))
        document = replace(document, value=merged)
    suite = build_suite(document, name, metrics)
    return _weighted(suite, settings.value["weights"]) if "weights" in settings.value else suite


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), item) for key, item in over.items()}


def _weighted(suite: Suite, weights: dict[str, float]) -> Suite:
    cases = [
        changed(case, scorecard=changed(card, weights=changed(card.weights, **weights)))
        if (card := case.scorecard)
        else case
        for case in suite.cases
    ]
    return changed(suite, cases=cases)
