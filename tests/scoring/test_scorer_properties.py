from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import scored

names = st.sampled_from("ab")
args = st.dictionaries(st.sampled_from("xyz"), st.integers(0, 1))
entries = st.lists(
    st.fixed_dictionaries({"name": names, "args": args}, optional={"succeeds": st.just(True)}),
    max_size=4,
)
calls = st.lists(
    st.fixed_dictionaries(
        {"name": names, "args": args | args | st.just("{broken")},
        optional={"error": st.just("failed"), "turn": st.integers(0, 2)},
    ),
    max_size=5,
)
contracts = st.fixed_dictionaries(
    {"required_calls": entries, "optional_calls": entries, "forbidden_calls": entries},
    optional={
        "max_tool_calls": st.integers(0, 3),
        "max_repeats": st.integers(1, 2),
        "order": st.lists(names, max_size=3),
    },
)
thorough = settings(max_examples=200, deadline=None, derandomize=True)


@thorough
@given(contracts, calls, st.sampled_from(["ok", "agent_error"]))
def test_scores_lie_within_0_to_1_and_explain_each_shortfall(contract, made, status):
    run = scored(contract, *made, status=status)
    assert all(0 <= value <= 1 for value in run.scores.values())
    assert {name for name, why in run.reasons.items() if why} == {
        name for name, value in run.scores.items() if value < 1
    }
    assert run.passed == (not run.reasons)


@thorough
@given(contracts, calls, st.randoms(use_true_random=False))
def test_scores_ignore_the_order_of_contract_lists(contract, made, random):
    shuffled = {
        key: random.sample(value, len(value))
        if key.endswith("_calls") and key != "max_tool_calls"
        else value
        for key, value in contract.items()
    }
    assert scored(shuffled, *made).scores == scored(contract, *made).scores


def credit(entry, call):
    checks = len(entry["args"]) + ("succeeds" in entry)
    if isinstance(call["args"], str):
        return Fraction(1, 1 + max(checks, 1))
    met = sum(call["args"].get(key) == value for key, value in entry["args"].items())
    return Fraction(1 + met + ("succeeds" in entry and "error" not in call), 1 + checks)


@thorough
@given(entries.filter(bool), entries, calls)
def test_pairing_equals_brute_force(required, optional, made):
    covered = [any(e["name"] == c["name"] and credit(e, c) == 1 for e in optional) for c in made]

    def rank(seats):
        pairs = [
            (credit(entry, made[seat]), seat)
            for entry, seat in zip(required, seats, strict=True)
            if seat < len(made) and made[seat]["name"] == entry["name"]
        ]
        earned = [value for value, _ in pairs]
        return earned.count(1), sum(earned), sum(not covered[seat] for _, seat in pairs)

    seats = range(max(len(made), len(required)))
    _, total, uncovered = max(map(rank, permutations(seats, len(required))))
    scores = scored({"required_calls": required, "optional_calls": optional}, *made).scores
    assert scores["required_calls"] == pytest.approx(total / len(required))
    assert scores["efficiency"] == pytest.approx((1 + uncovered + sum(covered)) / (1 + len(made)))
