"""A JSON API behind HTTP, whose failures come out as masked `InfraError`s."""

from typing import Any

import httpx

from evaluation.clients.access import Access
from evaluation.clients.http import Secrets, status_error, transport_error
from evaluation.errors import InfraError


class JsonApi:
    def __init__(self, name: str, access: Access) -> None:
        self.access = access
        self.who = f"{name} at {access.shown}"
        self.secrets = Secrets(access.keys)
        self.http = httpx.Client(headers=access.with_bearer(), verify=access.verify)

    def ask(self, route: str, body: Any = None, seconds: float = 30) -> dict[str, Any]:
        """GET, or POST if there is a body. Routes start at the server's root, not at `/v1`."""
        root, mark, query = self.access.url.partition("?")
        url = f"{root.rstrip('/').removesuffix('/v1')}{route}{mark}{query}"
        try:
            method = "GET" if body is None else "POST"
            reply = self.http.request(method, url, json=body, timeout=seconds)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise transport_error(self.who, error, self.secrets) from None
        if not reply.is_success:
            raise status_error(self.who, reply.status_code, reply.headers, reply.text, self.secrets)
        try:
            found = reply.json()
        except ValueError:
            found = None
        if not isinstance(found, dict):
            raise InfraError(f"{self.who} did not answer {route} with a JSON object")
        return found

    def close(self) -> None:
        self.http.close()
