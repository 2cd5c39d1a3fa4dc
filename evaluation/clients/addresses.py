"""What it takes to reach a server: its address, keys, proxy and certificates."""

import base64
import os
import re
import ssl
from contextlib import suppress
from typing import NoReturn
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from evaluation import __version__
from evaluation.clients.http import header_secrets
from evaluation.errors import EvalError
from evaluation.settings.http import HttpOptions

_PORTS = {"http": 80, "https": 443}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def from_environment(name: str, use: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        # People paste the key itself where its variable's name belongs.
        shown = (
            name if re.fullmatch(r"[A-Z_][A-Z\d_]{0,39}|[a-z_]{1,24}", name) else "that it names"
        )
        raise EvalError(f"{use}: the environment variable {shown} is not set. Set it to the key.")
    return value


def checked_url(url: str, role: str = "The URL") -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        host, _ = host_and_port(parts)
        if parts.scheme in _PORTS and re.fullmatch(rb"[\w.:%-]+", host.encode("idna")):
            return parts
    except (ValueError, KeyError):
        pass
    # Not shown: where an address cannot be read, its password cannot be found either.
    raise EvalError(
        f"{role} is not an address. Write it as http://host:port/path, and percent-encode any "
        "'/', '?' or '#' in a password."
    )


def host_and_port(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or _PORTS[url.scheme]


def request_headers(
    url: SplitResult, options: HttpOptions, token: str | None
) -> tuple[dict[str, str], list[str]]:
    """The headers of every request, and the keys in them."""
    headers = {"user-agent": f"agent-eval-lab/{__version__}"}
    headers |= {"authorization": f"Bearer {token.removeprefix('Bearer ')}"} if token else {}
    headers |= login_header(url, "authorization")
    keys: list[str] = []
    for name, text in options.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise EvalError("A header's name is not valid. Use letters, digits and '-' in it.")
        values = {key: from_environment(key, f"Header {name}") for key in _VARIABLE.findall(text)}
        keys += header_secrets(values)
        headers[name.lower()] = _VARIABLE.sub(lambda found: values[found[1]], text).strip()  # noqa: B023
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise EvalError(f"The header {name} must be one line of ASCII. Check its value.")
    return headers, [*keys, *header_secrets(headers)]


def login_header(url: SplitResult, header: str) -> dict[str, str]:
    if url.username is None:
        return {}
    login = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {header: f"Basic {base64.b64encode(login.encode(errors='replace')).decode()}"}


def proxy_for(url: SplitResult) -> SplitResult | None:
    host = url.hostname or ""
    proxy = None if _LOOPBACK.fullmatch(host) else getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc.rpartition("@")[2]):
        return None
    with suppress(EvalError):
        parts = checked_url(proxy if "://" in proxy else f"http://{proxy}", "The proxy")
        if parts.scheme == "http":
            return parts
    raise EvalError(
        f"{url.scheme.upper()}_PROXY must be http://host:port. Mend it, or set NO_PROXY."
    )


def tls_context(options: HttpOptions) -> ssl.SSLContext:
    def locked() -> NoReturn:  # OpenSSL would otherwise ask at the terminal.
        raise OSError("the key has a passphrase")

    file = options.ca_bundle
    try:
        context = ssl.create_default_context(cafile=file)
        if options.client_cert:
            file = " and ".join(filter(None, [options.client_cert, options.client_key]))
            context.load_cert_chain(options.client_cert, options.client_key, locked)
    except OSError as error:
        raise EvalError(f"{file}: cannot use it for TLS ({error}). Name a PEM file.") from error
    if not options.verify_tls:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
