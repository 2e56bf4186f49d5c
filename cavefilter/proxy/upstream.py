"""The server that requests are forwarded to, reached as the client itself would reach it."""

import ipaddress
import ssl
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import SplitResult, urlsplit

from cavefilter.model.exchange import Network
from cavefilter.proxy.apis import Api

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Upstream:
    # Only this part is ever printed: some gateways keep a token in the path.
    origin: str
    path: str
    # The HTTP proxy on the way to it.
    via: str | None
    tls: ssl.SSLContext
    # Where the requests of a subscriber's login go instead.
    login: "Upstream | None" = None


def choose(
    api: Api,
    network: Network,
    given: str | None,
    own_port: int,
    source: str = "--upstream",
    login: str | None = None,
) -> Upstream:
    """Return the upstream at the `given` URL, or else the API's default. Raises ValueError.

    `source` says in error messages where the URL came from. `login` replaces the API's default URL
    for subscribers.
    """
    tls = _tls(network)

    def reached(url: str) -> Upstream:
        parts = _parse(url, source, own_port)
        origin = f"{parts.scheme}://{parts.netloc}"
        return Upstream(origin, parts.path.rstrip("/"), _http_proxy(parts, network), tls)

    if given is not None:
        return reached(given)
    return replace(reached(api.upstream), login=api.login and reached(login or api.login[1]))


def _parse(url: str, source: str, own_port: int) -> SplitResult:
    """Check the URL. Raises ValueError, whose message names `source` but not the URL."""
    try:
        parts = urlsplit(url.strip())
        port = _port(parts)
    except ValueError:
        raise ValueError(f"{source} has a malformed host or port") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in url.strip():
        raise ValueError(f"{source} must be an http:// or https:// URL")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(f"{source} must not hold a user name, a query or a fragment")
    if parts.hostname in LOOPBACK_NAMES and port == own_port:
        raise ValueError(f"{source} is this proxy's own address; give the API's with --upstream")
    return parts


def _port(url: SplitResult) -> int:
    return url.port or (80 if url.scheme == "http" else 443)


def _http_proxy(url: SplitResult, network: Network) -> str | None:
    host = url.hostname or ""
    if any(_exempts(entry, url) for entry in (*LOOPBACK_NAMES, "127.0.0.0/8", *network.no_proxy)):
        return None
    via = network.proxies.get(url.scheme)
    if not network.proxies and not urllib.request.proxy_bypass(host):
        via = urllib.request.getproxies().get(url.scheme)  # the system's, on macOS and Windows
    if via and "://" not in via:
        return f"http://{via}"
    if via and not via.lower().startswith(("http://", "https://")):
        raise ValueError("only an http:// or https:// proxy can be followed; set HTTPS_PROXY")
    return via


def _exempts(entry: str, url: SplitResult) -> bool:
    """Whether an entry of NO_PROXY, such as `.corp`, `api:8443` or `10.0.0.0/8`, covers `url`."""
    host, name = url.hostname or "", entry.lower().lstrip("*.")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    return entry == "*" or any(
        f".{each}".endswith(f".{name}") for each in (host, f"{host}:{_port(url)}")
    )


def _tls(network: Network) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # The clients accept companies' authorities that Python's strict mode would refuse.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for path in network.authorities:
        with suppress(OSError):  # without it we only trust less
            context.load_verify_locations(path)
    if network.certificate:
        try:
            context.load_cert_chain(network.certificate, network.key, lambda: network.passphrase)
        except OSError as error:
            is_malformed = isinstance(error, ssl.SSLError)
            cause = "it, its key or its passphrase is wrong" if is_malformed else error.strerror
            raise ValueError(f"the client certificate {network.certificate}: {cause}") from None
    return context
