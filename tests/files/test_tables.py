import sys
from datetime import date

import pytest

from evaluation.errors import EvalError
from evaluation.files.tables import column_key, read_table

ROWS = [{"id": "a", "note": "café, “two”"}, {"id": "b", "note": ""}]
CLEAN = 'id,note\na,"café, “two”"\nb,\n'


def read(folder, content, required=("id",), **options):
    (folder / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table("t.csv", required, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "id;note\na;café, “two”\nb",
        "sep=;\nid;note;;\na;café, “two”;;\n;;;\nb;;;\n",
        "Note\t ID \ncafé, “two”\ta\n\tb\n",
        'Cases for May\n\n"Owner: QA, north",\n' + CLEAN + "\n,\n",
        'id, note\na, "café, “two”" \nID2\n'.replace("ID2", "id, note\nb"),
        ',id,note\n0,a,"café, “two”"\n1,b,\n',
    ],
)
def test_tables_as_people_save_them_read_like_clean_ones(folder, content):
    table = read(folder, content)
    assert [row.cells for row in table.rows] == ROWS
    assert table.faults == []


@pytest.mark.parametrize("heading", ["Case ID", "case-id", "caseId", "CaseID", " CASE_ID* "])
def test_headings_in_any_style(heading):
    assert column_key(heading) == "case_id"


def test_other_spellings_of_a_column(folder):
    table = read(folder, "CASEID,Remark\n1,x", ["case_id"], aliases={"remark": "note"})
    assert table.rows[0].cells == {"case_id": "1", "note": "x"}
    assert table.header.cells == {"case_id": "CASEID", "note": "Remark"}


def test_rows_are_numbered_as_a_spreadsheet_shows_them(folder):
    table = read(folder, 'Title\nid,note\na,"two\nlines"\n\nb,x\n')
    assert [(row.number, row.where) for row in table.rows] == [
        (3, "t.csv, row 3"),
        (5, "t.csv, row 5 (line 6)"),
    ]
    assert table.rows[0].cells["note"] == "two\nlines"


def test_every_unreadable_row_is_told_of_and_swallows_no_other(folder):
    table = read(folder, 'id,note,Note\na,"open\nb,"fine"\nc,1,2,3\nd,"cut')
    assert [row.cells["id"] for row in table.rows] == ["b"]
    assert [fault[:34] for fault in table.faults] == [
        "t.csv, row 1: two columns are name",
        "t.csv, row 2: a quoted cell is not",
        "t.csv, row 4: more cells than the ",
        "t.csv, row 5: a quoted cell is not",
    ]


@pytest.mark.parametrize("content", ["", "a,b\n1,2\n"])
def test_no_header(folder, content):
    with pytest.raises(EvalError, match=r"t\.csv: found no header row.*: id"):
        read(folder, content)


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_gives_its_cells_as_they_are_shown(folder):
    rows = [[], [None, "ID", "note"], [None, 7, True], [None, 0.1 + 0.2], [None, date(2026, 1, 5)]]
    book = workbook(Notes=[["Read me"]], Cases=rows, Old=[["id"], ["z"]])
    book["Old"].sheet_state = "hidden"
    book["Cases"].merge_cells("C3:C4")
    book.save("t.xlsx")
    table = read_table("t.xlsx", ["id"])
    cells = [tuple(row.cells.values()) for row in table.rows]
    assert cells == [("7", "true"), ("0.3", "true"), ("2026-01-05", "")]
    assert table.rows[0].where == "t.xlsx, sheet Cases, row 3"


def test_two_sheets_of_rows_are_ambiguous(folder):
    workbook(May=[["id"], ["a"]], June=[["id"], ["b"]]).save("t.xlsx")
    with pytest.raises(EvalError, match="sheets May, June"):
        read_table("t.xlsx", ["id"])


def test_a_broken_workbook_and_a_missing_extra(folder, monkeypatch):
    pytest.importorskip("python_calamine")
    with pytest.raises(EvalError, match="not a readable workbook"):
        read(folder, b"PK\x03\x04 cut short")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(EvalError, match=r"pip install '\.\[xlsx\]'"):
        read_table("t.csv", ["id"])
