"""The committed judgements and labels belong to the committed run."""

import json
from pathlib import Path

from tests.builders import REPOSITORY


def test_they_give_a_corrected_report(evallab, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    flags = ("--judgements", "results/judgements.jsonl", "--labels", "labels/model-labelled.jsonl")
    found = json.loads(evallab("report", *flags, "--format", "json").stdout)
    assert found["problems"] == []
    corrected = [name for name, rate in found["judged"].items() if rate["corrected_ci"]]
    assert corrected == ["factually_correct", "faithful", "tone_ok"]


def test_the_template_is_a_fresh_blank_export(evallab, folder, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    evallab("label", "--export", folder / "fresh.csv")
    fresh, committed = (
        Path(path).read_text("utf-8") for path in (folder / "fresh.csv", "labels/template.csv")
    )
    assert fresh == committed, "Run: evallab label --export labels/template.csv"
