"""An address with its keys and TLS settings, read from the environment at the last moment."""

import os
import re
import ssl
from dataclasses import dataclass, field

from evaluation.clients.addresses import checked_url, proxy_for, tls_context
from evaluation.clients.http import Secrets, basic_token, header_secrets, public_url, url_secrets
from evaluation.clients.log_masking import keep_out_of_logs
from evaluation.errors import EvalError
from evaluation.settings.agents import McpServer
from evaluation.settings.http import HttpOptions

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_KEY_NAME = re.compile(r"(key|token|secret|pass(word)?|pwd|auth|credentials?|\bpat|_pat)$", re.I)


@dataclass(frozen=True)
class Access:
    """`keys` lists all that must be masked. No field shows in a traceback."""

    url: str = field(repr=False)
    token: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    verify: ssl.SSLContext | bool
    proxy: str | None = field(repr=False)
    max_reply_mb: float
    keys: list[str] = field(repr=False)

    @property
    def shown(self) -> str:
        return Secrets(self.keys).mask(public_url(self.url))

    def with_bearer(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return bearer | self.headers


def access_to(
    url: str, options: HttpOptions, usual_token_env: str | None = None, role: str = "The URL"
) -> Access:
    """`usual_token_env` is read when the options name no variable, and may be unset."""
    keys: list[str] = []
    url = expand(url, keys).strip()
    parts = checked_url(url, role)
    # The login goes in a header, since libraries log URLs.
    login, has_login, host = parts.netloc.rpartition("@")
    parts = parts._replace(netloc=host)
    headers = {"Authorization": f"Basic {basic_token(login)}"} if has_login else {}
    headers |= {name.title(): _header(name, text, keys) for name, text in options.headers.items()}
    token, proxy = _token(options, usual_token_env), proxy_for(parts)
    keys += [token, *header_secrets(headers), *url_secrets(url), *url_secrets(proxy or "")]
    keep_out_of_logs(keys)
    own_tls = parts.scheme == "https" and (options.ca_bundle or options.client_cert)
    verify = tls_context(options) if own_tls else options.verify_tls
    return Access(parts.geturl(), token or None, headers, verify, proxy, options.max_reply_mb, keys)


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

    return _VARIABLE.sub(value_of, text)


def named_keys(values: dict[str, str]) -> list[str]:
    """The values that their names mark as keys, and the keys inside those that are URLs."""
    keys = [value for name, value in values.items() if _KEY_NAME.search(name)]
    return keys + [key for value in values.values() if "://" in value for key in url_secrets(value)]


def _token(options: HttpOptions, usual_token_env: str | None) -> str:
    if options.token_env:
        token = _from_environment(options.token_env, "token_env")
    else:
        token = os.environ.get(usual_token_env or "", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise EvalError("The API token must be one line of ASCII. Set it again.")
    return token.removeprefix("Bearer ")


def _header(name: str, text: str, keys: list[str]) -> str:
    """Its value with each `${NAME}` filled in. The keys among those are added to `keys`."""
    if not _HEADER_NAME.fullmatch(name):
        raise EvalError("A header's name is not valid. Use letters, digits and '-' in it.")
    values = {key: _from_environment(key, f"Header {name}") for key in _VARIABLE.findall(text)}
    keys += header_secrets(values)
    value = _VARIABLE.sub(lambda found: values[found[1]], text).strip()
    if not (value.isascii() and value.isprintable()):
        raise EvalError(f"The header {name} must be one line of ASCII. Check its value.")
    return value


def _from_environment(name: str, use: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    # People paste the key itself where its variable's name belongs.
    shown = name if re.fullmatch(r"[A-Z_][A-Z\d_]{0,39}|[a-z_]{1,24}", name) else "that it names"
    raise EvalError(f"{use}: the environment variable {shown} is not set. Set it to the key.")
