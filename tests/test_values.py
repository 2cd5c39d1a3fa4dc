import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evaluation.values import RepeatedKeyError, json_or, load_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(VALUES, st.booleans())
@example({"id": 2**64}, True)
@example(-(2**63) - 1, True)
@example([float("nan"), -0.0, 5e-324], True)
@example("\ud83d", True)
@example("\ud83d", False)
def test_json_is_read_exactly_as_python_reads_it(value, ensure_ascii):
    text = json.dumps(value, ensure_ascii=ensure_ascii)
    assert repr(load_json(text)) == repr(json.loads(text))


@pytest.mark.parametrize("text", ["", "{", "[1,]", "[" * 100_000, "1" * 5000, b"\xff"], ids=len)
def test_what_is_not_json_gives_the_default(text):
    assert json_or(text, "default") == "default"


def test_a_repeated_key_is_refused_on_request():
    text = '[{"a": 1, "a": 2}]'
    assert load_json(text) == [{"a": 2}]
    with pytest.raises(RepeatedKeyError, match=r"^a$"):
        load_json(text, unique_keys=True)
