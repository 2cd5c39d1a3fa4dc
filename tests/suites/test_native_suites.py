"""The native form, in YAML, JSON and JSON Lines, and what is said of a faulty file."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation import EvalError, load_suite
from evaluation.files.yaml_document import dump_yaml, parse_yaml
from evaluation.suites.ids import stable_id
from tests.builders import call, scored

CASES = [
    {"id": "a", "input": "Café?", "required_calls": ["look"]},
    {"id": "b", "input": ["One", "Two"]},
]
YAML = "cases:\n- id: a\n  input: Café?\n  required_calls: [look]\n- id: b\n  input: [One, Two]\n"
LINES = "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in CASES)


def load(content, name="s.yaml", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_suite(name, **options)


def faults(content, name="s.yaml", **options):
    with pytest.raises(EvalError) as raised:
        load(content, name, **options)
    return str(raised.value).split("\n")


@pytest.fixture(autouse=True)
def _in_a_folder(folder):
    """Every test here writes its files into an empty folder."""


@pytest.mark.parametrize("name", ["s.yaml", "s.json", "s.jsonl", "s.csv", "s"])
@pytest.mark.parametrize(
    "text", [YAML, LINES, json.dumps({"cases": CASES}, indent="\t"), json.dumps(CASES)]
)
def test_the_content_decides_the_format(text, name):
    assert load(text, name) == load(YAML)


@pytest.mark.parametrize("text", [YAML, LINES, json.dumps({"cases": CASES}, indent=1)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_byte_order_marks_encodings_and_crlf_change_nothing(text, encoding):
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(YAML)


def test_json_lines_may_start_with_what_the_suite_shares_or_hold_one_case():
    suite = load('# Mine\n{"name": "n", "defaults": {"max_tool_calls": 2}}\n\n' + LINES, "s.jsonl")
    assert (suite.name, [case.max_tool_calls for case in suite.cases]) == ("n", [2, 2])
    assert [case.id for case in load(json.dumps(CASES[0]), "s.jsonl").cases] == ["a"]


def test_every_faulty_line_of_json_lines_is_named():
    text = '{"id": "a", "input": "x"}\n{"id": "b",\n\n{"id": "c", "inptu": "x"}\n{"id":1,"id":2}\n'
    found = faults(text, "s.jsonl")
    assert [fault.split(": ")[0] for fault in found] == [f"s.jsonl:{n}" for n in (2, 5, 4, 4)]
    assert "Did you mean 'input'?" in found[2]


def test_a_misspelt_key_gets_file_line_and_the_nearest_key():
    assert faults("cases:\n- id: a\n  input: x\n  forbiden_calls: [y]\n") == [
        "s.yaml:4: cases[0].forbiden_calls: unknown key 'forbiden_calls'. "
        "Did you mean 'forbidden_calls'?"
    ]
    text = json.dumps({"cases": [{"id": "a", "input": "x", "forbiden_calls": []}]}, indent="\t")
    assert faults(text, "s.json")[0].startswith("s.json:6: cases[0].forbiden_calls")


def test_all_faults_are_listed_at_once():
    text = """\
tresholds: {}
cases:
  - id: a
    input: x
    max_tool_calls: many
    required_calls: [{name: t, args: {q: {$contians: x}}}]
  - id: a
    input: y
    answer: {contains: refund}
  - input: z
"""
    expected = {
        1: "Did you mean 'thresholds'?",
        5: "expected a whole number",
        6: "Did you mean '$contains'?",
        7: "duplicate id 'a' (see s.yaml:3",
        9: "square brackets",
        10: "'id' is missing",
    }
    found = {int(fault.split(":")[1]): fault for fault in faults(text)}
    assert found.keys() == expected.keys()
    assert all(words in found[line] for line, words in expected.items())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no cases"),
        ("cases: []", "no cases"),
        ("[]", "no cases"),
        ("cases:\n- id: a\n  input: |\n    x\n y: [", "not valid YAML"),
        ("cases:\n\t- id: a", "s.yaml:2: not valid YAML"),
        ("cases:\n- id: a\n  id: b", "s.yaml:3: the key 'id' appears twice"),
        ("cases: !!python/object/apply:os.getcwd []", "the tag"),
        ("cases: []\n---\ncases: []", "a second document"),
        ("cases: " + "[" * 80 + "]" * 80, "nested more than"),
        ("cases:\n- {id: a, query: x, required_calls: [t]}", "'input' is missing"),
        ("cases:\n- {id: a, input: x, scorecard: {criteria: [{text: kind}]}}", "no rule checks"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81", "not readable text"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, words):
    assert words in "\n".join(faults(text))


def test_a_threshold_must_name_a_metric():
    text = "thresholds: {anwser: 0.5}\n" + YAML
    assert "Did you mean 'answer'?" in faults(text, metrics=["answer"])[0]


def test_yaml_arguments_are_compared_as_typed():
    args = "{country: NO, zip: 01234, date: 2026-01-05}"
    entry = load(f"cases:\n- id: a\n  input: x\n  required_calls: [{{name: t, args: {args}}}]")
    typed = {"country": "NO", "zip": "01234", "date": "2026-01-05"}
    assert entry.cases[0].required_calls[0].args == typed
    assert scored({"required_calls": [call("t", **typed)]}, call("t", **typed)).passed


def test_ids_survive_reordering_and_never_change():
    cases = [{"input": "What is Python?"}, {"input": "日本"}, {"input": "日本", "category": "x"}]
    forward = load(json.dumps(cases)).cases
    assert forward == load(json.dumps(cases[::-1])).cases[::-1]
    assert len({case.id for case in forward}) == 3
    assert forward[0].id == stable_id(" What is\r\nPython?") == "what-is-python-40152fd1"


AWKWARD = st.sampled_from(["1e3", "NO", "null", "", "<<", "1.0", "a\x85b", " a\n", "-0", "- x"])
TEXTS = AWKWARD | st.text(max_size=12)
SCALARS = TEXTS | st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300)


@settings(max_examples=50, deadline=None, database=None)
@given(
    st.recursive(
        SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10
    )
)
def test_written_yaml_reads_back_the_same(value):
    assert parse_yaml(dump_yaml({"value": value}), "s").value == {"value": value}


def test_a_comment_atop_a_json_suite_is_a_fault_of_json_not_of_yaml(folder):
    (folder / "s.json").write_text('// Ours\n{\n "cases": [{"id": "a", "input": "x"}]\n}')
    with pytest.raises(EvalError, match=r"s\.json:1: not valid JSON"):
        load_suite("s.json")
