"""Choosing a proxy for a URL from the environment's proxy variables."""

from __future__ import annotations

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_ENDPOINTS = ("_API_BASE", "_BASE_URL")


def proxy_for(address: str) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(urlsplit(address).scheme) or proxies.get("all")
    if not proxy or _is_exempt(address):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def expand_no_proxy(api_base: str | None) -> None:
    """Add an exempt host to `no_proxy` by name, for clients that cannot match ranges or ports.

    With no `api_base`, litellm takes the endpoint from a variable such as `OLLAMA_API_BASE`.
    """
    in_variables = [value for name, value in os.environ.items() if name.endswith(_ENDPOINTS)]
    for address in [api_base] if api_base else in_variables:
        with suppress(ValueError):  # another program's variable may not hold a valid URL
            host, exempt = urlsplit(address).hostname, getproxies().get("no")
            if host and exempt and not proxy_bypass(host) and _is_exempt(address):
                os.environ["no_proxy"] = f"{exempt},{host}"


def _is_exempt(address: str) -> bool:
    url = urlsplit(address)
    host = url.hostname or ""
    for exempt in map(str.strip, getproxies().get("no", "").split(",")):
        with suppress(ValueError):  # the standard library does not match ranges of addresses
            if exempt == "*" or ip_address(host) in ip_network(exempt, strict=False):
                return True
    return bool(proxy_bypass(url.netloc) or proxy_bypass(host))
