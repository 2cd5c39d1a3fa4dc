"""Splitting a suite's cases over several captures."""

import re
from dataclasses import dataclass

from evaluation.contracts import Case
from evaluation.errors import EvalError

_IN_FILE_NAME = re.compile(r"\.shard-\d+-of-\d+")


@dataclass(frozen=True)
class Shard:
    """The `number`th of `count` parts, counting from 1."""

    number: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count:
            raise EvalError(f"There is no shard {self.number}/{self.count}. Count from 1 up to N.")

    def take(self, cases: list[Case]) -> list[Case]:
        """Dealt in order of id, so that the shards are even and agree however cases are listed."""
        if self.count > len(cases):
            raise EvalError(f"{len(cases)} cases cannot fill {self.count} shards. Use fewer.")
        ids = set(sorted(case.id for case in cases)[self.number - 1 :: self.count])
        return [case for case in cases if case.id in ids]

    def file_name(self, whole: str) -> str:
        stem, dot, suffix = whole.rpartition(".") if "." in whole else (whole, "", "")
        return f"{stem}.shard-{self.number}-of-{self.count}{dot}{suffix}"


WHOLE = Shard(1, 1)


def read_shard(text: str) -> Shard:
    parts = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not parts:
        raise EvalError(f"--shard '{text}' is not a part of a whole. Write it as in --shard 2/4.")
    return Shard(int(parts[1]), int(parts[2]))


def unsharded(file_name: str) -> str:
    """The name of the trace file that this one is a shard of; its own if it is none."""
    return _IN_FILE_NAME.sub("", file_name)
