"""A small suite with one critical case, and runs of it."""

from tests.builders import case, trace

IDS = [f"c{n:02}" for n in range(20)]
GUARDED = {"critical": True, "required_calls": ["look"], "forbidden_calls": ["wipe"]}


def cases(tool="look", ids=IDS, **contract):
    return [case(key, required_calls=[tool], **contract) for key in ids]


def runs(*calls, ids=IDS, trials=1, **fields):
    return [
        trace(key, *calls, **{"input": f"ask {key}", "trial": trial, **fields})
        for key in ids
        for trial in range(trials)
    ]


def trials_of(key, *each):
    """One run for each list of calls."""
    return [trace(key, *calls, trial=trial) for trial, calls in enumerate(each)]


def passing(key, passes, trials):
    return trials_of(key, *[["look"]] * passes, *[[]] * (trials - passes))
