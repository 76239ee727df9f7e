"""The listening socket, and the addresses under which others reach it."""

import errno
import ipaddress
import socket

import psutil
from yarl import URL

from sdk.runtime.errors import InputError, first_line

_BRIDGES = ("docker", "br-", "veth", "virbr", "vmnet", "vethernet", "tun", "utun")
_BACKLOG = 512


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        both = address[0] == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use; give another --port, or 0 for any") from error
        raise InputError(f"cannot listen on {host!r}, port {port}: {first_line(error)}") from error


def reachable_at(bound_address: str) -> list[str]:
    """For "all addresses", those of the network's interfaces, the likeliest for a phone first."""
    if not ipaddress.ip_address(bound_address).is_unspecified:
        return [bound_address]
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (ipaddress.ip_address(each.address), name.lower().startswith(_BRIDGES))
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET
    ]
    found.sort(key=lambda each: (each[0].is_loopback, each[0].is_link_local, each[1]))
    return [str(address) for address, _ in found] or ["127.0.0.1"]


def page_url(host: str, port: int, tls: bool, token: str | None) -> str:
    query = {"token": token} if token else None
    try:
        url = URL.build(scheme="https" if tls else "http", host=host, port=port, path="/")
    except ValueError as error:
        raise InputError(f"expected a host name without a scheme or port, got {host!r}") from error
    return str(url.with_query(query))
