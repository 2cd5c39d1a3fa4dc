"""The audit's short cuts on a case with many calls change no result."""

from hypothesis import given
from hypothesis import strategies as st

from evaluation.audit.auditor import audit_suite
from evaluation.scoring.evidence import Evidence
from evaluation.scoring.pairing import RememberingPairing
from tests.builders import as_trace, call, case, suite_of, trace

ARGS = st.dictionaries(st.sampled_from("ab"), st.sampled_from([0, 1, True, "1"]))
ENTRIES = st.fixed_dictionaries(
    {"name": st.sampled_from("xy"), "args": ARGS, "succeeds": st.sampled_from([None, True])}
)
CALLS = st.fixed_dictionaries(
    {"name": st.sampled_from("xy"), "args": ARGS | st.just("{"), "error": st.booleans()}
)


@given(st.lists(ENTRIES, max_size=5), st.lists(st.lists(CALLS, max_size=5), max_size=4))
def test_remembered_credits_pair_as_fresh_ones_do(required, runs):
    [contract] = suite_of(case(required_calls=required)).cases
    remembering = RememberingPairing(contract)
    for calls in runs:
        run = as_trace(trace("c", *calls))
        assert Evidence(contract, run, pairing=remembering).pairs == Evidence(contract, run).pairs


def test_each_of_200_required_calls_is_audited():
    audit = audit_suite(suite_of(case(required_calls=[call("set", n=n) for n in range(200)])))
    for kind in ("drop_call", "repeat_write", "change_argument"):
        assert (audit.faults[kind].planted, audit.faults[kind].caught) == (200, 200)
