"""An audit as text and as JSON. docs/audit.md lists the JSON's fields."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from click import style

from evaluation.audit.findings import Audit, CaseNote, Survivor
from evaluation.render.phrases import percent
from evaluation.render.terminal import printable, table
from evaluation.wording import counted, listed

AUDIT_FORMAT = 1

_BARE = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)[A-Z_$][\w$]*", re.IGNORECASE | re.ASCII)
_NEVER_PASS_SHOWN = 10


def render_audit_json(audit: Audit) -> str:
    document = msgspec.to_builtins(audit)
    for survivor in document["survivors"]:
        survivor["contract_line"] = "\n".join(_contract_lines(survivor["fix"] or {})) or None
    totals = {"planted": audit.planted, "caught": audit.caught, "caught_share": audit.caught_share}
    return msgspec.json.encode({"format": AUDIT_FORMAT, **totals, **document}).decode()


def render_audit(audit: Audit, *, verbose: bool = False) -> str:
    never = _case_notes(audit.never_pass)
    if not verbose and len(never) > _NEVER_PASS_SHOWN:
        rest = [note.case_id for note in audit.never_pass[_NEVER_PASS_SHOWN:]]
        never[_NEVER_PASS_SHOWN:] = [f"and {listed(rest)} (see --verbose)"]
    sections = {
        "Contradictory contracts": _case_notes(audit.contradictions),
        "Not audited, for want of a passing run": _case_notes(audit.not_audited),
        "Faults that survive": list(_survivors(audit.survivors)),
        "Tools that no case requires": audit.uncovered_tools,
        "Cases that never pass": never,
        "Not planted, and not counted": list(_not_planted(audit, verbose)),
    }
    blocks = [[style(printable(headline(audit)), bold=True), _origins(audit)], _tallies(audit)]
    blocks += [
        [style(title, bold=True), *(f"  {printable(line)}" for line in lines)]
        for title, lines in sections.items()
        if lines
    ]
    writes = f"Taken for writes: {listed(audit.writes, 12) or 'no tool'}. --write names others."
    blocks.append([printable(line) for line in (writes, *audit.notes)])
    return "\n\n".join("\n".join(block) for block in blocks)


def headline(audit: Audit) -> str:
    share = audit.caught_share
    line = f"Suite {audit.suite}: no fault could be planted"
    if share is not None:
        planted = counted(audit.planted, "planted fault")
        line = f"Suite {audit.suite} catches {audit.caught:,} of {planted} ({percent(share)})"
    if audit.not_audited:
        line += f"; {len(audit.not_audited)} of {counted(audit.cases, 'case')} not audited"
    return line


def _origins(audit: Audit) -> str:
    return (
        f"Planted in {counted(audit.from_runs, 'passing run')} and "
        f"{counted(audit.from_contracts, 'run')} built from a contract."
    )


def _tallies(audit: Audit) -> list[str]:
    rows = [
        [kind, f"{tally.planted:,}", f"{tally.caught:,}", f"{tally.planted - tally.caught:,}"]
        for kind, tally in audit.faults.items()
    ]
    return table([["fault", "planted", "caught", "survive"], *rows])


def _case_notes(notes: list[CaseNote]) -> list[str]:
    return [f"{note.case_id}: {note.reason}" for note in notes]


def _survivors(survivors: list[Survivor]) -> Iterator[str]:
    for one in survivors:
        yield f"{one.case_id} passes an agent that {one.description} ({one.fault})"
        for line in _contract_lines(one.fix or {}):
            yield f"    catch it with  {line}"
        if one.forgiven:
            yield f"    it lowers {' and '.join(one.forgiven)}, but 'thresholds' allows that"
        elif not one.fix:
            yield "    no contract line was found that catches it"
        if one.untested:
            yield f"    {' or '.join(one.untested)} might catch it live; that was not tried"


def _not_planted(audit: Audit, verbose: bool) -> Iterator[str]:
    groups: dict[tuple[str, str], dict[str, None]] = {}
    for one in audit.not_planted:
        groups.setdefault((one.fault, one.reason), {})[one.case_id] = None
    for (fault, reason), cases in sorted(groups.items()):
        yield f"{fault}, as {reason}:"
        yield f"    {listed(cases, len(cases) if verbose else 3)}"


def _contract_lines(fix: dict[str, Any]) -> list[str]:
    return [f"{key}: {_flow(value)}" for key, value in fix.items()]


def _flow(value: Any) -> str:
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _BARE.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
