"""Spreadsheet suites, and their five scores."""

import csv
from pathlib import Path

import pytest

from evaluation import EvalError, load_suite, score_run
from evaluation.scoring.metrics.statements import figures, states, status_of
from evaluation.suites.sheet import COLUMNS
from tests.builders import as_trace, call, case, suite_of, trace, write_jsonl

FEE = {
    "question": "What is the fee for 9 days?",
    "expected_answer": "$1,200 in all: 9 days at $125, and $75 interest. Warning: overdue.",
    "tool_name": "late_fee",
    "tool_parameters": '{"days": "9", "plan": "pro|team", "waived": "false"}',
    "evaluation_criteria": "Correct tool selection, includes interest, mentions overdue|late, kind",
    "category": "fees",
}
RIGHT = call("late_fee", days=9, plan="Team", waived=False)
ANSWER = "You are late: 9 days at 125 and 75.00 interest come to **$1,200.00**."
FIVE = ("tool_selection", "parameter_accuracy", "response_accuracy", "criteria", "comprehensive")


@pytest.fixture(autouse=True)
def _in_a_folder(folder):
    """Every test here writes its files into an empty folder."""


def sheet(*rows, columns=COLUMNS, encoding="utf-8", **dialect):
    with Path("s.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return load_suite("s.csv")


def run(*calls, row=None, **fields):
    suite = sheet(FEE | (row or {}))
    record = trace(suite.cases[0].id, *calls) | {"answer": ANSWER} | fields
    return score_run(suite.cases[0], as_trace(record), suite)


def five(scored):
    return pytest.approx([scored.scores.get(name) for name in FIVE])


def test_a_right_run_has_full_marks_at_the_formats_thresholds():
    assert five(run(RIGHT)) == [1, 1, 1, 1, 1]
    assert run(RIGHT).passed
    assert [sheet(FEE).thresholds[name] for name in FIVE] == [1.0, 0.9, 0.7, 0.7, 0.7]


def test_each_fault_lowers_its_own_score_and_the_whole():
    wrong_day = run(call("late_fee", days=8, plan="pro", waived="False"))
    assert five(wrong_day) == [1, 2 / 3, 1, 1, 0.9]
    assert wrong_day.failed == ("parameter_accuracy",)
    assert five(run(call("other", days=9))) == [0, 0, 1, 2 / 3, 0.4]
    assert five(run(RIGHT, "other")) == [0.5, 1, 1, 2 / 3, 0.85]
    assert five(run({"name": "late_fee", "args": "{"})) == [1, 0, 1, 1, 0.7]


def test_right_working_does_not_save_a_wrong_result():
    scored = run(RIGHT, answer=ANSWER.replace("1,200", "11,200"))
    assert five(scored) == [1, 1, 0.5, 1, 0.8]
    assert scored.reasons["response_accuracy"] == "the answer lacks 1200"
    assert not scored.passed


def test_unseen_calls_and_unfinished_runs_never_pass():
    assert set(run(tool_calls=None).unmeasured) >= set(FIVE) - {"response_accuracy"}
    assert five(run(RIGHT, status="agent_error")) == [1, 1, 0, 0, 0.6]


def test_each_criterion_is_marked_and_prose_is_never_met():
    reason = run(RIGHT, answer="1200, with interest").reasons["criteria"]
    assert reason == (
        "not met: mentions overdue|late; met: Correct tool selection, includes interest; "
        "unchecked: kind"
    )
    assert "criteria" not in run(RIGHT, row={"evaluation_criteria": "polite, accurate"}).scores


@pytest.mark.parametrize(
    ("criterion", "meets", "misses"),
    [
        ("mentions son|daughter", "Your Daughter", "A person"),
        ("mentions $1,200", "1200.00", "11200"),
        ("shows warning", "Warnings: two", "Fine"),
        ('says "yes, now"', "Yes, now.", "Yes."),
        ("does not mention refund", "Sorry", "A refund"),
        ("mentions eligible", "You are eligible", "You are not eligible"),
    ],
)
def test_criteria_that_a_rule_checks(criterion, meets, misses):
    row = {"evaluation_criteria": criterion}
    assert [run(row=row, answer=text).scores["criteria"] for text in (meets, misses)] == [1, 0]


@pytest.mark.parametrize("text", ["mentions no cap needed", "shows steps", "explains (a, b) well"])
def test_a_description_is_not_taken_for_a_quotation(text):
    case = sheet(FEE | {"evaluation_criteria": text}).cases[0]
    assert (case.criteria, case.scorecard.criteria) == ([text], [])


@pytest.mark.parametrize(
    ("expected", "answer", "value"),
    [
        ("ELIGIBLE. Limit 500.", "You qualify: the limit is 500.", 1),
        ("ELIGIBLE. Limit 500.", "You are NOT ELIGIBLE: the limit is 500.", 0),
        ("ELIGIBLE. Limit 500.", "The limit is 500.", 0.5),
        ("NOT ELIGIBLE.", "They are ineligible.", 1),
        ("Debt 5M, share 63.3%", "5,000,000 and 63.33%", 1),
        ("Debt 5M, share 63.3%", "5 and 63.4%", 0),
        ("It pays 700|725 a month, for 12 months.", "725 for 12", 1),
        ("Paris|Lutetia", "It is Paris.", 1),
        ("Paris", "It is Lyon.", 0),
        ("The customer should be told to wait.", "Anything", None),
    ],
)
def test_response_accuracy(expected, answer, value):
    assert run(row={"expected_answer": expected}, answer=answer).scores.get(FIVE[2]) == value


def test_an_expected_answer_that_no_rule_checks_goes_to_the_judge():
    case = sheet(FEE | {"expected_answer": "The customer should be told to wait."}).cases[0]
    assert "told to wait" in case.criteria[-1]


@pytest.mark.parametrize(
    ("text", "status", "stated"),
    [
        ("The proposal didn\u2019t pass.", "PASSED", False),
        ("It failed to pass.", "PASSED", False),
        ("Of 150 eligible voters most agreed, so it was approved.", "PASSED", True),
        ("Did it pass? It needs 60% to pass.", "PASSED", None),
        ("Turnout passed. The vote failed.", "PASSED", None),
        ("Turnout passed. Result: FAILED", "PASSED", False),
        ("They are **not** eligible. To be eligible, earn less.", "NOT ELIGIBLE", True),
        ('{"eligible": false}', "ELIGIBLE", False),
        ("Status: NOT_ELIGIBLE", "ELIGIBLE", False),
        ("Eligible: no other subsidy applies", "ELIGIBLE", True),
        ("It is not pending.", "PENDING", False),
    ],
)
def test_a_status_is_read_by_its_sense(text, status, stated):
    assert states(text, status) is stated


def test_the_status_and_figures_of_a_model_answer():
    assert status_of("Not eligible for the grant. Apply again.") == "NOT ELIGIBLE"
    assert status_of("PENDING. Wait.") == "PENDING"
    assert status_of("150 eligible voters took part. AMI is 5.") is None
    assert figures("5.5 million, 2k, 3 km, -4, 10-20") == [5_500_000, 2000, 3, -4, 10, 20]


def test_several_tools_either_tool_and_no_tool():
    both = {"tool_name": "a, b", "tool_parameters": '[{"x": 1}, {}]'}
    assert run(call("a", x=1), row=both).scores["tool_selection"] == 0.5
    assert run(call("a", x=1), "b", row=both).passed
    either = {"tool_name": "a|b", "tool_parameters": '{"x": 1}'}
    assert [run(call(name, x=1), row=either).passed for name in "abc"] == [True, True, False]
    assert not run(row=either).passed
    assert not run(call("b", x=2), row=either).passed
    none = {"tool_name": "none", "tool_parameters": ""}
    assert [run(row=none).passed, run("a", row=none).passed] == [True, False]


@pytest.mark.parametrize(
    "cell",
    [
        "{'name': 'O\u2019Neil', 'ok': True, 'more': None}",
        "{\u201cname\u201d: \u201cO\u2019Neil\u201d, \u201cok\u201d: true, \u201cmore\u201d: null}",
        "{\u2018name\u2019: \u2018O\u2019Neil\u2019, \u2018ok\u2019: TRUE, 'more': null}",
        '{name: "O\u2019Neil",\n ok: true, more: null,}',
    ],
)
def test_parameters_as_people_type_them(cell):
    clean = '{"name": "O\u2019Neil", "ok": true, "more": null}'
    assert sheet(FEE | {"tool_parameters": cell}) == sheet(FEE | {"tool_parameters": clean})


def test_other_separators_encodings_orders_and_workbooks():
    clean = sheet(FEE)
    assert sheet(FEE, delimiter=";", encoding="cp1252", columns=COLUMNS[::-1]) == clean
    assert sheet(FEE, delimiter="\t", encoding="utf-16") == clean
    assert load_suite(Path("s.csv").rename("s.txt")) == clean
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["Fees"], [], [name.replace("_", " ").title() for name in FEE], [*FEE.values()]):
        book.active.append(row)
    book.save("s.xlsx")
    assert load_suite("s.xlsx") == clean


def test_every_faulty_row_is_listed_with_its_cause():
    rows = {
        "the question is empty": {"question": ""},
        "not valid JSON": {"tool_parameters": "__import__('os').getcwd()"},
        "'a' twice": {"tool_parameters": '{"a": 1, "a": 2}'},
        "names no tool": {"tool_name": ""},
        "one object for each tool": {"tool_name": "a, b"},
        "Write one name": {"tool_name": "a or b"},
        "a note or a total": {"question": "Total", "tool_name": "", "tool_parameters": ""}
        | {"category": ""},
        "unknown operator": {"question": "Other", "tool_parameters": '{"a": {"$regx": "x"}}'},
    }
    with pytest.raises(EvalError) as raised:
        sheet(*(FEE | row for row in rows.values()), FEE, FEE)
    found = str(raised.value).split("\n")
    numbers = [*range(2, 10), 11]
    for number, words, fault in zip(numbers, [*rows, "duplicate id"], found, strict=True):
        assert fault.startswith(f"s.csv, row {number}: ")
        assert words in fault


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("question,tool_name,tool_paramters\nq,t,{}", "Did you mean 'tool_parameters'?"),
        ("question,function\nq,t", "no column says what to expect"),
        ("questoin,tool_name\nq,t", "no row names a 'question' column"),
        ("question,tool_name\n,\n", "no cases"),
        ("question,tool_name\nq,t\n\nExported in May", "row 4: .* looks like a note"),
    ],
)
def test_a_sheet_that_would_check_too_little_is_refused(text, words):
    Path("s.csv").write_text(text)
    with pytest.raises(EvalError, match=words):
        load_suite("s.csv")


def test_ids_come_from_their_column_or_survive_reordering():
    other = FEE | {"question": "Another?"}
    assert sheet(FEE, other).cases == sheet(other, FEE).cases[::-1]
    row = FEE | {"id": "fee", "critical": "Yes", "expected_tone": "warm", "owner": "QA"}
    case = sheet(row, columns=row).cases[0]
    assert (case.id, case.critical, case.criteria) == ("fee", True, ["kind", "expected_tone: warm"])


def test_what_an_export_lacked_is_not_measured():
    bare = run({"name": "late_fee", "args": None}, metadata={"unseen_arguments": ["late_fee"]})
    assert set(bare.unmeasured) & set(FIVE) == {"parameter_accuracy", "comprehensive"}
    assert "arguments of late_fee" in bare.reasons["comprehensive"]
    partial = run(RIGHT, metadata={"unseen_replies": 1})
    assert set(partial.unmeasured) & set(FIVE) == {"tool_selection", "criteria", "comprehensive"}


def test_a_case_in_full_marks_each_criterion_even_when_all_are_met(evallab):
    case_id = sheet(FEE).cases[0].id
    answers = enumerate([ANSWER, "1200, with interest"])
    write_jsonl("t.jsonl", [trace(case_id, RIGHT, answer=text, trial=n) for n, text in answers])
    shown = evallab("report", "t.jsonl", "--suite", "s.csv", "--case", case_id).stdout
    first, second = shown.split("trial 1")
    assert "criterion, met: mentions overdue|late" in first
    assert "criterion, not met: mentions overdue|late" in second
    assert shown.count("criterion, unchecked: kind") == 2


def test_tool_f1_is_not_measured_where_replies_are_missing():
    contract = {"required_calls": ["find"], "checks": {"tool_f1": True}}
    suite = suite_of(case(**contract))
    record = as_trace(trace("c", "find", metadata={"unseen_replies": 1}))
    assert "tool_f1" in score_run(suite.cases[0], record).unmeasured
