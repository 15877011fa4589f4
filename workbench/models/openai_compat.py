"""A direct transport for OpenAI-compatible servers, which avoids litellm's slow import."""

from __future__ import annotations

import json
import ssl
from collections.abc import AsyncGenerator

import httpx

from workbench.errors import WorkbenchError
from workbench.models.catalog import listing
from workbench.models.effort import effort_for
from workbench.models.errors import MAX_ERROR_LENGTH, ProviderError
from workbench.models.model import Model
from workbench.models.proxies import proxy_for
from workbench.models.stream import MAX_REPLY, reply_too_long
from workbench.models.transport import ModelRequest

_MAX_LINE = 12 * MAX_REPLY
"""The maximum size of a line in bytes. JSON can use twelve bytes to escape one character."""


class OpenAICompatTransport:
    def __init__(self, model: Model) -> None:
        api_base, key = model.api_base or "", model.read_key()
        self._url = f"{api_base.rstrip('/')}/chat/completions"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout = httpx.Timeout(model.timeout, connect=15)
        self._proxy = proxy_for(api_base)
        self._clients: list[httpx.AsyncClient] = []
        try:
            # Loading the certificates is slow, and an `http:` URL does not need them.
            self._tls = (
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                if api_base.startswith("http:")
                else httpx.create_ssl_context()
            )
            self._idle = [self._new_client()]
        except (ValueError, ImportError, httpx.InvalidURL) as error:
            cause = f"The proxy that your environment sets for {api_base} cannot be used."
            raise WorkbenchError(
                cause, "Use an http:// proxy, or list the host in NO_PROXY."
            ) from error

    async def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        model = request.model
        is_openai = bool(listing(model.name))
        # Current OpenAI models reject `max_tokens`, and many other servers ignore the newer name.
        limit = "max_completion_tokens" if is_openai else "max_tokens"
        options = {
            "reasoning_effort": effort_for(model),
            limit: model.max_output_tokens,
            "prompt_cache_key": is_openai and request.cache_key,  # other servers may refuse it
        }
        body = {
            **{name: value for name, value in options.items() if value},
            **model.extra,
            "model": model.name.partition("/")[2],
            "messages": request.messages,
            **({"tools": request.tools} if request.tools else {}),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        # Each request has a client to itself, since httpx takes quadratic time to manage a pool.
        client = self._idle.pop() if self._idle else self._new_client()
        post = client.stream("POST", self._url, json=body, headers=request.headers)
        try:
            async with post as response:
                await self._check_response(response)
                async for line in _lines(response):
                    # Older llama.cpp servers send a failure as a field called `error`.
                    name, _, value = line.partition(b":")
                    if name in (b"data", b"error") and value.strip() not in (b"", b"[DONE]"):
                        chunk = json.loads(value)
                        yield chunk if name == b"data" else {"error": chunk}
        except httpx.ReadTimeout as error:
            raise ProviderError(
                f"{self._url} sent nothing for {model.timeout:g} s, which is the model's `timeout`."
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, RecursionError) as error:
            raise ProviderError(f"{self._url}: {str(error) or type(error).__name__}") from error
        finally:
            self._idle.append(client)

    async def context_window(self) -> int | None:
        return None

    async def close(self) -> None:
        for client in self._clients:
            await client.aclose()

    def _new_client(self) -> httpx.AsyncClient:
        # An explicit transport stops httpx from reading the proxy variables itself.
        transport = httpx.AsyncHTTPTransport(verify=self._tls, proxy=self._proxy)
        client = httpx.AsyncClient(
            transport=transport, headers=self._headers, timeout=self._timeout
        )
        self._clients.append(client)
        return client

    async def _check_response(self, response: httpx.Response) -> None:
        if not response.is_success:
            message = f"{self._url}: {await _error_body(response)}"
            raise ProviderError(message, response.status_code, response.headers)
        if response.headers.get("content-type", "").startswith("text/html"):
            message = f"{self._url} returned a web page. An API's base URL usually ends in /v1."
            raise ProviderError(message, is_final=True)


async def _error_body(response: httpx.Response) -> str:
    start = b""
    async for data in response.aiter_bytes():
        start += data
        if len(start) > MAX_ERROR_LENGTH:
            break
    return start.decode(errors="replace")


async def _lines(response: httpx.Response) -> AsyncGenerator[bytes]:
    """Yield lines. `aiter_lines` also splits at characters that JSON allows, such as U+2028."""
    line = bytearray()
    async for data in response.aiter_bytes():
        *endings, rest = data.split(b"\n")
        for ending in endings:
            yield bytes(line + ending)
            line.clear()
        line += rest
        if len(line) > _MAX_LINE:
            raise reply_too_long()
    yield bytes(line)
