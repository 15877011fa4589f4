"""Which proxy the environment sets for an address."""

from __future__ import annotations

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(address: str) -> str | None:
    url, proxies = urlsplit(address), getproxies()
    proxy, host = proxies.get(url.scheme) or proxies.get("all"), url.hostname or ""
    if not proxy or proxy_bypass(url.netloc) or proxy_bypass(host):
        return None
    for exempt in proxies.get("no", "").split(","):
        with suppress(ValueError):  # the standard library does not match ranges of addresses
            if exempt.strip() == "*" or ip_address(host) in ip_network(
                exempt.strip(), strict=False
            ):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"
