import json
from pathlib import Path

import pytest

from evaluation.mcp_check.changes import tool_changes
from evaluation.mcp_check.verdicts import judge_tools
from tests.agents.models.servers import ADD, NUMBER, executed, raw_server, tool

TEXT = {"type": "string"}
PAIR = {"type": "array", "items": [TEXT, NUMBER]}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def with_schema(key="inputSchema", **schema):
    return tool("t") | {key: {"type": "object", **schema}}


@pytest.mark.parametrize(
    ("listed", "verdict", "words"),
    [
        (ADD, "valid", ""),
        (with_schema(properties={"p": PAIR}, **{"$schema": DRAFT_7}), "valid", ""),
        (with_schema(properties={"p": PAIR}), "invalid", "properties/p/items"),
        (tool("t", p={"type": "strng"}), "invalid", '"strng" is not a JSON Schema type'),
        (with_schema(required="p"), "invalid", "required"),
        (with_schema(type="array"), "invalid", '"type": "object"'),
        (with_schema("outputSchema", properties=[]), "invalid", "outputSchema: properties"),
        (tool("t", p={"$ref": "#/$defs/gone"}), "invalid", "gone"),
        (tool("t", p={"$ref": "other.json"}), "invalid", "other.json"),
        (tool("t", p={"pattern": "("}), "invalid", "regex"),
        (with_schema(**{"$schema": "urn:mine"}), "unchecked", "urn:mine"),
        ({"name": "t"}, "invalid", "no inputSchema"),
        ({"inputSchema": {"type": "object"}}, "invalid", "no name"),
        ({"name": "t", "inputSchema": True}, "invalid", "not an object"),
        (None, "invalid", "not an object"),
    ],
)
def test_verdicts(listed, verdict, words):
    (judged,) = judge_tools([listed], "2025-11-25")
    assert judged.verdict == verdict
    assert words in " ".join(judged.problems)


def test_namesakes_are_invalid():
    assert [judged.verdict for judged in judge_tools([ADD, ADD])] == ["invalid"] * 2


def breaks(before, after):
    sides = [judge_tools([side]) for side in (before, after)]
    assert [side[0].verdict for side in sides] == ["valid"] * 2
    return [change.what for change in tool_changes(*sides) if change.breaking]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"type": "integer"}, NUMBER),
        (TEXT, {}),
        (TEXT, {"type": ["string", "null"]}),
        (TEXT, {"anyOf": [TEXT, {"type": "null"}], "default": None}),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}),
        ({"const": 1}, {"enum": [1, True]}),
        ({"maximum": 5}, {"maximum": 6}),
        (TEXT | {"minLength": 1}, TEXT),
        (TEXT | {"pattern": "^a"}, TEXT),
        ({"type": "array", "items": TEXT}, {"type": "array"}),
        ({"properties": {"q": TEXT}, "required": ["q"]}, {"properties": {"q": TEXT}}),
        ({"additionalProperties": False}, {}),
    ],
)
def test_inputs_may_widen_and_outputs_may_narrow(narrow, wide):
    for key, safe in (("inputSchema", (narrow, wide)), ("outputSchema", (wide, narrow))):
        before, after = (with_schema(key, properties={"p": side}) for side in safe)
        assert not breaks(before, after)
        assert breaks(after, before)


def test_properties_may_be_added_but_not_removed_or_demanded():
    one, two = tool("t", a=TEXT), tool("t", a=TEXT, b=TEXT)
    assert not breaks(one, two)
    assert breaks(two, one) == ["input.b: was removed"]
    assert breaks(one, tool("t", ["b"], a=TEXT, b=TEXT)) == ["input.b: is now required"]
    one, two = (tool("t") | {"outputSchema": side["inputSchema"]} for side in (one, two))
    assert not breaks(one, two)
    assert breaks(two, one) == ["output.b: was removed"]
    assert breaks(one, tool("t")) == ["output: its schema was removed"]


@pytest.mark.parametrize("use", [{"$ref": "#/$defs/n"}, {"oneOf": [{"$ref": "#/$defs/n"}]}])
def test_a_change_behind_a_recursive_reference_is_found(use):
    def tree(leaf):
        node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/n"}, "leaf": leaf}}
        return with_schema(properties={"p": use}, **{"$defs": {"n": node}})

    assert breaks(tree(TEXT), tree(NUMBER))
    assert not breaks(tree(TEXT), tree(TEXT | {"description": "new"}))


def test_every_page_is_listed_and_a_malformed_tool_hides_no_other(evallab):
    first = {"tools": [ADD, {"name": "bare\x1b[2J"}], "nextCursor": "2"}
    server = raw_server(pages={"first": first, "2": {"tools": [7, tool("last")]}})
    result = evallab("mcp-check", server, "--save", "saved.json")
    saved = json.loads(Path("saved.json").read_text())
    verdicts = [tool["verdict"] for tool in saved["servers"][0]["tools"]]
    assert (result.exit_code, verdicts) == (1, ["valid", "invalid", "invalid", "valid"])
    assert "FAIL  2 of 4 tools valid" in result.stdout
    assert "\x1b" not in result.stdout
    assert "raw_server" not in str(saved)
    assert executed() == []


@pytest.mark.parametrize(
    "pages",
    [
        {"first": {"tools": [ADD], "nextCursor": "gone"}},
        {"first": {"tools": [], "nextCursor": "first"}},
        {"first": {}},
    ],
)
def test_a_partial_listing_never_passes_and_is_not_saved(evallab, pages):
    result = evallab("mcp-check", raw_server(pages=pages), "--save", "saved.json")
    assert (result.exit_code, Path("saved.json").exists()) == (2, False)


def test_a_server_without_tools_does_not_pass(evallab):
    assert evallab("mcp-check", raw_server()).exit_code == 2


def test_a_server_that_cannot_start_hides_no_other(evallab):
    result = evallab("mcp-check", "./no-such-program", raw_server(ADD))
    assert result.exit_code == 2
    assert "1 of 1 tool valid; 1 server not listed in full" in result.stdout
    assert "Correct its command" in result.stdout


def test_a_saved_listing_fails_only_on_breaking_changes(evallab):
    assert evallab("mcp-check", raw_server(ADD), "--save", "saved.json").exit_code == 0
    grown = raw_server(ADD | {"description": "Sums."}, tool("new"))
    assert evallab("mcp-check", grown, "--against", "saved.json").exit_code == 0
    result = evallab("mcp-check", raw_server(tool("new")), "--against", "saved.json")
    assert result.exit_code == 1
    assert "breaking  add was removed" in result.stdout


@pytest.mark.parametrize(("text", "words"), [("{", "--save"), ('{"format": 2}', "too new")])
def test_a_listing_that_cannot_be_read_is_refused(evallab, text, words):
    Path("saved.json").write_text(text)
    result = evallab("mcp-check", raw_server(ADD), "--against", "saved.json")
    assert result.exit_code == 2
    assert words in result.stderr
