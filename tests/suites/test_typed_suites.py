"""A suite is read as its writer meant it, or the writer is told."""

import json
from pathlib import Path

import pytest

from evaluation.suites import read_suite
from tests.builders import call, case, trace, write_jsonl, write_suite
from tests.exports import report

LEFT, RIGHT = "\N{LEFT DOUBLE QUOTATION MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}"


def validated(evallab, text, name="suite.yaml"):
    Path(name).write_text(text, encoding="utf-8")
    return evallab("validate", name, "--format=json")


def one_case(evallab, *lines):
    return validated(evallab, "\n    ".join(["cases:\n  - id: c", "input: Héllo 😀", *lines]))


def first(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["cases"][0]


def refused(result):
    assert result.exit_code == 2, result.stdout
    return result.stderr


def banning(evallab, args):
    return one_case(evallab, "forbidden_calls:", "- name: pay", f"  args: {args}")


@pytest.mark.parametrize(
    ("args", "shown"),
    [
        ("{amount: 1,200}", "1,200"),
        ("{amount: 1,200,000.50, to: A}", "1,200,000.50"),
        ("{amount: 12,50}", "12,50"),
        ("{note: Hello, world}", "Hello, world"),
    ],
)
def test_a_value_split_by_a_comma_is_refused(evallab, args, shown):
    message = refused(banning(evallab, args))
    assert "suite.yaml:6: " in message
    assert f"so {shown} is" in message
    assert "in quotes" in message


@pytest.mark.parametrize(
    ("args", "meant"),
    [
        ('{amount: "1,200"}', {"amount": "1,200"}),
        ("{a: 1,b: 200}", {"a": 1, "b": 200}),
        ("{a: 1, 200: null, c: , d: 2,}", {"a": 1, "200": None, "c": None, "d": 2}),
        ("{a: [1, 200]}", {"a": [1, 200]}),
        ("{a: [1,2,300]}", {"a": [1, 2, 300]}),
        ("{a: [0,100]}", {"a": [0, 100]}),
        ("{a: [1,2000]}", {"a": [1, 2000]}),
        ("{a: [A1,200]}", {"a": ["A1", 200]}),
        ('{"a":[1,200],"b":[[5,100]]}', {"a": [1, 200], "b": [[5, 100]]}),
        ("{confirm: yes, country: NO, n: 3.0}", {"confirm": "yes", "country": "NO", "n": 3.0}),
    ],
)
def test_honest_values_are_read_without_a_word(evallab, args, meant):
    result = banning(evallab, args)
    assert json.dumps(first(result)["forbidden_calls"][0]["args"]) == json.dumps(meant)
    assert "Warning" not in result.stderr


@pytest.mark.parametrize(
    ("typed", "read", "shown"),
    [
        ("[200,404]", [200, 404], "200,404"),
        ("[5, 1,200]", [5, 1, 200], "1,200"),
        ("[250,000]", [250, "000"], "250,000"),
        ("[it costs $1,200 a year]", ["it costs $1", "200 a year"], "1,200"),
    ],
)
def test_a_list_that_may_hold_a_split_number_opens_with_a_warning(evallab, typed, read, shown):
    result = banning(evallab, f"{{amount: {typed}}}")
    assert first(result)["forbidden_calls"][0]["args"] == {"amount": read}
    assert "Warning: suite.yaml:6: " in result.stderr
    assert f"so {shown} is" in result.stderr


@pytest.mark.parametrize(
    ("typed", "kept", "cut"),
    [
        ("Refund order #4521 to ACC-1", '"Refund order"', "#4521 to ACC-1"),
        ("Refund order  #4521", '"Refund order"', "#4521"),
        ("Refund order # 4521", '"Refund order"', "# 4521"),
        ("Post it to #général", '"Post it to"', "#général"),
        ("What is the # of seats?", '"What is the"', "# of seats?"),
        ("#general", "empty", "#general"),
    ],
)
def test_text_cut_by_a_hash_is_shown(evallab, typed, kept, cut):
    result = one_case(evallab, "end_state:", f"  note: {typed}")
    assert result.exit_code == 0
    assert f'Warning: suite.yaml:5: the value is {kept}, as YAML takes "{cut}"' in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "category: billing  # comment",
        "category: billing # 2 of these",
        "category: billing  #todo",
        "category: Is it late? # 2 calls",
        'category: "order #4521" #4521',
        "category: C# and issue#12",
        "max_tool_calls: 3 #budget",
        "critical: true #really",
        "order: #steps\n      - look",
        "category: |\n      order #4521",
        "#4521 is the ticket",
    ],
)
def test_a_comment_is_no_cause_for_a_warning(evallab, line):
    result = one_case(evallab, line)
    assert (result.exit_code, "Warning" in result.stderr) == (0, False)


@pytest.mark.parametrize("text", ["- input: Refund order #4521", "- query: Refund order #4521"])
@pytest.mark.parametrize("command", [["report", "r.jsonl"], ["audit", "--no-traces"]])
def test_other_commands_warn_too_in_any_format(evallab, text, command):
    Path("suite.yaml").write_text(text)
    write_jsonl("r.jsonl", [trace()])
    [warning] = read_suite("suite.yaml").warnings
    result = evallab(*command, "--suite=suite.yaml")
    assert result.stderr.count(f"Warning: {warning}") == 1
    assert "#4521" not in result.stdout


@pytest.mark.parametrize(
    "entry",
    [
        "cancel_order, escalate",
        "cancel_order;escalate,",
        "cancel_order\N{FULLWIDTH COMMA}escalate",
        f"{LEFT}escalate{RIGHT}",
        f"{LEFT}cancel_order{RIGHT}, {LEFT}escalate{RIGHT}",
        "\N{LEFT SINGLE QUOTATION MARK}escalate\N{RIGHT SINGLE QUOTATION MARK}",
        "escalate\N{ZERO WIDTH SPACE}",
        "name: cancel_order, escalate",
        f"{{name: {LEFT}escalate{RIGHT}, args: {{to: Ann}}}}",
    ],
)
def test_a_ban_fires_however_its_tool_was_typed(evallab, entry):
    one_case(evallab, "forbidden_calls:", f"- {entry}")
    write_jsonl("r.jsonl", [trace("c", call("escalate", to="Ann"))])
    _, found = report(evallab, "r.jsonl", "--suite=suite.yaml")
    assert found["runs"][0]["failed"] == ["forbidden_calls"]


def test_every_list_of_tools_is_read_alike(evallab):
    typed, lists = [f"a, {LEFT}b{RIGHT}"], ("required_calls", "optional_calls", "needs_approval")
    contract = dict.fromkeys((*lists, "order"), typed) | {"checks": {"outbound_tools": typed}}
    write_suite(case(**contract), defaults={"forbidden_calls": typed})
    read = first(evallab("validate", "suite.json", "--format=json"))
    assert [read[key] for key in (*lists, "forbidden_calls")] == [
        [{"name": "a"}, {"name": "b"}]
    ] * 4
    assert read["order"] == read["checks"]["outbound_tools"] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.yaml", f"- query: Hi\n  expected_tools:\n  - a, {LEFT}b{RIGHT}"),
        ("s.yaml", "- task: Hi\n  expected_tool: a, b"),
        ("s.csv", f'question,tool_name\nHi,"{LEFT}a{RIGHT}, {LEFT}b{RIGHT}"'),
    ],
)
def test_other_formats_name_tools_alike(evallab, name, text):
    assert first(validated(evallab, text, name))["required_calls"] == [{"name": "a"}, {"name": "b"}]


@pytest.mark.parametrize(
    "entry", ['{name: "a, b", args: {n: 1}}', '{name: "a, b", succeeds: no}', "a|b", LEFT + RIGHT]
)
def test_a_name_that_would_be_a_guess_is_refused_on_its_own_line(evallab, entry):
    result = one_case(evallab, "forbidden_calls:", "- x, y", f"- {entry}")
    assert "suite.yaml:6: cases[0].forbidden_calls[1]: " in refused(result)


def test_real_tool_names_stay(evallab):
    names = [
        "fs.read",
        "github/create-issue",
        "mcp::db:query",
        "Web Search",
        "Bob's (beta)",
        "查询",
    ]
    write_suite(case(order=names))
    assert first(evallab("validate", "suite.json", "--format=json"))["order"] == names


@pytest.mark.parametrize(
    ("word", "meant"),
    [("yes", True), ("On", True), ("Y", True), ("1", True), ("NO", False), ("off", False)],
)
def test_yes_and_no_where_true_or_false_is_wanted(evallab, word, meant):
    Path("suite.yaml").write_text(
        f"gate: {{per_case: {word}}}\ndefaults: {{checks: {{leaks: {word}}}}}\ncases:\n"
        f"- {{input: Hi, critical: {word}, required_calls: [{{name: a, succeeds: {word}}}],\n"
        f"   answer: {{contains: [{word}]}}}}"
    )
    suite = read_suite("suite.yaml").suite
    [read] = suite.cases
    found = [suite.gate.per_case, read.checks.leaks, read.critical, read.required_calls[0].succeeds]
    assert all(value is meant for value in found)
    assert str(read.answer.contains[0]) == word


def test_a_whole_number_may_have_a_point(evallab):
    Path("evallab.toml").write_text('repeats = 2.0\nredact = "no"\ndefaults.max_repeats = 4.0')
    read = first(one_case(evallab, "max_tool_calls: 3.0", "checks: {max_tokens: 1e3}"))
    found = [read["max_tool_calls"], read["max_repeats"], read["checks"]["max_tokens"]]
    assert json.dumps(found) == "[3, 4, 1000]"


@pytest.mark.parametrize(
    ("line", "wanted"),
    [("max_tool_calls: 3.5", "a whole number"), ("critical: 2", "true or false")],
)
def test_other_values_are_still_refused(evallab, line, wanted):
    assert f"expected {wanted}" in refused(one_case(evallab, line))
