"""Renames, quarantine, tags and metadata, as a suite is read."""

import json
from pathlib import Path

import jsonschema_rs
import pytest

from evaluation import load_suite
from evaluation.errors import EvalError
from evaluation.suites.schema import suite_schema
from tests.builders import case, suite_of, write_suite


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("renamed_from", 17, "17"),
        ("quarantined", "flaky since May", "flaky since May"),
        ("quarantined", False, None),
        ("quarantined", "no", None),
        ("tags", "smoke", ["smoke"]),
        ("tags", 2026, ["2026"]),
        ("tags", ["smoke, slow", 3, "smoke", "long run"], ["smoke", "slow", "3", "long run"]),
        ("metadata", {"$odd": [1.0, {"on": "yes"}]}, {"$odd": [1.0, {"on": "yes"}]}),
    ],
)
def test_read_as_meant_and_allowed_by_the_schema(key, typed, meant):
    assert getattr(suite_of(case(**{key: typed})).cases[0], key) == meant
    assert jsonschema_rs.is_valid(suite_schema(), {"cases": [case(**{key: typed})]})


@pytest.mark.parametrize(
    ("cases", "top", "message"),
    [
        ([case("a", renamed_from="b"), case("b")], {}, "still has a case 'b'"),
        ([case(7, renamed_from=7)], {}, "still has a case '7'"),
        ([case(n, renamed_from="x") for n in "ab"], {}, "another case is renamed from 'x'"),
        ([case()], {"defaults": {"renamed_from": "x"}}, "needs its own 'renamed_from'"),
        ([case(quarantined=True)], {}, "give the reason in words"),
        ([case(quarantined="Yes")], {}, "give the reason in words"),
        ([case(quarantined=" ")], {}, "give the reason in words"),
        ([case()], {"defaults": {"quarantined": True}}, "defaults.quarantined: give the reason"),
        ([case(quarantined="flaky", critical="yes")], {}, "cannot be quarantined"),
        ([case(quarantined="flaky")], {"defaults": {"critical": True}}, "'critical' comes from"),
        ([case(critical=True)], {"defaults": {"quarantined": "flaky"}}, "'quarantined' comes from"),
        ([case(tags=[{"a": 1}])], {}, "tags[0]: expected text"),
        ([case(metadata=["a"])], {}, "metadata: expected a mapping"),
        ([case()], {"renamed_tools": {"a": "a"}}, "'a' is renamed to itself"),
        ([case()], {"renamed_tools": {"a": "b, c"}}, "names several tools"),
        ([case()], {"renamed_tools": ["a"]}, "renamed_tools: expected a mapping"),
    ],
)
def test_refused_with_one_message(cases, top, message):
    with pytest.raises(EvalError) as refusal:
        suite_of(*cases, **top)
    [line] = str(refusal.value).splitlines()
    assert message in line


def test_a_case_may_step_out_of_a_default():
    [held] = suite_of(case(critical=False, quarantined="flaky"), defaults={"critical": True}).cases
    [gated] = suite_of(
        case(critical=True, quarantined=False), defaults={"quarantined": "new"}
    ).cases
    assert (held.quarantined, gated.quarantined) == ("flaky", None)


def test_default_tags_add_to_a_cases_own():
    suite = suite_of(case("a", tags=["slow", "shop"]), case("b"), defaults={"tags": "shop, v2"})
    assert [one.tags for one in suite.cases] == [["slow", "shop", "v2"], ["shop", "v2"]]


@pytest.mark.parametrize(
    "contract",
    [{"forbidden_calls": ["old"]}, {"order": ["old"]}, {"checks": {"outbound_tools": ["old"]}}],
)
def test_a_check_on_a_tools_old_name_is_refused(evallab, contract):
    write_suite(case(**contract), renamed_tools={"old": "new"})
    result = evallab("validate", "suite.json")
    assert result.exit_code == 2
    assert "'old' is under renamed_tools, but is still named by c." in result.stderr
    write_suite(case(**contract), renamed_tools={"old": "new", "older": "old"})
    assert evallab("validate", "suite.json").exit_code == 0


def test_renamed_tools_in_the_settings_join_the_suites(evallab):
    write_suite(case(), renamed_tools={"a": "b"})
    Path("evallab.toml").write_text('[renamed_tools]\n"fs.get" = "fs.read"')
    printed = json.loads(evallab("validate", "suite.json", "--format=json").stdout)
    assert printed["renamed_tools"] == {"a": "b", "fs.get": "fs.read"}
    Path("evallab.toml").write_text('[renamed_tools]\nget = "get"')
    assert "evallab.toml:2: renamed_tools.get: " in evallab("validate", "suite.json").stderr


def test_a_spreadsheet_has_the_columns_too_and_they_change_no_id(folder):
    Path("plain.csv").write_text("question,tool_name\nHi,a\nHi,b")
    Path("kept.csv").write_text(
        'question,tool_name,Tags,Quarantined,Renamed from\nHi,a,"smoke, slow",flaky,12\nHi,b,,no,-'
    )
    plain, kept = load_suite("plain.csv").cases, load_suite("kept.csv").cases
    assert [one.id for one in kept] == [one.id for one in plain]
    assert [(one.tags, one.quarantined, one.renamed_from) for one in kept] == [
        (["smoke", "slow"], "flaky", "12"),
        ([], None, None),
    ]


def test_a_tick_in_a_spreadsheet_is_no_reason(evallab):
    Path("s.csv").write_text("question,tool_name,quarantined\nHi,a,x")
    assert "s.csv, row 2: give the reason in words" in evallab("validate", "s.csv").stderr
