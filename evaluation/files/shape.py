"""Checks edited data against a record type, and finds every fault rather than the first."""

import re
from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from evaluation.errors import suggest
from evaluation.files.document import Fault
from evaluation.matching import Place
from evaluation.wording import quoted

_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}


def shape_faults(value: Any, shape: Any, place: Place = ()) -> Iterator[Fault]:
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        inner = list(_inner_faults(value, _without_none(shape), place))
        yield from inner or [(place, _in_words(error, value, shape))]


def _inner_faults(value: Any, shape: Any, place: Place) -> Iterator[Fault]:
    if isinstance(value, dict) and isinstance(shape, type) and issubclass(shape, msgspec.Struct):
        fields = _fields(shape)
        for key, item in value.items():
            if key in fields:
                yield from shape_faults(item, fields[key].type, (*place, key))
            else:
                yield (*place, key), f"unknown key '{key}'. {suggest(str(key), fields)}"
        for key, field in fields.items():
            if field.required and key not in value:
                yield place, f"'{key}' is missing. Add it."
    elif isinstance(value, list) and get_origin(shape) is list:
        for index, item in enumerate(value):
            yield from shape_faults(item, get_args(shape)[0], (*place, index))
    elif isinstance(value, dict) and get_origin(shape) is dict:
        for key, item in value.items():
            yield from shape_faults(key, get_args(shape)[0], (*place, key))
            yield from shape_faults(item, get_args(shape)[1], (*place, key))


@cache
def _fields(shape: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(shape)}


def _without_none(shape: Any) -> Any:
    if get_origin(shape) is Annotated:
        return _without_none(get_args(shape)[0])
    if get_origin(shape) in (Union, UnionType):
        others = [choice for choice in get_args(shape) if choice is not NoneType]
        if len(others) == 1:
            return _without_none(others[0])
    return shape


def _in_words(error: msgspec.ValidationError, value: Any, shape: Any) -> str:
    if get_origin(_without_none(shape)) is Literal:
        choices = map(str, get_args(_without_none(shape)))
        return f"{quoted(value)} is not allowed. {suggest(str(value), choices)}"
    if value is None:
        return "has no value. Give it one, or remove the key."
    if "of length >= 1" in str(error):
        return "is empty. Fill it in."
    wanted = re.match(r"Expected `([^`]+)`(.*?)(, got `\w+`)?( - at .*)?$", str(error))
    if not wanted:
        return f"{error}. Correct the value."
    kinds = [kind for kind in wanted[1].split(" | ") if kind != "null"]
    expected = " or ".join(_TYPE_WORDS.get(kind, kind) for kind in kinds) + wanted[2]
    fix = "Correct the value."
    if "str" in kinds and isinstance(value, int | float):
        fix = "Put it in quotes."
    elif kinds == ["array"]:
        fix = "Put it in square brackets."
    return f"expected {expected}, got {quoted(value)}. {fix}"
