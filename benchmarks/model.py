"""A scripted model, served in the Chat Completions format on loopback, with a stopwatch."""

from __future__ import annotations

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

UNNAMED = ""
"""The agent of a request that names none, as a peer's."""

_USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, object]


@dataclass(frozen=True)
class Request:
    """What an agent sent, with its tools and messages in the Chat Completions format."""

    agent: str
    tools: Sequence[Mapping[str, Any]]
    messages: Sequence[Mapping[str, Any]]

    @cached_property
    def text(self) -> str:
        """The text of all the messages."""
        return "\n".join(message.get("content") or "" for message in self.messages)

    @cached_property
    def calls(self) -> list[Call]:
        """The calls made so far in the conversation, including any that it inherited."""
        made = (one["function"] for m in self.messages for one in m.get("tool_calls") or ())
        return [Call(function["name"], json.loads(function["arguments"])) for function in made]

    def offers(self, tool: str) -> bool:
        return any(offered["function"]["name"] == tool for offered in self.tools)


@dataclass(frozen=True)
class Reply:
    """The tool calls of one reply. It is held back until `wait` returns."""

    calls: Sequence[Call]
    wait: Callable[[], object] = field(default=lambda: None)

    def taking(self, seconds: float) -> Reply:
        return replace(self, wait=lambda: time.sleep(seconds))


Script = Mapping[str, Sequence[Reply]]
"""Each agent's own replies, in order."""
Responder = Callable[[Request], Reply | None]
"""A script that chooses each reply from the request. It returns None if it has no reply."""


def call(tool: str, **arguments: object) -> Reply:
    return Reply([Call(tool, arguments)])


def finish() -> Reply:
    return call("finish", summary="Done.")


def task(id: str, *writes: str, after: Sequence[str] = ()) -> dict[str, object]:
    return {"id": id, "title": id, "instructions": f"Do {id}.", "writes": writes, "after": after}


@dataclass(frozen=True)
class Exchange:
    """When a request had been read whole, and when its reply was sent, by the log's clock."""

    asked: float
    answered: float


class Model(ThreadingHTTPServer):
    request_queue_size = 256  # the default of 5 makes a crowd of agents wait a second to connect

    def __init__(self, script: Script | Responder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = script
        self.exchanges: defaultdict[str, list[Exchange]] = defaultdict(list)
        self.results: defaultdict[str, list[str]] = defaultdict(list)
        """The last message of each request but the first: what the call before it gave."""

    def reply_to(self, request: Request) -> Reply | None:
        if callable(self.script):
            return self.script(request)
        replies, position = self.script.get(request.agent, ()), len(self.exchanges[request.agent])
        return replies[position] if position < len(replies) else None

    def own_time(self, *agents: str) -> float:
        return sum(one.answered - one.asked for agent in agents for one in self.exchanges[agent])

    def gaps(self, agent: str) -> list[float]:
        return [after.asked - before.answered for before, after in pairwise(self.exchanges[agent])]

    @property
    def is_played_out(self) -> bool:
        listed = {} if callable(self.script) else self.script
        return all(len(self.exchanges[agent]) == len(said) for agent, said in listed.items())


@contextmanager
def serving(script: Script | Responder) -> Iterator[Model]:
    with Model(script) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or a delayed acknowledgement adds 40 ms to every step

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client that exits may drop the line
            super().handle()

    def do_POST(self) -> None:
        body, asked = self.rfile.read(int(self.headers["Content-Length"])), time.time()
        agent, request = unquote(self.headers.get("X-Workbench-Agent", UNNAMED)), json.loads(body)
        exchanges, messages = self.server.exchanges[agent], request["messages"]
        if not (reply := self.server.reply_to(Request(agent, request.get("tools", ()), messages))):
            self.send_error(400, "The script has no such reply")
            return
        if exchanges:
            self.server.results[agent].append(str(messages[-1]["content"]))
        # Inherited replies count too, so that no two calls in a conversation have the same id.
        position = sum(message["role"] == "assistant" for message in messages)
        is_streamed = bool(request.get("stream"))
        content = _encoded(reply, position, request["model"], is_streamed).encode()
        reply.wait()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        exchanges.append(Exchange(asked, time.time()))
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _encoded(reply: Reply, position: int, model: str, is_streamed: bool) -> str:
    functions = ({"name": tool, "arguments": json.dumps(given)} for tool, given in reply.calls)
    made = [
        {"index": index, "id": f"call_{position}_{index}", "type": "function", "function": function}
        for index, function in enumerate(functions)
    ]
    message = {"role": "assistant", "content": "On to the next step.", "tool_calls": made}
    choice = {"index": 0, "delta" if is_streamed else "message": message}
    text = json.dumps(
        {
            "id": f"reply-{position}",
            "object": "chat.completion.chunk" if is_streamed else "chat.completion",
            "created": 0,
            "model": model,
            "choices": [choice | {"finish_reason": "tool_calls"}],
            "usage": _USAGE,
        }
    )
    return f"data: {text}\n\ndata: [DONE]\n\n" if is_streamed else text
