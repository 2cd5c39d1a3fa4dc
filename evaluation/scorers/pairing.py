"""Pairs required entries one to one with the calls that were made."""

from math import lcm

import msgspec
from msgspec import Struct

from evaluation.assignment import best_assignment
from evaluation.contracts import CallSpec, Case
from evaluation.scorers.calls import Call, count_checks, fully_matches, unmet_checks

_canonical = msgspec.json.Encoder(order="sorted").encode


class Pair(Struct, gc=False):
    entry: CallSpec
    call: Call | None
    credit: float


def pair_calls(case: Case, calls: list[Call]) -> list[Pair]:
    """One pair for each required entry; its `call` is `None` where no call was left for it."""
    entries_by_name: dict[str, list[CallSpec]] = {}
    for entry in case.required_calls or ():
        entries_by_name.setdefault(entry.name, []).append(entry)
    pairs: list[Pair] = []
    for name, entries in entries_by_name.items():
        namesakes = [call for call in calls if call.name == name]
        if namesakes:
            pairs += _pair_namesakes(case, entries, namesakes)
        else:
            pairs += [Pair(entry, None, 0.0) for entry in entries]
    return pairs


def is_optional(case: Case, call: Call) -> bool:
    return any(fully_matches(entry, call) for entry in case.optional_calls)


def _credit(entry: CallSpec, call: Call) -> tuple[int, int]:
    """(1 + checks met, 1 + checks)."""
    unmet = unmet_checks(entry, call)
    possible = 1 + max(count_checks(entry), unmet)
    return possible - unmet, possible


def _pair_namesakes(case: Case, entries: list[CallSpec], calls: list[Call]) -> list[Pair]:
    if len(entries) == len(calls) == 1:
        earned, possible = _credit(entries[0], calls[0])
        return [Pair(entries[0], calls[0], earned / possible)]
    # A fixed order, so that ties fall the same way however the contract lists its entries.
    entries = sorted(entries, key=_canonical)
    credits = [[_credit(entry, call) for call in calls] for entry in entries]
    uncovered = [not is_optional(case, call) for call in calls]
    # Each preference outweighs all that the lesser ones can add up to.
    spread = len(entries) + 1
    whole_credit = spread * lcm(*{possible for row in credits for _, possible in row})
    full_match = spread * whole_credit
    weights = [
        [
            (earned == possible) * full_match + earned * whole_credit // possible + bonus
            for (earned, possible), bonus in zip(row, uncovered, strict=True)
        ]
        for row in credits
    ]
    pairs = [Pair(entry, None, 0.0) for entry in entries]
    for row, column in best_assignment(weights):
        earned, possible = credits[row][column]
        pairs[row] = Pair(entries[row], calls[column], earned / possible)
    return pairs
