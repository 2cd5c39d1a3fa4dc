"""Finds Phoenix, and posts to it."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evaluation.clients.http import Secrets, public_url, status_error, transport_error, url_secrets
from evaluation.errors import EvalError, missing_extra

if TYPE_CHECKING:
    import httpx

DEFAULT_ADDRESS = "http://127.0.0.1:6006"
DEFAULT_PROJECT = "customer-support-agent"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_GLANCE_S, _PROBE_S, _POST_S = 0.3, 2.0, 10.0


def project_name() -> str:
    return os.environ.get("PHOENIX_PROJECT_NAME") or DEFAULT_PROJECT


@dataclass
class Phoenix:
    address: str = field(repr=False)
    key: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"Phoenix at {public_url(self.address)}"

    def client(self) -> "httpx.Client":
        try:
            import httpx
        except ImportError as error:
            raise missing_extra("Phoenix", "spans") from error
        try:
            return httpx.Client(
                base_url=self.address,
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                timeout=_POST_S,
                # A proxy set for the internet must not get what is meant for this machine.
                trust_env=httpx.URL(self.address).host not in _LOOPBACK,
            )
        except (httpx.InvalidURL, ValueError):
            raise EvalError(
                f"Cannot use {self}. Check PHOENIX_COLLECTOR_ENDPOINT and PHOENIX_API_KEY."
            ) from None

    def post(
        self, client: "httpx.Client", path: str, body: bytes, kind: str, *, allow: int = 200
    ) -> "httpx.Response":
        """Raises `InfraError` unless the status is a success, or `allow`."""
        import httpx

        try:
            reply = client.post(path, content=body, headers={"Content-Type": kind})
        except httpx.HTTPError as error:
            raise transport_error(str(self), error, self.secrets) from None
        if not reply.is_success and reply.status_code != allow:
            raise status_error(
                str(self), reply.status_code, reply.headers, reply.text, self.secrets
            )
        return reply

    @property
    def secrets(self) -> Secrets:
        return Secrets([self.key, *url_secrets(self.address)])


def find_phoenix() -> Phoenix | None:
    """The configured one, which must answer, else one that happens to run on the default port."""
    configured = os.environ.get("PHOENIX_COLLECTOR_ENDPOINT", "").strip()
    if not configured:
        return Phoenix(DEFAULT_ADDRESS) if _is_phoenix(DEFAULT_ADDRESS) else None
    address = configured.rstrip("/").removesuffix("/v1/traces")
    key = os.environ.get("PHOENIX_API_KEY", "").strip()
    phoenix = Phoenix(address if "://" in address else f"http://{address}", key)
    with phoenix.client() as client:
        import httpx

        try:
            client.get("/healthz", timeout=_PROBE_S)
        except (httpx.HTTPError, ValueError) as error:
            raise EvalError(
                f"{transport_error(str(phoenix), error, phoenix.secrets)}. Start it, or set "
                f"PHOENIX_COLLECTOR_ENDPOINT to its HTTP address, as in {DEFAULT_ADDRESS}."
            ) from None
    return phoenix


def _is_phoenix(address: str) -> bool:
    """TensorBoard has the same default port, and must not be sent customers' text."""
    from http.client import HTTPConnection, HTTPException

    connection = HTTPConnection(address.removeprefix("http://"), timeout=_GLANCE_S)
    try:
        connection.connect()
        connection.sock.settimeout(_PROBE_S)
        connection.request("GET", "/healthz")
        return connection.getresponse().getheader("x-phoenix-server-version") is not None
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
