"""Label files in JSON Lines, as people type them."""

from pathlib import Path

import pytest

from evaluation import EvalError
from evaluation.judging.judgement_file import read_judgements
from evaluation.judging.labelling import Labelling, earlier_labels

ROW = '{"case_id": "a", "labels": {"tone_ok": "yes"}}'


def test_comments_and_a_fence_are_no_rows(folder):
    Path("l.jsonl").write_text(f"```jsonl\n# Monday\n{ROW}\n  // unsure\n```")
    assert [(row.case_id, row.labels) for row in read_judgements("l.jsonl")] == [
        ("a", {"tone_ok": True})
    ]


def test_every_bad_line_is_named_at_once(folder):
    Path("l.jsonl").write_text("\n".join([ROW.replace("yes", "maybe"), ROW, ROW + ",", ROW[:9]]))
    with pytest.raises(EvalError) as refused:
        list(read_judgements("l.jsonl"))
    assert [line[:9] for line in str(refused.value).splitlines()] == [
        "l.jsonl:1",
        "l.jsonl:3",
        "l.jsonl:4",
    ]


def test_labelling_keeps_a_copy_of_an_edited_file(folder):
    path, text = Path("l.jsonl"), f"# Monday\n{ROW}\n"
    path.write_text(text)
    Labelling([], path, earlier_labels(path), seed=0)
    assert [copy.read_text() for copy in Path(".history").glob("l.*")] == [text]
