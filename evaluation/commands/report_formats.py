"""The formats of `report`, and `--also`, which writes several from one scoring pass."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from evaluation.commands.base import is_verbose, refuse_to_overwrite
from evaluation.errors import EvalError, suggest
from evaluation.files.text import StrPath, same_file
from evaluation.gate.records import Report
from evaluation.render.json_report import render_json
from evaluation.render.text import render_text


class Output(NamedTuple):
    form: str
    path: Path | None


def _markdown(report: Report) -> str:
    from evaluation.render.markdown import render_markdown

    return render_markdown(report)


def _junit(report: Report) -> str:
    from evaluation.render.junit import render_junit

    return render_junit(report, strict=click.get_current_context().params["strict"])


def _html(report: Report) -> str:
    from evaluation.judging.in_report import reasons_in
    from evaluation.render.html.report import html_report

    given = click.get_current_context().params
    return html_report(
        report, reasons_in(given["judgements"]), reasons_in(given["baseline_judgements"])
    )


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": lambda report: render_text(report, verbose=is_verbose()),
    "json": render_json,
    "markdown": _markdown,
    "junit": _junit,
    "html": _html,
}


def check_outputs(outputs: Sequence[Output], inputs: Sequence[StrPath | None]) -> None:
    """Before any work: no output may replace an input, or another output."""
    paths = [path for _, path in outputs if path]
    for number, path in enumerate(paths):
        refuse_to_overwrite(path, inputs)
        if any(same_file(path, earlier) for earlier in paths[:number]):
            raise EvalError(f"{path} is named for two outputs. Give each its own file.")


def _parse_also(_ctx: click.Context, _option: click.Parameter, given: list[str]) -> list[Output]:
    outputs = []
    for item in given:
        form, equals, path = item.partition("=")
        if not equals or path in ("", "-"):
            raise click.BadParameter(f"'{item}' names no file. Write it as in junit=report.xml.")
        if form not in FORMATS:
            raise click.BadParameter(f"There is no format '{form}'. {suggest(form, FORMATS)}")
        # A shell leaves a tilde after the equals sign as it is.
        outputs.append(Output(form, Path(path).expanduser()))
    return outputs


also_option = click.option(
    "--also",
    multiple=True,
    metavar="FORMAT=FILE",
    callback=_parse_also,
    help="Write this format too, from the same scoring pass. Repeatable.",
)
