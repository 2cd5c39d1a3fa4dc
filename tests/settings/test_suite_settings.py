"""`evallab validate`, and the settings that are laid over a suite."""

import json
import logging
from pathlib import Path

import jsonschema_rs
import pytest

from evaluation import EvalError, load_suite
from evaluation.files.yaml_document import parse_yaml
from evaluation.settings.project import load_settings
from tests.builders import call, case, trace, write_jsonl, write_suite

SHEET = """\
id,question,expected_answer,tool_name,tool_parameters,evaluation_criteria,owner
fee,The fee?,It is $40.,fee,"{'a': 1, 'b': 2, 'c': 3, 'd': 4, 'e': 'x|y'}",polite,QA
"""
QUERIES = """\
- {id: one, query: A, expected_tools: [a]}
- {id: two, query: B, expected_tools: [a, b]}
"""
AGENTS = """\
suite = "queries.yaml"
traces = "t.jsonl"
repeats = 8
defaults.checks = {tool_f1 = true}
gate.floors.tool_f1 = 0.8

[agents.strict]
agent = "mine:agent"
defaults.checks = {multi_tool_f1 = true, coherence = true}
gate.floors = {multi_tool_f1 = 0.75, coherence = 0.75}
gate.ceilings.latency_p95_s = 8.0
"""


@pytest.fixture
def sheet(folder):
    Path("s.csv").write_text(SHEET)
    run = trace("fee", call("fee", a=1, b=2, c=3, d=0, e="Y"), answer="40")
    write_jsonl("t.jsonl", [run])


def report(evallab, *more):
    return json.loads(evallab("report", "t.jsonl", "--format", "json", *more).stdout)


@pytest.mark.parametrize("form", ["text", "json"])
def test_validate_prints_a_suite_that_loads_back_the_same(evallab, sheet, form):
    result = evallab("validate", "s.csv", "--format", form)
    Path("native").write_text(result.stdout, encoding="utf-8")
    assert (result.exit_code, load_suite("native")) == (0, load_suite("s.csv"))
    assert "1 case (spreadsheet)" in result.stderr
    assert "Not used: owner." in result.stderr
    assert "Unchecked unless the judge grades them: polite." in result.stderr


def test_validate_refuses_a_faulty_suite(evallab):
    result = evallab("validate", write_suite(case(forbiden_calls=[]), thresholds={"anser": 1}))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'forbidden_calls'?" in result.stderr
    assert "'answer'?" in result.stderr
    assert evallab("validate").exit_code == 2


def test_the_schema_agrees_with_the_reader(evallab, sheet):
    fits = jsonschema_rs.validator_for(json.loads(evallab("validate", "--schema").stdout)).is_valid
    assert fits(parse_yaml(evallab("validate", "s.csv").stdout, "s").value)
    short = {"defaults": {"optional_calls": ["a"]}, "retired": [3], "$schema": "x"}
    assert fits({**short, "cases": [{"id": 1, "input": ["a"], "required_calls": ["b"]}]})
    for faulty in ([], [case(forbiden_calls=[])], [case(max_tool_calls=-1)], [{"id": "a"}]):
        assert not fits({"cases": faulty})


def test_thresholds_and_weights_are_settable(evallab, sheet):
    before = report(evallab, "--suite", "s.csv")["runs"][0]
    assert (before["passed"], before["scores"]["comprehensive"]) == (False, pytest.approx(0.94))
    Path("evallab.toml").write_text(
        "[thresholds]\nparameter_accuracy = 0.8\n"
        "[weights]\ntool_selection = 0\nparameter_accuracy = 0.5\nresponse_accuracy = 0.5\n"
    )
    after = report(evallab, "--suite", "s.csv")["runs"][0]
    assert (after["passed"], after["scores"]["comprehensive"]) == (True, pytest.approx(0.9))


def test_the_report_says_which_criteria_are_unchecked(evallab, sheet):
    shown = " ".join(evallab("report", "t.jsonl", "--suite", "s.csv").stdout.split())
    assert "unchecked, and count in no score (1): polite." in shown


def test_a_row_deleted_from_a_sheet_is_retired_in_the_settings(evallab, sheet):
    write_jsonl("b.jsonl", [trace("fee"), trace("gone")])
    flags = ("--suite", "s.csv", "--baseline", "b.jsonl")
    assert report(evallab, *flags)["verdict"] == "unusable"
    Path("evallab.toml").write_text('retired = ["gone"]')
    assert report(evallab, *flags)["verdict"] == "pass"


def test_a_named_agent_has_its_own_marks(evallab):
    Path("queries.yaml").write_text(QUERIES)
    Path("evallab.toml").write_text(AGENTS)
    write_jsonl("t.jsonl", [trace(name, "a", latency_s=9) for name in ("one", "two")])
    assert report(evallab)["verdict"] == "ungated"
    strict = report(evallab, "--agent", "strict")
    assert strict["summary"]["metrics"]["tool_f1"]["n"] == 2
    assert strict["problems"] == [
        "multi_tool_f1 is 0.66667, under its floor of 0.75.",
        "latency_p95_s is 9, over its ceiling of 8.",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n[thresholds]\ncriterea = 0.5", "evallab.toml:3: thresholds.criterea: unknown metric"),
        ("[defaults]\nmax_tool_call = 1", "evallab.toml:2: defaults.max_tool_call: unknown key"),
        ("[gate]\nflors = {}", "evallab.toml:2: gate.flors: unknown key"),
        ("[weights]\ntool_selction = 1", "Did you mean 'tool_selection'?"),
        ("weights = {tool_selection=0, parameter_accuracy=0, response_accuracy=0}", "all 0"),
        ('traces = "results\\traces.jsonl"', "evallab.toml:1: traces: a backslash"),
        ('suite = "evals\\suite.yaml"', "paths with /"),
    ],
)
def test_a_fault_in_the_settings_names_the_settings(evallab, sheet, text, words):
    Path("evallab.toml").write_text(text)
    result = evallab("validate", "s.csv")
    assert result.exit_code == 2
    assert words in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_people_save_them(folder, encoding):
    text = "suite = \u201ccafé.csv\u201d\r\nrepeats\u00a0= 2\r\n"
    Path("evallab.toml").write_bytes(text.encode(encoding))
    assert (load_settings().suite, load_settings().repeats) == ("café.csv", 2)


def test_all_faults_of_the_settings_are_listed_at_once(folder):
    Path("evallab.toml").write_text("repeets = 2\nconcurrency = 0\n")
    with pytest.raises(EvalError, match=r"toml:1: .*'repeats'\?\n.*toml:2: "):
        load_settings()


def test_the_agents_log_goes_where_the_settings_say(evallab, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    Path("mine.py").write_text(
        "import logging\ndef agent(prompt):\n"
        "    logging.info('heard')\n    logging.debug('unheard')\n    return ''\n"
    )
    Path("evallab.toml").write_text('log_level = "INFO"\nlog_file = "logs/run.log"')
    evallab("capture", "--suite", write_suite(case()), "--agent", "mine:agent")
    logging.root.setLevel(logging.WARNING)
    logging.root.handlers[0].close()
    assert Path("logs/run.log").read_text().endswith("INFO root: heard\n")
