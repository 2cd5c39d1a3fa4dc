"""Puts the history's pages on a server."""

from collections.abc import Callable

from evaluation.history.browsing import History
from evaluation.history.front_page import render_dashboard
from evaluation.history.server import Dashboard, Pages
from evaluation.render.html.report import html_report


def open_dashboard(current: Callable[[], History], port: int) -> Dashboard:
    """Listening, but not yet answering. Each page asks for the `current` suite and files anew."""

    def runs() -> str:
        history = current()
        suite = history.gate.suite.name if history.gate else None
        return render_dashboard(history.runs_as_reported(), suite)

    pages = Pages(runs, report=lambda run, baseline: html_report(current().report(run, baseline)))
    pages.runs()  # So that a missing extra shows in the terminal, and the first page comes quickly.
    return Dashboard(pages, port)
