"""Finds Phoenix, and posts to it."""

import os
from contextlib import closing, suppress

from evaluation.clients.access import access_to
from evaluation.clients.connection import Client, Response
from evaluation.errors import EvalError, InfraError
from evaluation.settings.http import HttpOptions

DEFAULT_ADDRESS = "http://127.0.0.1:6006"
DEFAULT_PROJECT = "customer-support-agent"

_VARIABLE = "PHOENIX_COLLECTOR_ENDPOINT"
_GLANCE_S, _PROBE_S, _POST_S = 0.3, 2.0, 10.0


def project_name() -> str:
    return os.environ.get("PHOENIX_PROJECT_NAME") or DEFAULT_PROJECT


class Phoenix(Client):
    def __init__(self, address: str, key_variable: str | None = None) -> None:
        super().__init__(access_to(address, HttpOptions(), key_variable, _VARIABLE), "Phoenix")
        self.address = self.access.url

    def post(self, route: str, body: bytes, kind: str, *, allow: int = 200) -> Response:
        """Raises `InfraError` unless the status is a success, or `allow`."""
        reply = self.fetch(self.url.path + route, body, _POST_S, {"Content-Type": kind})
        if reply.status >= 300 and reply.status != allow:
            raise reply.failure()
        return reply

    def probe(self) -> Response:
        with closing(self):  # It may be long until the first post.
            return self.fetch(f"{self.url.path}/healthz", None, _PROBE_S)


def find_phoenix() -> Phoenix | None:
    """The configured one, which must answer, else one that happens to run on the default port."""
    address = os.environ.get(_VARIABLE, "").strip()
    if not address:
        return _on_default_port()
    address = address.rstrip("/").removesuffix("/v1/traces")
    phoenix = Phoenix(address if "://" in address else f"http://{address}", "PHOENIX_API_KEY")
    try:
        phoenix.probe()
    except InfraError as error:
        fix = f"Start it, or set {_VARIABLE} to its HTTP address, as in {DEFAULT_ADDRESS}."
        raise EvalError(f"{error}. {fix}") from None
    return phoenix


def _on_default_port() -> Phoenix | None:
    """TensorBoard has the same default port, and must not be sent customers' text."""
    phoenix = Phoenix(DEFAULT_ADDRESS)
    phoenix.connect_s = _GLANCE_S
    with suppress(InfraError):
        if "x-phoenix-server-version" in phoenix.probe().headers:
            return phoenix
    return None
