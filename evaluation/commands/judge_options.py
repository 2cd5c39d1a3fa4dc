"""The options that bring a judge's verdicts into a report."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from evaluation.commands.options import FILE, stacked
from evaluation.contracts import Suite
from evaluation.files.text import StrPath
from evaluation.judging.calibration import DEFAULT_MIN_KAPPA

if TYPE_CHECKING:
    from evaluation.judging.in_report import JudgeScores

judge_options = stacked(
    click.option("--judgements", type=FILE, help="Add these verdicts of a judge as scores."),
    click.option("--baseline-judgements", type=FILE, help="The baseline's, to gate on them."),
    click.option("--labels", type=FILE, help="Your own, to calibrate and correct the judge."),
    click.option(
        "--trust-kappa",
        type=click.FloatRange(min=0, max=1),
        default=DEFAULT_MIN_KAPPA,
        help=f"The lower bound of kappa that passes calibration. [default: {DEFAULT_MIN_KAPPA}]",
    ),
)


class JudgeOptions(NamedTuple):
    judgements: Path | None
    baseline_judgements: Path | None
    labels: Path | None
    trust_kappa: float

    @property
    def files(self) -> list[Path | None]:
        return [self.judgements, self.baseline_judgements, self.labels]

    def scores(self, suite: Suite, traces: Path, baseline: StrPath | None) -> "JudgeScores | None":
        if self.judgements is None:
            if any(self.files):
                raise click.UsageError("--baseline-judgements and --labels need --judgements.")
            return None
        if self.baseline_judgements and baseline is None:
            raise click.UsageError("--baseline-judgements needs the traces too: add --baseline.")
        from evaluation.judging.in_report import JudgeFiles, JudgeScores

        files = JudgeFiles(self.judgements, self.baseline_judgements, self.labels, self.trust_kappa)
        return JudgeScores(suite, files, traces, baseline)
