"""What a judge's rates are worth, in sentences that every report format shows."""

from collections.abc import Iterator, Mapping

from evaluation.gate.records import JudgedRate
from evaluation.judging.calibration import LabelAgreement
from evaluation.render.phrases import percent, percent_range
from evaluation.wording import counted, listed


def judged_notes(judged: Mapping[str, JudgedRate]) -> Iterator[str]:
    if unchecked := [name for name, rate in judged.items() if rate.reading == "uncalibrated"]:
        yield (
            f"Judged rates are uncalibrated ({listed(unchecked)}): the judge's error is not known. "
            "Measure it with evallab label, then pass --labels."
        )
    for name, rate in judged.items():
        if rate.labelled:
            reading = "not certified" if rate.reading == "undefined" else rate.reading
            yield (
                f"{name}: judged {percent(rate.rate)}{_corrected(rate)}. On "
                f"{counted(rate.labelled, 'label')}, {kappa_phrase(rate)}: {reading}."
            )


def kappa_phrase(found: JudgedRate | LabelAgreement) -> str:
    if found.kappa is None or found.kappa_ci is None:
        return "kappa is undefined"
    low, high = found.kappa_ci
    return f"kappa is {found.kappa:z.2f} ({low:z.2f} to {high:z.2f})"


def _corrected(rate: JudgedRate) -> str:
    if rate.corrected is None or rate.corrected_ci is None:
        return ""
    low, high = rate.corrected_ci
    spread = f"95% interval {percent_range((low, high))}" if low < high else "all are labelled"
    return f", corrected {percent(rate.corrected)} ({spread})"
