"""An address with its keys and TLS settings, read from the environment at the last moment."""

import os
import re
import ssl
from dataclasses import dataclass, field

from evaluation.clients.addresses import checked_url, from_environment, request_headers, tls_context
from evaluation.clients.http import Secrets, public_url, url_secrets
from evaluation.clients.log_masking import keep_out_of_logs
from evaluation.errors import EvalError
from evaluation.settings.agents import McpServer
from evaluation.settings.http import HttpOptions

_KEY_NAME = re.compile(r"(key|token|secret|pass(word)?|pwd|auth|credentials?|\bpat|_pat)$", re.I)


@dataclass(frozen=True)
class Access:
    """`keys` lists all that must be masked. No field shows in a traceback."""

    url: str = field(repr=False)
    token: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    verify: ssl.SSLContext | bool
    keys: list[str] = field(repr=False)

    @property
    def shown(self) -> str:
        return Secrets(self.keys).mask(public_url(self.url))

    def with_bearer(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return bearer | self.headers


def access_to(url: str, options: HttpOptions, usual_token_env: str | None = None) -> Access:
    """`usual_token_env` is read when the options name no variable, and may be unset."""
    keys: list[str] = []
    url = expand(url, keys).strip()
    parts = checked_url(url)
    if options.token_env:
        token = from_environment(options.token_env, "The API token")
    else:
        token = os.environ.get(usual_token_env or "", "").strip()
    token = token.removeprefix("Bearer ")
    if not (token.isascii() and token.isprintable()):
        raise EvalError("The API token must be one line of ASCII. Set it again.")
    headers, in_headers = request_headers(parts, options, None)
    if "user-agent" not in map(str.lower, options.headers):
        del headers["user-agent"]
    keys += [token, *url_secrets(url), *in_headers]
    keep_out_of_logs(keys)
    # The login is in the headers now, and libraries log URLs.
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    own_tls = options.ca_bundle or options.client_cert
    verify = tls_context(options) if own_tls else options.verify_tls
    return Access(url, token or None, {k.title(): v for k, v in headers.items()}, verify, keys)


def server_access(server: McpServer) -> Access:
    options = HttpOptions(
        headers=server.headers,
        token_env=server.token_env,
        verify_tls=server.verify_tls,
        ca_bundle=server.ca_bundle,
    )
    return access_to(server.url or "", options)


def expand(text: str, keys: list[str]) -> str:
    """Fill in each `${NAME}`, and add those values that look like keys to `keys`."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1])
        if not value:
            raise EvalError(f"The variable {found[1]} is not set. Export it, or put it in .env.")
        keys.extend(named_keys({found[1]: value}))
        if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}", value):
            keys.append(value)
        return value

    return re.sub(r"\$\{(\w+)\}", value_of, text)


def named_keys(values: dict[str, str]) -> list[str]:
    """The values that their names mark as keys, and the keys inside those that are URLs."""
    keys = [value for name, value in values.items() if _KEY_NAME.search(name)]
    return keys + [key for value in values.values() if "://" in value for key in url_secrets(value)]
