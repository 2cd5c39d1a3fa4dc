"""Whether a value meets what a contract expects. docs/contracts.md has the rules."""

import re
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache
from importlib import import_module
from typing import Any, Final

from evaluation.errors import EvalError, suggest
from evaluation.scoring.assignment import best_assignment
from evaluation.values import Place, folded, is_number, nfc, path_of
from evaluation.wording import quoted

MISSING: Final = object()
MAX_REGEX_SECONDS = 2
MAX_REGEX_LENGTH = 100_000

# Where, what was wanted, and what was found.
Mismatch = tuple[Place, Any, Any]

_ABSENT = {"$absent": True}


def matches(expected: Any, actual: Any, exact: bool = False) -> bool:
    """`actual` is MISSING for a key that is not there. `exact` allows no further keys."""
    if isinstance(expected, str):
        return isinstance(actual, str) and (expected == actual or nfc(expected) == nfc(actual))
    if isinstance(expected, dict):
        operator = operator_of(expected)
        if operator:
            return _OPERATORS[operator](expected, actual, exact)
        if not isinstance(actual, dict):
            return False
        known = 0
        for key, wanted in expected.items():
            found = actual.get(literal_key(key), MISSING)
            if not matches(wanted, found, exact):
                return False
            known += found is not MISSING
        return not exact or known == len(actual)
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(expected) == len(actual)
            and all(matches(one, other, exact) for one, other in zip(expected, actual, strict=True))
        )
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def operator_of(expected: dict[str, Any]) -> str | None:
    """The operator that this object stands for, if it is one."""
    for key in expected:
        if key in _OPERATORS:
            return key
    return None


def literal_key(key: str) -> str:
    """A contract writes a real key that starts with `$` as `$$key`."""
    return key[1:] if "$$" in key and key.startswith("$$") else key


def as_pattern(value: Any) -> Any:
    """A recorded value as an expectation, with keys that look like operators escaped."""
    if isinstance(value, dict):
        return {
            f"${key}" if key.startswith("$") else key: as_pattern(v) for key, v in value.items()
        }
    return [as_pattern(item) for item in value] if isinstance(value, list) else value


def mismatches(
    expected: Any, actual: Any, place: Place = (), exact: bool = False
) -> list[Mismatch]:
    """Each innermost place at which `actual` fails to match; none exactly when it `matches`."""
    if isinstance(expected, dict) and "$exact" in expected:
        return mismatches(expected["$exact"], actual, place, True)
    wrong: list[Mismatch] = []
    if isinstance(expected, dict) and isinstance(actual, dict) and not operator_of(expected):
        if "$$" in "".join(expected):
            expected = {literal_key(key): wanted for key, wanted in expected.items()}
        for key, wanted in expected.items():
            found = actual.get(key, MISSING)
            # Equal text is by far the commonest, and needs no closer look.
            if type(wanted) is not str or wanted != found:
                wrong += mismatches(wanted, found, (*place, key), exact)
        if exact and not actual.keys() <= expected.keys():
            wrong += [((*place, k), _ABSENT, v) for k, v in actual.items() if k not in expected]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, wanted in enumerate(expected):
            wrong += mismatches(wanted, actual[index], (*place, index), exact)
    elif not matches(expected, actual, exact):
        wrong.append((place, expected, actual))
    return wrong


def in_words(wrong: list[Mismatch], whole: str) -> list[str]:
    """The first mismatch under each top-level key. `whole` names the value itself."""
    firsts: dict[Place, str] = {}
    for place, wanted, found in wrong:
        if place[:1] in firsts:
            continue
        path = path_of(place) or whole
        if isinstance(wanted, list) and isinstance(found, list):
            firsts[place[:1]] = f"{path} has length {len(found)}, expected {len(wanted)}"
        else:
            seen = "is missing" if found is MISSING else f"was {quoted(found)}"
            expected = "no such key" if wanted == _ABSENT else quoted(wanted)
            firsts[place[:1]] = f"{path} {seen}, expected {expected}"
    return list(firsts.values())


def key_checks(expected: dict[str, Any], actual: Any, whole: str) -> list[tuple[str, Any, Any]]:
    """(name, wanted, found) for each top-level key; an operator is one check, named `whole`."""
    if operator_of(expected) or not isinstance(actual, dict):
        return [(whole, expected, actual)]
    keys = ((literal_key(key), wanted) for key, wanted in expected.items())
    return [(key, wanted, actual.get(key, MISSING)) for key, wanted in keys]


def found_by(pattern: str, text: str) -> bool:
    try:
        return _compiled(pattern).search(nfc(text), timeout=MAX_REGEX_SECONDS) is not None
    except TimeoutError as error:
        raise EvalError(
            f"The pattern {quoted(pattern)} took over the limit of {MAX_REGEX_SECONDS} s on one "
            "text. Simplify it: avoid repeats inside repeats, and choices that overlap."
        ) from error


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Any:
    import regex  # Unlike re, it can give up on a runaway match.

    return regex.compile(nfc(pattern), regex.VERSION0)


def _contains(spec: dict[str, Any], actual: Any, exact: bool) -> bool:
    part = spec["$contains"]
    if isinstance(actual, list):
        return any(matches(part, item, exact) for item in actual)
    return isinstance(actual, str) and isinstance(part, str) and folded(part) in folded(actual)


def _approx(spec: dict[str, Any], actual: Any, _exact: bool) -> bool:
    if not is_number(actual):
        return False
    # As typed, not as binary floats, in which 1.1 is further than 0.1 from 1.
    found, target, slack = (Fraction(str(n)) for n in (actual, spec["$approx"], spec["$tol"]))
    return abs(found - target) <= slack


def _unordered(spec: dict[str, Any], actual: Any, exact: bool) -> bool:
    wanted = spec["$unordered"]
    return _includes(wanted, actual, exact) and len(actual) == len(wanted)


def _includes(wanted: list[Any], actual: Any, exact: bool) -> bool:
    if not isinstance(actual, list) or len(actual) < len(wanted):
        return False
    fits = [[int(matches(one, item, exact)) for item in actual] for one in wanted]
    return all(fits[row][column] for row, column in best_assignment(fits))


def _loosened(value: Any) -> Hashable:
    text = "null" if value is None else folded(str(value)).strip()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() and "_" not in text else text


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


_OPERATORS: dict[str, Callable[[dict[str, Any], Any, bool], bool]] = {
    "$any": lambda _spec, actual, _exact: actual is not MISSING,
    "$absent": lambda _spec, actual, _exact: actual is MISSING,
    "$one_of": lambda spec, actual, exact: any(matches(x, actual, exact) for x in spec["$one_of"]),
    "$optional": lambda spec, actual, exact: (
        actual is MISSING or matches(spec["$optional"], actual, exact)
    ),
    "$contains": _contains,
    "$regex": lambda spec, actual, _exact: (
        isinstance(actual, str) and found_by(spec["$regex"], actual)
    ),
    "$approx": _approx,
    "$unordered": _unordered,
    "$includes": lambda spec, actual, exact: _includes(spec["$includes"], actual, exact),
    "$exact": lambda spec, actual, _exact: matches(spec["$exact"], actual, True),
    "$loose": lambda spec, actual, _exact: (
        _is_scalar(actual) and _loosened(spec["$loose"]) == _loosened(actual)
    ),
}

_OPERANDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "$any": (lambda operand: operand is True, "true"),
    "$absent": (lambda operand: operand is True, "true"),
    "$one_of": (lambda operand: isinstance(operand, list) and bool(operand), "a list of choices"),
    "$contains": (lambda operand: operand != "", "something to look for"),
    "$regex": (lambda operand: isinstance(operand, str), "text"),
    "$approx": (is_number, "a number"),
    "$tol": (lambda operand: is_number(operand) and operand >= 0, "a number, 0 or more"),
    "$unordered": (lambda operand: isinstance(operand, list), "a list"),
    "$includes": (lambda operand: isinstance(operand, list), "a list"),
    "$loose": (_is_scalar, "text, a number or true/false"),
}


def pattern_faults(expected: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Everything wrong with an expectation as written. `matches` relies on there being none."""
    if isinstance(expected, list):
        for index, item in enumerate(expected):
            yield from pattern_faults(item, (*place, index))
    elif isinstance(expected, dict):
        for key, item in expected.items():
            fault = _key_fault(key, expected)
            if fault:
                yield (*place, key), fault
            else:
                yield from pattern_faults(item, (*place, key))
    elif not _is_scalar(expected):
        yield place, f"a {type(expected).__name__} cannot appear in a trace. Use a JSON value."


def _key_fault(key: Any, spec: dict[str, Any]) -> str | None:
    if not isinstance(key, str):
        return f"the key {key!r} is not text. Put it in quotes."
    if not key.startswith("$") or key.startswith("$$"):
        return None
    if key not in _OPERATORS and key != "$tol":
        return f"unknown operator '{key}'. {suggest(key, _OPERATORS)} For a real key, write ${key}."
    if key in ("$approx", "$tol"):
        if spec.keys() != {"$approx", "$tol"}:
            return "$approx and $tol go together, alone. Write {$approx: 10, $tol: 0.5}."
    elif len(spec) > 1:
        return f"{key} must stand alone in its object. Remove the other keys."
    if key in _OPERANDS and not _OPERANDS[key][0](spec[key]):
        return f"{key} takes {_OPERANDS[key][1]}, not {quoted(spec[key])}."
    if key == "$regex":
        try:
            re.compile(spec[key])
            # The engine unrolls counted repeats, and nested ones multiply.
            shortest, _ = import_module("re._parser").parse(spec[key]).getwidth()
        except (re.error, OverflowError, RecursionError) as error:
            return f"the pattern is not a regular expression ({error}). Escape literal symbols."
        if shortest > MAX_REGEX_LENGTH:
            return f"the pattern repeats too much: over {MAX_REGEX_LENGTH:,} characters. Cut it."
    return None
