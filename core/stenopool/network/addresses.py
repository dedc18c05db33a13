"""This module decides which web addresses may be reached, and how they may be shown."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from stenopool.errors import Forbidden, StenopoolError, printable

MAX_URL_CHARACTERS = 8192

_NAT64 = ip_network("64:ff9b::/96")
# Internal networks, some of which Python calls global. The second is Azure's platform endpoint.
_INTERNAL = [ip_network(block) for block in ("192.0.0.0/24", "168.63.129.16/32", "fec0::/10")]


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def redacted(url: str) -> str:
    """Return the address without its user, password and query, where signatures and tokens are."""
    if not is_web_url(url):
        return url
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def host_of(url: str, param: str | None = None) -> str:
    """Return the URL's host. The error does not quote the URL, which may have a password anywhere."""
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = printable(url) == url and "\\" not in parts.netloc and len(url) <= MAX_URL_CHARACTERS
        if is_web_url(url) and plain and parts.hostname and parts.port != 0:
            return parts.hostname.encode("idna").decode()
    message = f"An address looks like https://host/path, in at most {MAX_URL_CHARACTERS:,} characters."
    raise StenopoolError("invalid_url", message, param)


def check_url(url: str, allow_hosts: Iterable[str], param: str) -> None:
    """Refuse a private IP address or localhost early. Host names are checked when a connection is made."""
    host = host_of(url, param)
    with suppress(ValueError):
        check_address(host, "127.0.0.1" if host == "localhost" else host, allow_hosts, param)


def check_address(host: str, number: str, allow_hosts: Iterable[str], param: str | None = None) -> None:
    """Raise Forbidden unless `host`, which was found at the IP address `number`, may be connected to."""
    address = _unwrapped(ip_address(number))
    if not _is_public(address) and not any(_names(entry, host, address) for entry in allow_hosts):
        message = f"{host} is not a public address. The operator can add it to STENOPOOL_ALLOW_HOSTS."
        raise Forbidden("address_not_allowed", message, param)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Return the IPv4 address that an IPv6 address leads to, if it is of such a kind."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    special = address.is_multicast or address.is_reserved or any(address in block for block in _INTERNAL)
    return address.is_global and not special


def _names(entry: str, host: str, address: IPv4Address | IPv6Address) -> bool:
    try:
        return address in ip_network(re.sub(r"[][]", "", entry), strict=False)
    except ValueError:
        return entry.lower().rstrip(".") == host.lower().rstrip(".")
