"""A JSON API behind HTTP, whose failures come out as masked `InfraError`s."""

import json
from typing import Any

from evaluation.clients.access import Access
from evaluation.clients.connection import Client
from evaluation.errors import InfraError


class JsonApi(Client):
    def __init__(self, name: str, access: Access) -> None:
        super().__init__(access, name)

    def ask(self, route: str, body: Any = None, seconds: float = 30) -> dict[str, Any]:
        """GET, or POST if there is a body. Routes start at the server's root, not at `/v1`."""
        path = self.url.path.rstrip("/").removesuffix("/v1") + route
        reply = self.fetch(path, None if body is None else json.dumps(body).encode(), seconds)
        if reply.status >= 300:
            raise reply.failure()
        try:
            found = json.loads(reply.text())
        except ValueError:
            found = None
        if not isinstance(found, dict):
            raise InfraError(f"{self.who} did not answer {route} with a JSON object")
        return found
