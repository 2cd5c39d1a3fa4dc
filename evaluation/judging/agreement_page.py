"""Two raters' agreement, as one HTML file."""

from evaluation.judging.calibration import Agreement
from evaluation.judging.records import run_name
from evaluation.render.html.page import render_page


def render_agreement_html(agreement: Agreement, disagreements_on: str | None = None) -> str:
    """Every label's disagreements are there; those on `disagreements_on` start unfolded."""
    return render_page(
        "agreement.html", agreement=agreement, unfolded=disagreements_on, run_name=run_name
    )
