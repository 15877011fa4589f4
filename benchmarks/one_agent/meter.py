"""What a call would take and cost with a real provider. Both are modelled, from text alone."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from benchmarks.model import Reply, Request, Responder

CHARACTERS_PER_TOKEN = 4
"""A common estimate for English and code."""
FIRST_TOKEN_SECONDS = 2.0
"""The wait before a reply begins, whatever the size of the request."""
TOKENS_PER_SECOND = 60
"""How fast a reply is written. Calls that overlap do not slow each other."""

# Prices are multiples of a provider's list price for an input token.
UNCACHED_PRICE = 1.25
"""Input that is new to the provider, with a surcharge for storing it in the cache."""
CACHED_PRICE = 0.1
"""The tools and leading messages that a request shares with one that has been answered."""
OUTPUT_PRICE = 5.0


class Meter:
    """Bills each reply of a responder, and holds it back for as long as writing it would take."""

    def __init__(self, respond: Responder, sleep: Callable[[float], object] = time.sleep) -> None:
        self._respond, self._sleep = respond, sleep
        self._cache: set[str] = set()
        self._lock = threading.Lock()
        self.calls = 0
        self.bill = 0.0

    def __call__(self, request: Request) -> Reply | None:
        if not (reply := self._respond(request)):
            return None
        prefixes = list(accumulate(map(json.dumps, [request.tools, *request.messages])))
        written = _tokens(json.dumps(reply.calls))
        with self._lock:
            cached = max(map(_tokens, self._cache.intersection(prefixes)), default=0)
            uncached = _tokens(prefixes[-1]) - cached
            self.calls += 1
            self.bill += UNCACHED_PRICE * uncached + CACHED_PRICE * cached + OUTPUT_PRICE * written

        def write() -> None:
            self._sleep(FIRST_TOKEN_SECONDS + written / TOKENS_PER_SECOND)
            with self._lock:
                self._cache.update(prefixes)

        return replace(reply, wait=write)


def _tokens(text: str) -> float:
    return len(text) / CHARACTERS_PER_TOKEN
