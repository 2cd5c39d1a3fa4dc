"""The random order in which answers come up to be labelled."""

from collections.abc import Collection, Iterable

from evaluation.judging.records import RunKey, sha256


def drawing_order(runs: Iterable[RunKey], seed: int) -> list[RunKey]:
    """By a hash, so that it is the same in every release and for any order of the file."""
    return sorted(runs, key=lambda key: sha256(f"{seed}\n{key[1]}\n{key[0]}"))


def is_drawn(labelled: Collection[RunKey], runs: Iterable[RunKey], seed: int) -> bool:
    """Whether these are the first of the order, with none passed over."""
    return set(drawing_order(runs, seed)[: len(labelled)]) == set(labelled)
