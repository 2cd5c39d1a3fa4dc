"""Lays the settings' marks and rules over a suite, since most formats have no place for them."""

from collections.abc import Collection
from dataclasses import replace

from msgspec.structs import astuple
from msgspec.structs import replace as changed

from evaluation.contracts import Suite, Weights
from evaluation.files.document import Document, merged
from evaluation.suites.native import STAND_IN, build_suite


def build_with_settings(
    document: Document, name: str, metrics: Collection[str] | None, settings: Document
) -> Suite:
    rules = dict(settings.value)
    weights = rules.pop("weights", {})
    if not any(astuple(Weights(**weights))):
        settings.refuse([(("weights",), "they are all 0. Give at least one a weight.")])
    if rules and isinstance(document.value, dict):
        # Checked alone first, so that a fault in the settings is not blamed on the suite's file.
        build_suite(replace(settings, value={**rules, "cases": [STAND_IN]}), name, metrics)
        value = merged(document.value, rules)
        if isinstance(own := document.value.get("retired"), list):
            value["retired"] = list(dict.fromkeys(map(str, own + rules.get("retired", []))))
        document = replace(document, value=value)
    suite = build_suite(document, name, metrics)
    return _weighted(suite, weights) if weights else suite


def _weighted(suite: Suite, weights: dict[str, float]) -> Suite:
    cases = [
        changed(case, scorecard=changed(card, weights=changed(card.weights, **weights)))
        if (card := case.scorecard)
        else case
        for case in suite.cases
    ]
    return changed(suite, cases=cases)
