import threading

import pytest

from evaluation.commands.history import chosen_history
from evaluation.history.dashboard import open_dashboard
from tests.builders import case, trace, write_jsonl, write_suite

pytestmark = pytest.mark.browser


def test_two_runs_are_chosen_and_compared(chromium, folder):
    ids = [f"case-{n}" for n in range(12)]
    write_suite(*(case(case_id, required_calls=["look"]) for case_id in ids))
    for day, calls in ((1, ["look"]), (2, []), (3, [])):
        write_jsonl(f"{day}.jsonl", [trace(i, *calls, captured_at=f"2026-01-0{day}") for i in ids])
    history = chosen_history((), "suite.json", ())
    faults = []
    with open_dashboard(lambda: history, 0) as server, chromium.new_context() as context:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = context.new_page()
        page.set_default_timeout(120_000)
        inside = (server.address, "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        try:
            page.goto(server.address)
            page.get_by_label(f"{history.runs()[-1].id} as baseline").check()
            page.get_by_role("button", name="Compare").press("Enter")
            assert page.locator(".verdict .word").inner_text().upper() == "REGRESSION"
        finally:
            server.shutdown()
    assert faults == []
