"""Keeps a run that was exported twice from counting as two trials.

Likeness alone makes no copy: a steady agent gives the same run again. It takes a whole file that
is the same, or a run with a mark of its own, such as an id or a time.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

from msgspec.structs import asdict

from evaluation.importers.records import Export, Record
from evaluation.values import identity
from evaluation.wording import counted, listed


def digest_of(value: Any) -> bytes:
    """Of what was parsed, so that a copy in another encoding or layout has the same."""
    return hashlib.sha256(identity(value)).digest()


def read_once(
    records: list[Record],
    read: Callable[[list[Record]], Export],
    is_marked: Callable[[Any], bool] | None,
) -> Export:
    """A marked record may be a copy of another file's; a run with an `identity`, of any run."""
    copies: list[str] = []
    if is_marked and len({record.file for record in records}) > 1:
        records, copies = _without_overlap(records, is_marked)
    export = read(records)
    versions: dict[Hashable, set[bytes]] = {}
    runs, export.runs, altered = export.runs, [], []
    for run in runs:
        if run.identity is not None:
            known = versions.setdefault(run.identity, set())
            # A log that was resumed dates all of its runs afresh.
            content = digest_of(asdict(run.trace) | {"captured_at": None})
            if content in known:
                copies.append(run.where)
                continue
            altered += [run.where] if known else []
            known.add(content)
        export.runs.append(run)
    if copies:
        export.notes.append(
            f"Left out {counted(len(copies), 'run')} already read: {listed(copies, 3)}."
        )
    if altered:
        export.notes.append(
            f"Kept {counted(len(altered), 'run')} with the id of an earlier one but other content: "
            f"{listed(altered, 3)}. Each is a further trial. If it is an edited copy, remove one."
        )
    return export


def _without_overlap(
    records: list[Record], is_marked: Callable[[Any], bool]
) -> tuple[list[Record], list[str]]:
    """A record is kept as often as the one file that has it most often."""
    in_file: Counter[tuple[str, bytes]] = Counter()
    times_kept: Counter[bytes] = Counter()
    kept, copies = [], []
    for record in records:
        if is_marked(record.value):
            content = digest_of(record.value)
            in_file[record.file, content] += 1
            if in_file[record.file, content] <= times_kept[content]:
                copies.append(record.where)
                continue
            times_kept[content] += 1
        kept.append(record)
    return kept, copies
