"""Spreadsheet suites: `question, expected_answer, tool_name, tool_parameters, ...`."""

import re
from typing import Any

from evaluation.errors import EvalError
from evaluation.files.shape import truth_of
from evaluation.files.tables import Row, Table
from evaluation.suites.conversion import Conversion
from evaluation.suites.sheet_figures import Figures
from evaluation.suites.sheet_parameters import alternatives, loosely, read_parameters
from evaluation.suites.sheet_prose import answer_checks, sort_criteria
from evaluation.wording import quoted

EXPECTATIONS = ("expected_answer", "tool_name", "tool_parameters", "evaluation_criteria")
COLUMNS = ("question", *EXPECTATIONS, "category")
_ALL_COLUMNS = (*COLUMNS, "id", "critical")
_UPKEEP = ("tags", "quarantined", "renamed_from")
ALIASES = {column: column for column in (*_ALL_COLUMNS, *_UPKEEP)} | {
    "input": "question",
    "query": "question",
    "expected_output": "expected_answer",
    "tool": "tool_name",
    "expected_tool": "tool_name",
    "parameters": "tool_parameters",
    "expected_parameters": "tool_parameters",
    "criteria": "evaluation_criteria",
    "case_id": "id",
}

_NOTHING = ("", "-", "n/a", "na", "nan")
_NO_TOOL = ("none", "no tool", "no_tool")
_FOOTER = re.compile(r"(?i)(?:(?:grand )?total|sum|count)\W*\d*(?: \w+)?$|(?:notes?|source):|#")


def convert(table: Table, into: Conversion) -> None:
    header = table.header
    into.faults += table.faults
    unused = set(_ALL_COLUMNS) - header.cells.keys()
    others = [key for key in header.cells if key not in (*_ALL_COLUMNS, *_UPKEEP)]
    unknown = [key for key in others if into.is_expectation(key, unused, header.where)]
    if unused.issuperset(EXPECTATIONS):
        into.faults.append(
            f"{header.where}: no column says what to expect. Name them: {', '.join(COLUMNS)}."
        )
    if not table.rows and not table.faults:
        into.faults.append(f"{header.where}: the suite has no cases. Add a row under this header.")
    # The five scores judge the calls here; at their usual marks these two would overrule them.
    into.top["thresholds"] = {"required_calls": 0.0, "efficiency": 0.0}
    figures = Figures(table, into)
    for above, row in zip([header, *table.rows], table.rows, strict=False):
        cells = dict.fromkeys(_ALL_COLUMNS, "") | row.cells
        cells |= {key: "" for key in EXPECTATIONS if cells[key].lower() in _NOTHING}
        faults = _row_faults(cells, after_gap=row.number > above.number + 1)
        try:
            calls = _calls(cells["tool_name"], cells["tool_parameters"])
        except EvalError as error:
            faults.append(str(error))
        into.faults += [f"{row.where}: {fault}" for fault in faults]
        figures.check(row)
        if not faults:
            further = [f"{key}: {cells[key]}" for key in unknown if cells[key]]
            _add(into, row, cells, calls, further, figures)


def _row_faults(cells: dict[str, str], after_gap: bool) -> list[str]:
    faults = []
    stands_alone = after_gap and sum(map(bool, cells.values())) == 1
    if not cells["question"]:
        faults.append("the question is empty. Fill it in, or remove the row.")
    elif stands_alone or (
        _FOOTER.match(cells["question"]) and not (cells["tool_name"] or cells["category"])
    ):
        faults.append(
            f"{quoted(cells['question'])} looks like a note or a total. Remove the row; or, if it "
            "is a case, give it a category."
        )
    if _is_ticked(cells["critical"]) is None:
        faults.append(f"critical is {quoted(cells['critical'])}. Write yes or no.")
    return faults


def _is_ticked(cell: str) -> bool | None:
    return False if cell.lower() in _NOTHING else cell.lower() == "x" or truth_of(cell)


def _calls(names: str, parameters: str) -> list[list[dict[str, Any]]] | None:
    """For each expected call, its alternatives. `None` where the row says nothing of tools."""
    given = read_parameters(parameters) if parameters else None
    if not names or names.lower() in _NO_TOOL:
        if given:
            raise EvalError("tool_parameters is filled in, but tool_name names no tool. Name it.")
        return [] if names else None
    tools = [choices for name in re.split(r"[,;\n]", names) if (choices := alternatives(name))]
    if not tools or any(re.search(r"[\s{}\[\]\"]", name) for one in tools for name in one):
        raise EvalError(
            f"tool_name is {quoted(names)}. Write one name, 'a, b' for both, 'a|b' for either, or "
            "'none'."
        )
    if sum(len(choices) > 1 for choices in tools) > 1:
        raise EvalError("tool_name has two sets of alternatives. Keep one, or split the case.")
    each = given if isinstance(given, list) else [given]
    if given in (None, {}, []):
        each = [{}] * len(tools)
    if len(each) != len(tools) or not all(isinstance(args, dict) for args in each):
        wanted = "a JSON object" if len(tools) == 1 else "a list with one object for each tool"
        raise EvalError(f"tool_parameters is {quoted(given)}. Write {wanted}.")
    return [
        [{"name": name, "args": loosely(args)} for name in choices]
        for choices, args in zip(tools, each, strict=True)
    ]


def _add(
    into: Conversion,
    row: Row,
    cells: dict[str, str],
    calls: list[list[dict[str, Any]]] | None,
    unknown: list[str],
    figures: Figures,
) -> None:
    expected = cells["expected_answer"]
    pointed = figures.pointed(expected)
    scores = [] if calls is None else ["tool_selection"]
    scores += ["parameter_accuracy"] if any(one[0]["args"] for one in calls or ()) else []
    rules, prose = sort_criteria(figures.pointed(cells["evaluation_criteria"]), pointed, scores)
    checks = answer_checks(pointed)
    if expected and not checks:
        prose.append(f"Agrees with the expected answer: {expected}")
    either = [call for choices in calls or () if len(choices) > 1 for call in choices]
    into.add(
        row.where,
        id=cells["id"] or None,
        input=cells["question"],
        category=cells["category"] or None,
        critical=_is_ticked(cells["critical"]),
        required_calls=None if calls is None else [one[0] for one in calls if len(one) == 1],
        optional_calls=[call["name"] for call in either],
        reference_facts=[expected] if expected else [],
        criteria=prose + unknown,
        scorecard={"one_call_of": either, **checks, "criteria": rules},
        **{key: cells[key] for key in _UPKEEP if cells.get(key, "").lower() not in _NOTHING},
    )
