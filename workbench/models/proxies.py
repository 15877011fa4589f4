"""Which proxy the environment sets for an address."""

from __future__ import annotations

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(address: str) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(urlsplit(address).scheme) or proxies.get("all")
    if not proxy or _is_exempt(address):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def spell_out_exemption(address: str) -> None:
    """Add an exempt host to `no_proxy` by name, for clients that match no range and no port."""
    host, exempt = urlsplit(address).hostname or "", getproxies().get("no")
    if exempt and not proxy_bypass(host) and _is_exempt(address):
        os.environ["no_proxy"] = f"{exempt},{host}"


def _is_exempt(address: str) -> bool:
    url = urlsplit(address)
    host = url.hostname or ""
    for exempt in map(str.strip, getproxies().get("no", "").split(",")):
        with suppress(ValueError):  # the standard library does not match ranges of addresses
            if exempt == "*" or ip_address(host) in ip_network(exempt, strict=False):
                return True
    return bool(proxy_bypass(url.netloc) or proxy_bypass(host))
