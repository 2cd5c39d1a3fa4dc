import pytest
from playwright.sync_api import expect

from tests.builders import call, case, trace, write_jsonl, write_suite

pytestmark = pytest.mark.browser


def test_the_case_view_shows_what_earlier_attempts_did(evallab, visit):
    attempts = [{"error": "HTTP 503", "tool_calls": [call("refund", amount=9)]}, {"error": "cut"}]
    runs = write_jsonl("r.jsonl", [trace("c", "look", earlier_attempts=attempts)])
    suite = write_suite(case(forbidden_calls=["refund"]))
    evallab("report", runs, "--suite", suite, "--format=html", "--out=report.html")
    page = visit("report.html")
    page.locator("#case-table tbody a").click()
    expect(page.locator(".attempt")).to_have_text(
        ["attempt 1HTTP 5031. refundforbiddenamount: 9", "attempt 2cutCalls could not be seen"]
    )
    expect(page.locator("tr.calls")).not_to_contain_text("forbidden")
