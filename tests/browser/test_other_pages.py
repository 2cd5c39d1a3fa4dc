import pytest
from playwright.sync_api import expect

from tests.hostile import HOSTILE, hostile_files

pytestmark = pytest.mark.browser


def opened_on_a_phone(visit):
    page = visit("page.html", viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    expect(page.locator("main img, main script, main a")).to_have_count(0)
    assert HOSTILE[0] in page.locator("main").text_content()
    assert page.locator("main").text_content().replace("\n", "").isprintable()
    return page


def test_compare(evallab, visit):
    run, _, suite = hostile_files()
    evallab("compare", "baseline.jsonl", run, suite, "--format=html", "--out=page.html")
    page = opened_on_a_phone(visit)
    expect(page.locator("h2").nth(1)).to_contain_text("run against baseline: they differ")
    expect(page.locator("tr.bad").first).to_contain_text("-1.000")
