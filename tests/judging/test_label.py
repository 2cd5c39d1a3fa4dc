import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from select import select

import pytest
from openpyxl import load_workbook

from evaluation.judging.judgement_file import read_judgements
from tests.builders import case, read_jsonl, trace, write_jsonl, write_suite

OUT = "labels/mine.jsonl"
GIVEN = ("t.jsonl", "--suite", "suite.json")
ANSWERS = ["=1+1", "+SUM(A1)", "-2", "@cmd", " =1", "'=1", 'a;=1\n"é"']


@pytest.fixture
def label(evallab):
    write_suite(*(case(f"c{n}") for n in range(len(ANSWERS))), rubric={"tone_ok": None})
    write_jsonl("t.jsonl", [trace(f"c{n}", answer=text) for n, text in enumerate(ANSWERS)])
    return lambda keys, *args: evallab("label", *GIVEN, *args, input=keys)


def verdicts(path=OUT):
    return [tuple(row["labels"].values()) for row in read_jsonl(path)]


def order(path):
    return [row.case_id for row in read_judgements(path)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_through_a_terminal_each_key_is_saved_at_once(label, server, evallab):
    import pty
    import termios

    evallab("judge", *GIVEN)
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    command = [sys.executable, "-m", "evaluation", "label", *GIVEN, "--rater", "tester"]
    screen = b""

    def press(keys, until=b"[q]uit "):
        nonlocal screen
        os.write(ours, keys)
        start = len(screen)
        while until not in screen[start:]:
            assert select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 4096)

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            press(b"")
            press(b"\x1b[Axy")
            assert verdicts() == [(True, None)]
            press(b"y")
            press(b"u")
            assert verdicts() == [(True, None)]
            press(b"r", until=b"give: ")
            press(b"made up\n")
            press(b"N")
            press(b"q", until=b"1 of 7 answers labelled")
            assert process.wait() == 0
        finally:
            process.kill()
    (row,) = read_jsonl(OUT)
    assert (verdicts(), row["reasons"]) == ([(True, False)], {"faithful": "made up"})
    assert row["rater"] == {"kind": "human", "name": "tester"}
    assert b"Because." not in screen
    assert termios.tcgetattr(theirs) == before
    os.close(ours)
    os.close(theirs)


def test_it_resumes_asks_again_what_was_skipped_and_undoes_across_sittings(label):
    label("ynsnq", "--seed", 3)
    assert verdicts() == [(True, False), (None, False)]
    assert "3 of 7" in label("yyy").stdout
    label("un")
    assert verdicts() == [(True, False), (True, False), (True, False)]
    label("", "--export", "order.csv", "--seed", 3)
    assert order(OUT) == order("order.csv")[:3]


def test_the_order_depends_on_the_seed_alone(label):
    label("", "--export", "a.csv")
    write_jsonl("t.jsonl", read_jsonl("t.jsonl")[::-1])
    label("y" * 14)
    label("", "--export", "b.csv", "--seed", 1)
    assert order("a.csv") == order(OUT) != order("b.csv")
    assert order(OUT) != sorted(order(OUT))


def test_a_changed_answer_is_asked_again_and_its_old_label_kept(label):
    label("yy", "--limit", 1)
    old = Path(OUT).read_bytes()
    write_jsonl("t.jsonl", [{**run, "answer": "New."} for run in read_jsonl("t.jsonl")])
    assert "asked again" in label("nn", "--limit", 1).stderr
    assert verdicts() == [(False, False)]
    assert [copy.read_bytes() for copy in Path("labels/.history").glob("*.jsonl")] == [old]


def test_answers_stay_text_in_a_csv(label):
    label("", "--export", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert {row.answer for row in read_judgements("sheet.csv")} == set(ANSWERS)


def test_a_filled_workbook_corrects_the_report_and_is_never_overwritten(label, server, evallab):
    label("", "--export", "sheet.xlsx", "--label", "faithful")
    book = load_workbook("sheet.xlsx")
    columns = {column[0].value: column[1:] for column in book.active.columns}
    assert {(cell.value, cell.data_type) for cell in columns["answer"]} == {
        (a, "s") for a in ANSWERS
    }
    for cell, typed in zip(columns["faithful"], ["yes", False], strict=False):
        cell.value = typed
    book.save("sheet.xlsx")

    evallab("judge", *GIVEN, "--out", "j.jsonl")
    flags = ("--judgements", "j.jsonl", "--labels", "sheet.xlsx", "--format", "json")
    found = json.loads(evallab("report", *GIVEN, *flags).stdout)
    assert found["judged"]["faithful"]["corrected"] == pytest.approx(0.5)
    assert "at random" not in " ".join(found["notes"])
    assert "already holds labels" in label("", "--export", "sheet.xlsx").stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--out", "results/judgements.jsonl"], "a model's verdicts"),
        (["--out", "mine.csv"], "use --export"),
        (["--export", "sheet.pdf"], ".csv, .tsv or .xlsx"),
        (["--label", "faithfull"], "Did you mean 'faithful'"),
    ],
)
def test_bad_usage(label, server, evallab, args, message):
    evallab("judge", *GIVEN)
    result = label("y", *args)
    assert result.exit_code == 2
    assert message in result.stderr
