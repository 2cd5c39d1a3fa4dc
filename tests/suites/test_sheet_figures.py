"""A spreadsheet's expected figure is the one that its writer saw."""

import zipfile
from pathlib import Path

import openpyxl
import pytest

from evaluation.suites import read_suite
from tests.builders import trace, write_jsonl
from tests.exports import report


def workbook(value, number_format):
    book = openpyxl.Workbook()
    # Away from the corner, where two readers might count rows and columns differently.
    for column, cells in zip(
        "BCD", [("id", 7), ("question", "Hi"), ("expected_answer", value)], strict=True
    ):
        book.active[f"{column}3"], book.active[f"{column}4"] = cells
    book.active["B4"].number_format, book.active["D4"].number_format = "0.00", number_format
    book.save("s.xlsx")
    return "s.xlsx"


def sheet(*answers, separator=";"):
    rows = [f'c{n}{separator}Hi{separator}"{cell}"' for n, cell in enumerate(answers)]
    header = separator.join(["id", "question", "expected_answer"])
    Path("s.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return "s.csv"


@pytest.mark.parametrize(
    ("value", "number_format", "figure"),
    [
        (0.15, "0%", 15),
        (1, "0%", 100),
        (0.12345, "0.0%", 12.3),
        (100 / 3, "0.00", 33.33),
        (2.675, "0.00", 2.68),
        (1250.5, '"$"#,##0', 1251),
        (1250.504, "#,##0.00\\ [$€-407]", 1250.5),
        (-7.26, "0.00;[Red]\\-0.0", -7.3),
        (9.999, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 10),
        (15, '0"%"', 15),
        (5_512_345, '0.0,,"M"', 5_500_000),
        (0.125, "General", 0.125),
        (0.125, "0.00E+00", 0.125),
        (0.125, "# ?/?", 0.125),
    ],
)
def test_a_workbooks_figure_is_read_as_shown(folder, value, number_format, figure):
    loaded = read_suite(workbook(value, number_format))
    [case] = loaded.suite.cases
    assert (case.id, case.scorecard.figures, loaded.warnings) == ("7", [figure], [])


def test_formats_that_cannot_be_read_are_warned_of(evallab):
    table = "".join(
        "<table:table-row><table:table-cell {}/><table:table-cell {}/></table:table-row>".format(
            *row
        )
        for row in (
            [f'office:string-value="{name}"' for name in ("question", "expected_answer")],
            ['office:string-value="Hi"', 'office:value-type="percentage" office:value="0.15"'],
        )
    )
    with zipfile.ZipFile("s.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{table}</table:table>')
    result = evallab("validate", "s.ods")
    assert result.exit_code == 0, result.stderr
    assert "row 2: this workbook's number formats cannot be read, so 0.15" in result.stderr


@pytest.mark.parametrize(
    ("cell", "separator", "figures"),
    [
        ("1250,50", ";", [1250.5]),
        ("1.250,50 €", ";", [1250.5]),
        ("1\N{NO-BREAK SPACE}250,5", ";", [1250.5]),
        ("-0,125", ";", [-0.125]),
        ("Die Gebühr ist 12,5% von 80,25, also 10.", ";", [12.5, 80.25, 10]),
        ("Days 1,2,3 cost $1,200 or 1,250.50", ";", [1, 2, 3, 1200, 1250.5]),
        ("1250,50", "\t", [1250.5]),
        ("1,250", ",", [1250]),
    ],
)
def test_decimal_commas(folder, cell, separator, figures):
    loaded = read_suite(sheet(cell, separator=separator))
    [case] = loaded.suite.cases
    assert (case.scorecard.figures, case.reference_facts, loaded.warnings) == (figures, [cell], [])


@pytest.mark.parametrize(
    ("answer", "passes"),
    [("$1,250.50", True), ("1.250,50 €", True), ("1250 and 50", False), ("1250", False)],
)
def test_the_answer_may_use_either_mark(evallab, answer, passes):
    write_jsonl("r.jsonl", [trace("c0", answer=answer)])
    _, found = report(evallab, "r.jsonl", "--suite", sheet("1250,50"))
    assert found["runs"][0]["passed"] is passes


def test_a_decimal_comma_does_not_part_two_criteria(folder):
    Path("s.csv").write_text("question;evaluation_criteria\nHi;includes 12,50, polite")
    [case] = read_suite("s.csv").suite.cases
    assert ([rule.says for rule in case.scorecard.criteria], case.criteria) == (
        [["12.50"]],
        ["polite"],
    )


@pytest.mark.parametrize(
    ("answers", "separator", "exit_code", "message"),
    [
        (["1.250", "12,5"], ";", 2, "row 2: 1.250 may be 1250 or 1.250"),
        (["1,250"], ";", 0, "row 2: 1,250 may be 1250 or 1.250, and is read as 1250"),
        (["1250,50"], ",", 0, "row 2: 1250,50 is read as separate figures"),
    ],
)
def test_a_figure_in_doubt_is_named(evallab, answers, separator, exit_code, message):
    result = evallab("validate", sheet(*answers, separator=separator))
    assert (result.exit_code, message in result.stderr) == (exit_code, True)
