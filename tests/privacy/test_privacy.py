import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.privacy import find, redact

# Put together here, so that secret scanners have nothing to report in this file.
AWS = "AKIA" + "IOSFODNN7EXAMPLE"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow+/=\nabc\n-----END RSA PRIVATE KEY-----"
JWT = ".".join(["eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiIxMjMifQ", "c2lnbmF0dXJl"])


@pytest.mark.parametrize(
    ("kind", "around", "value"),
    [
        ("email", "Write to {}.", "jane.o'neil@mail.example.co.uk"),
        ("email", "<{}>", "josé+tag@example.com"),
        ("email", "请联系{}谢谢", "li@example.cn"),
        ("phone", "on {}, after six", "(415) 555-2671"),
        ("phone", "{}.", "1-800-555-0199"),
        ("phone", "{}", "+44 (0)20 7946 0958"),
        ("phone", "{}", "+14155552671"),
        ("phone", "**Phone number:** {}", "020 7946 0958"),
        ("card", "card {}.", "4111111111111111"),
        ("card", "{} 12/28", "5555-5555-5555-4444"),
        ("card", "in 2024 {} was used", "4111 1111 1111 1111"),
        ("card", "{} 123", "4111 1111 1111 1111"),
        ("card", "{}", "3782 822463 10005"),
        ("card", "'first\\n{}'", "4111111111111111"),
        ("iban", "{} EUR", "BE68 5390 0754 7034"),
        ("iban", "({})", "GB82WEST12345698765432"),
        ("ssn", "{}", "123-45-6789"),
        ("ssn", "my SSN is {}", "123456789"),
        ("ssn", "SSN: {}", "987-65-4321"),
        ("ip", "from {}:443", "203.0.113.9"),
        ("ip", "from {}.", "2001:db8::8a2e:370:7334"),
        ("secret", "key={}", AWS),
        ("secret", "see\n{}\nthanks", PEM),
        ("secret", "{}", JWT),
        ("secret", "{}", "ghp_" + "a1" * 18),
        ("secret", "use {}.", "sk-" + "ant-api03-Ab3dEf6hIj9kLm"),
        ("secret", "postgres://app:{}@db.example.com/x", "s3cr3t"),
        ("secret", "Authorization: Bearer {}", "abc123def456ghi"),
        ("secret", "Your password is {}.", "hunter22"),
        ("secret", "DB_PASSWORD={}", "swordfish"),
        ("secret", "Password: {}\nUser: ann", "swordfish"),
        ("secret", "{{'password': '{}'}}", "correct horse"),
        ("secret", "https://example.com/?token={}&page=2", "a1b2c3d4"),
    ],
)
def test_found_exactly(kind, around, value):
    text = around.format(value)
    assert [(found.kind, found.text) for found in find(text)] == [(kind, value)]
    assert redact(text) == around.format(f"[{kind.upper()}_1]")
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-05-15 at 10:30:00, or 15.05.2024, or 05/15/2024 14:00-16:30",
        "$1,050.00, +1250.50, +120 000 000.00 and 100 200 3000",
        "ZFA04Y, HAT050, ACC-1003, credit_card_4421486, ORD-415-555-2671, INV-123-45-6789",
        "4111111111111112 fails Luhn, and GB82WEST12345698765433 fails mod 97",
        "1716300000000 ms, 0.4111111111111111, ISBN 978-0-306-40615-7",
        "000-12-3456, 666-12-3456 and 123-00-4567 are never issued",
        "550e8400-e29b-41d4-a716-446655440000 and da39a3ee5e6b4b0d3255bfef95601890afd80709",
        "127.0.0.1, 0.0.0.0, version 1.2.3.4, 1.2.3.4.5, 999.1.1.1, a[2000::2]",
        "logo@2x.png, react@18.2.0, git@example.com:a/b, @ann",
        "The password is case-sensitive. Password: ********, api_key=<your key>, secret=$SECRET",
        "To reset your password: Open the settings. The password is 8-64 characters.",
        "Visa ending in 7447, sk-learn-is-a-library-for-python, Bearer authentication",
        "Call us on 2024-05-15",
    ],
)
def test_left_alone(text):
    assert find(text) == []


@pytest.mark.parametrize(
    "prefix",
    [
        *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_"),
        *("sk_live_", "rk_test_", "npm_", "gsk_", "whsec_", "pypi-", "sk-", "sk-proj-"),
    ],
)
def test_a_vendors_prefix_needs_no_cue(prefix):
    assert redact(f"Use {prefix}{'Ab1' * 20}.") == "Use [SECRET_1]."


def test_masks_are_equal_just_where_values_were():
    cards = ["4111111111111111", "5555555555554444", "4111111111111111", "4111 1111 1111 1111"]
    assert redact([*cards, 4111111111111111]) == [
        *("[CARD_1]", "[CARD_2]", "[CARD_1]", "[CARD_1_2]", "[CARD_1_3]")
    ]
    assert redact("[EMAIL_1] or a@example.com") == "[EMAIL_1] or [EMAIL_2]"


def test_a_key_gives_its_value_away_everywhere():
    value = {"said": "it is swordfish", "user": {"password": "swordfish", "phone": 4155552671}}
    assert redact(value) == {
        "said": "it is [SECRET_1]",
        "user": {"password": "[SECRET_1]", "phone": "[PHONE_1]"},
    }


def test_keys_are_masked_and_schemas_are_not():
    schema = {"properties": {"password": {"type": "string"}}, "max_tokens": 4096}
    assert redact({"a@example.com": schema}) == {"[EMAIL_1]": schema}


def test_json_in_a_string_stays_json():
    text = json.dumps({"card": 4111111111111111, "note": "hi\nann@example.com"})
    assert json.loads(redact(text)) == {"card": "[CARD_1]", "note": "hi\n[EMAIL_1]"}
    assert redact('{ "a":1 }') == '{ "a":1 }'


def test_json_that_cannot_be_walked_is_masked_as_text():
    repeated = '{"to": "ann@example.com", "to": "nobody"}'
    deep = "[" * 500 + '"ann@example.com"' + "]" * 500
    assert "ann@" not in redact(repeated) + redact(deep)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text("aA1 @.-", max_size=8).map("{}a@b.org".format), max_size=5))
def test_masking_merges_no_values(values):
    assert len(set(redact(values))) == len(set(values))


def test_nothing_is_flagged_in_the_tau_bench_answers(shared):
    runs = json.loads((shared / "data/tau-bench/gpt-4o-airline.json").read_bytes())
    turns = [turn for run in runs for turn in run["traj"] if turn["role"] == "assistant"]
    answers = [turn["content"] for turn in turns if turn.get("content")]
    assert (len(answers), [found for text in answers for found in find(text)]) == (1380, [])
