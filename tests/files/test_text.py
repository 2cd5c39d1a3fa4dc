import base64
import json
import os
import warnings
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.errors import CutShortError, EvalError
from evaluation.files.jsonl import parse_line
from evaluation.files.text import decode_text
from evaluation.settings.env_file import read_environment
from tests.builders import trace

pytestmark = pytest.mark.filterwarnings("error::UnicodeWarning")

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
HEADER = "question,expected_answer\n"
FILLER = "Where is my order?,Shipped today\n" * 3000


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize(
    "text",
    [
        "😀🎉🚀" * 9,
        "→←↑↓∑∏√∞≠≤≥" * 4,
        "╔══╗║░▒▓" * 8,
        "注文はどこですか",
        "Привет abc 你好 مرحبا ไทย",
        "\x01\x02\x1b[0m\x07\x7f\0" * 5,
        base64.b64encode(bytes(range(256))).decode(),
        "# encoding=cp1252 charset=utf-16 é",
        FILLER + "é",
    ],
    ids=lambda text: ascii(text[:4]),
)
def test_unicode_is_read_whatever_it_says(text, encoding):
    assert decode_text(f"q: {text}".encode(encoding), "f") == f"q: {text}"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode_text(text.encode(), "f") == text


@pytest.mark.parametrize("before", ["", "NAME=", HEADER, HEADER + FILLER], ids=len)
@pytest.mark.parametrize(
    "text",
    [
        "5 €",
        "“yes”",
        "«\xa0À\xa0bientôt\xa0», l\u2019été a été créé…",
        "„Grüße“ aus Köln: Größe ändern",
        "¡Sí, señor! ¿Dónde está?",
        "Hyvää päivää",
        "Statut «\xa0annulé\xa0»",
        "“CAFÉ” à Genève",
        "Acme™ ©2024 ®, 20 °C ± 2",
        "Card •••••••• 1234 ——————",
        "# charset=utf-8 café",
    ],
)
def test_windows_1252_is_read_with_a_warning(before, text):
    with pytest.warns(UnicodeWarning, match=r"f\.csv .* read as Windows-1252"):
        assert decode_text((before + text).encode("cp1252"), "f.csv") == before + text


@pytest.mark.parametrize("filler", ["", FILLER], ids=len)
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("Где мой заказ?", encoding) for encoding in ("cp1251", "koi8-r", "cp866")),
        ("Привет", "cp1251"),
        *(("注文はどこですか", encoding) for encoding in ("shift-jis", "euc-jp")),
        ("こんにちは", "shift-jis"),
    ],
)
def test_other_code_pages_are_refused_even_in_one_row_of_many(filler, text, encoding):
    line = 2 + filler.count("\n")
    with pytest.raises(EvalError, match=rf"f\.csv:{line}: .* Save it as UTF-8"):
        decode_text(f"{HEADER}{filler}{text},ok\n{filler * 2}".encode(encoding), "f.csv")


@pytest.mark.parametrize("data", [b"caf\xc3\xa9\ncaf\xe9", b"a\ncaf\xe9\0", b"a\ncaf\xe9\x81"])
def test_damage_is_not_passed_off_as_windows_1252(data):
    with pytest.raises(EvalError, match="f:2: this is not readable text"):
        decode_text(data, "f")


def test_a_comment_in_another_code_page_does_not_stop_the_settings(folder):
    Path(".env").write_text("# Настройки агента\nSHOP_PORT=1  # Номер порта\n", encoding="cp1251")
    with pytest.warns(UnicodeWarning):
        assert read_environment()["SHOP_PORT"] == "1"


def test_a_record_cut_inside_a_character_is_no_sign_of_windows_1252():
    with pytest.raises(CutShortError):
        parse_line('{"answer": "café'.encode()[:-1], "f:1")


def test_a_command_warns_once_of_each_file(evallab):
    runs = [json.dumps(trace("a", trial=n, answer="café"), ensure_ascii=False) for n in range(3)]
    files = {
        "evallab.toml": 'suite = "s.csv"  # café',
        "s.csv": "id,question,expected_answer\na,Un café ?,café",
        "r.jsonl": "\n".join(runs),
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="cp1252")
    usual = warnings.showwarning
    result = evallab("report", "r.jsonl")
    assert result.stdout.startswith("UNGATED  3 passed")
    assert result.stderr.splitlines() == [
        f"Warning: {name} is not UTF-8, so it was read as Windows-1252. To be sure, save it as "
        "UTF-8."
        for name in files
    ]
    assert warnings.showwarning is usual


def test_the_real_environment_wins_over_the_env_file_also_inside_a_value(folder, monkeypatch):
    monkeypatch.setenv("SHOP_HOST", "real")
    Path(".env").write_text("SHOP_HOST=file\rSHOP_PORT=1\rSHOP_URL=${SHOP_HOST}:${SHOP_PORT}\rBARE")
    added = read_environment().items() - os.environ.items()
    assert added == {("SHOP_PORT", "1"), ("SHOP_URL", "real:1")}
