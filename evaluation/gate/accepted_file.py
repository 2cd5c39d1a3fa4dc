"""The record of accepted falls: a small YAML file beside the baseline, for people to review."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from evaluation.errors import EvalError
from evaluation.files.packed import PACKED_SUFFIXES
from evaluation.files.shape import shape_faults
from evaluation.files.text import StrPath, read_text, write_whole
from evaluation.gate.acceptance import Acceptance, Acceptances

_HEADING = """\
# Written by `evallab accept`. Each fall is waived only against the baseline that it names.
# To take one back, delete its lines.
"""


def accepted_beside(baseline: StrPath) -> Path:
    path = Path(baseline)
    path = path.with_suffix("") if path.suffix in PACKED_SUFFIXES else path
    return path.parent / f"{path.stem}.accepted.yaml"


def read_accepted(path: StrPath) -> list[Acceptance]:
    if not Path(path).is_file():
        return []
    from evaluation.files.yaml_document import parse_yaml

    try:
        document = parse_yaml(read_text(path), path)
        if document.value is None:
            return []
        document.refuse(shape_faults(document.value, Acceptances))
    except EvalError as error:
        raise EvalError(f"{error}\nOr delete the file, and run evallab accept again.") from error
    return msgspec.convert(document.value, Acceptances).accepted or []


def write_accepted(path: StrPath, accepted: Sequence[Acceptance]) -> None:
    from evaluation.files.yaml_document import dump_yaml

    text = _HEADING + dump_yaml(msgspec.to_builtins(Acceptances(1, list(accepted))))
    write_whole(path, [text.encode(errors="backslashreplace")])
