import json
import ssl
from datetime import UTC, datetime

import pytest

from evaluation.clients.http import (
    Secrets,
    header_secrets,
    public_url,
    retry_after_s,
    status_error,
    transport_error,
    url_secrets,
)

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"retry-after": "0.5"}, 0.5),
        ({"Retry-After": "Mon, 05 Jan 2026 12:00:30 GMT"}, 30),
        ({"Retry-After": "Mon, 05 Jan 2026 11:00:00 GMT"}, 0),
        ({"Retry-After": "Mon Jan  5 09:00:09 2026", "Date": "Mon, 05 Jan 2026 09:00:00 GMT"}, 9),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after_s(headers, NOON) == seconds


@pytest.mark.parametrize(
    ("status", "retryable"), [(429, True), (503, True), (408, True), (401, False), (422, False)]
)
def test_only_passing_failures_are_retried(status, retryable):
    error = status_error("It", status, {"Retry-After": "3"}, '{"error": {"message": "no"}}')
    assert (error.retryable, error.retry_after_s) == (retryable, 3)
    assert str(error).startswith(f"It answered HTTP {status}")
    assert str(error).endswith(": no")


def test_a_key_is_masked_before_the_message_is_cut():
    key = "sk-" + "a1" * 30
    assert "sk-" not in str(status_error("It", 401, {}, "x" * 280 + key, Secrets([key])))


def test_an_untrusted_certificate_is_not_retried():
    assert transport_error("It", ConnectionResetError()).retryable
    assert not transport_error("It", ssl.SSLCertVerificationError("self-signed")).retryable


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (
            "https://ann:p@ss#1@host/v1?key=abc&api-version=2",
            "https://host/v1?key=***&api-version=2",
        ),
        ("http://[::1]:80/chat?abc#part", "http://[::1]:80/chat?***"),
        ("http://[broken/chat", "http://[broken/chat"),
    ],
)
def test_public_url(url, shown):
    assert public_url(url) == shown


def test_keys_are_masked_however_they_are_echoed():
    url = "https://ann:open%2Fsesame@host/?sig=a%2Bb%2Fc9&page=1234"
    headers = {"Authorization": "Bearer tok-9911", "X-Team": "support", "Cookie": "sid=c00kie-jar"}
    secrets = Secrets([*url_secrets(url), *header_secrets(headers)])
    echoed = r"open\/sesame YW5uOm9wZW4vc2VzYW1l a+b/c9 a%2Bb%2Fc9 tok-9911 c00kie-jar"
    assert secrets.mask(echoed) == "*** *** *** *** *** ***"
    assert secrets.mask("ann asked support for page 1234") == "ann asked support for page 1234"
    assert "9911" not in json.dumps(secrets.mask_all({"tok-9911": [{"a": "Bearer tok-9911"}, 1]}))


def test_stand_in_keys_do_not_spoil_answers():
    secrets = Secrets(["none", "EMPTY", "x", None, "pass"])
    assert secrets.mask("none, EMPTY, x, passport, pass") == "none, EMPTY, x, passport, ***"
