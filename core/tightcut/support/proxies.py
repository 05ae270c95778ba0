"""Decides which servers are contacted without the user's HTTP or SOCKS proxy."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import proxy_bypass


def should_bypass_proxy(url: str) -> bool:
    """Return whether `url` names this computer, or a host that the proxy settings exempt.

    The HTTP client uses the system's proxy on macOS and Windows, but ignores its exception list.
    """
    host = (urlsplit(url).hostname or "").removesuffix(".")
    return _is_this_computer(host) or bool(proxy_bypass(host))


def _is_this_computer(host: str) -> bool:
    """Return whether the lowercase `host` is a loopback address or name, without a DNS query."""
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # Expands a short form such as 127.1.
    with suppress(ValueError):
        address = ip_address(host)
        # A server prints 0.0.0.0 as its address, and a connection to that stays on this computer.
        return address.is_loopback or address.is_unspecified
    computer_name = socket.gethostname().lower().removesuffix(".local")
    is_computer_name = host.removesuffix(".local") == computer_name
    return is_computer_name or f".{host}".endswith((".localhost", ".localhost.localdomain"))
