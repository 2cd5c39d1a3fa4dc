import pytest

from evaluation.clients.retries import waited_out
from evaluation.errors import InfraError


@pytest.mark.parametrize(
    ("retry_after_s", "retry", "least", "most"),
    [(None, 0, 0.5, 0.625), (0, 2, 2, 2.5), (None, 99, 32, 40), (17, 3, 17, 17)],
)
def test_the_pause_doubles_unless_the_server_names_one(retry_after_s, retry, least, most):
    pauses = []
    assert waited_out(InfraError("busy", retry_after_s=retry_after_s), retry, pauses.append)
    assert least <= pauses[0] <= most


@pytest.mark.parametrize(
    "outage", [None, InfraError("no", retryable=False), InfraError("later", retry_after_s=121)]
)
def test_what_waiting_cannot_mend_is_not_waited_for(outage):
    pauses = []
    assert (waited_out(outage, 0, pauses.append), pauses) == (False, [])


def test_a_stop_during_the_pause_calls_the_retry_off():
    assert not waited_out(InfraError("busy"), 0, lambda _seconds: True)
