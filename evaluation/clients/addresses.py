"""The way to a server: its address, its proxy and its certificates."""

import re
import ssl
from typing import NoReturn
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

from evaluation.errors import EvalError
from evaluation.settings.http import HttpOptions

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def checked_url(url: str, role: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        host, _ = (parts.hostname or "").encode("idna"), parts.port  # A bad port raises.
        if parts.scheme in ("http", "https") and re.fullmatch(rb"[\w.:%-]+", host):
            return parts
    except ValueError:
        pass
    # Not shown: where an address cannot be read, its password cannot be found either.
    raise EvalError(
        f"{role} is not an address. Write it as http://host:port/path, and percent-encode any "
        "'/', '?' or '#' in a password."
    )


def proxy_for(url: SplitResult) -> str | None:
    """Left to itself, httpx sends loopback to a proxy, and fails on a SOCKS one it never needs."""
    proxies = getproxies()
    for_all = proxies.get("all", "")
    proxy = proxies.get(url.scheme) or (None if for_all.startswith("socks") else for_all)
    if not proxy or _LOOPBACK.fullmatch(url.hostname or "") or proxy_bypass(url.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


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
