"""The one thing that tests script: a model, served in the Chat Completions format on loopback."""

import base64
import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.waiting import PATIENCE, until


@dataclass(frozen=True)
class Turn:
    """One reply. `a + b` makes the calls of both in one reply."""

    calls: tuple = ()
    text: str = ""
    awaits: tuple = ()
    finish_reason: str = "stop"

    def __add__(self, other):
        return replace(self, calls=self.calls + other.calls)

    def after(self, *conditions):
        """Hold the reply until each condition holds: a function, or a name given to `release`."""
        return replace(self, awaits=conditions)


def call(tool, **arguments):
    return Turn(((tool, json.dumps(arguments)),))


def prose(text):
    return Turn(text=text)


def finish(summary="Done.", passed=True, **more):
    return call("finish", summary=summary, passed=passed, **more)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def write(path, content):
    return call("write_file", path=path, content=content)


def run(command, **more):
    return call("run", command=command, **more)


def task(id, *writes, **more):
    return {"id": id, "title": f"Do {id}", "instructions": f"Do {id}.", "writes": writes} | more


def plan(*tasks):
    return call("submit_plan", tasks=tasks)


class Model:
    """`script` maps an agent's name to its turns. Past their end, an agent calls `finish`.

    The turn is chosen by how many of its own replies the request holds, so a fork gets the same
    ones. In place of a list there may be a function from the request to a turn.
    """

    def __init__(self):
        self.script = {}
        self.requests = defaultdict(list)
        self.failures = []
        """Each is a status and headers, and answers one request before the script does."""
        self.cost = None
        self.keys = set()
        """The `Authorization` headers that it has been sent."""
        self.window = None
        """If set, tokens are counted, and a request of more is refused with `too_long`."""
        self.has_vision = True
        self.too_long = "This model's maximum context length is {window} tokens."
        self._released = set()
        self._is_closed = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._is_closed = True
        self._server.shutdown()
        self._server.server_close()

    def release(self, name):
        self._released.add(name)

    def asked(self, agent, times=1):
        """A condition: `agent` has sent that many requests."""
        return lambda: len(self.requests[agent]) >= times

    def saw(self, agent, request=-1):
        """All the text in one of an agent's requests."""
        return "\n".join(part.get("text", "") for part in self._parts(agent, request))

    def images(self, agent, request=-1):
        """The content of each image in one of an agent's requests."""
        sent = (part["image_url"] for part in self._parts(agent, request) if "image_url" in part)
        return [base64.b64decode(image["url"].partition(",")[2]) for image in sent]

    def _parts(self, agent, request):
        for message in self.requests[agent][request]["messages"]:
            content = message.get("content") or ""
            yield from content if isinstance(content, list) else [{"text": content}]

    def results(self, agent):
        """The results of an agent's own calls in its latest request."""
        messages = own_messages(agent, self.requests[agent][-1])
        return [message["content"] for message in messages if message["role"] == "tool"]

    def reply(self, agent, request):
        position, serial = (
            sum(message["role"] == "assistant" for message in messages)
            for messages in (own_messages(agent, request), request["messages"])
        )
        turns = self.script.get(agent, [])
        if callable(turns):
            serial, turn = len(self.requests[agent]), turns(request)
        else:
            turn = turns[position] if position < len(turns) else finish()
        until(lambda: self._is_closed or all(map(self._holds, turn.awaits)), seconds=2 * PATIENCE)
        calls = [
            {"index": n, "id": f"call_{serial}_{n}", "function": {"name": t, "arguments": a}}
            for n, (t, a) in enumerate(turn.calls)
        ]
        delta = {"role": "assistant", "content": turn.text, "tool_calls": calls or None}
        usage = {
            "prompt_tokens": tokens_in(request) if self.window else 100,
            "completion_tokens": 10,
            "cost": self.cost,
        }
        return [
            {"choices": [{"index": 0, "delta": delta}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": turn.finish_reason}]},
            {"choices": [], "usage": usage},
        ]

    def _holds(self, condition):
        return condition() if callable(condition) else condition in self._released


def own_messages(agent, request):
    """The messages of a request, without those that a task's agent has from the planner."""
    messages = request["messages"]
    accepted = [
        index
        for index, message in enumerate(messages)
        if message["role"] == "tool" and "The plan is valid" in str(message["content"])
    ]
    return messages[accepted[-1] + 1 :] if ":" in agent and accepted else messages


def tokens_in(request):
    return len(json.dumps(request)) * 2 // 7


def fault_in(messages):
    """Why a provider would refuse this history, if it would."""
    open_calls = []
    for message in messages:
        if not (message.get("content") or message.get("tool_calls")):
            return "a message is empty"
        if message["role"] == "tool":
            if open_calls[:1] != [message["tool_call_id"]]:
                return "a result answers no call"
            del open_calls[0]
        elif open_calls:
            break
        open_calls += [made["id"] for made in message.get("tool_calls") or ()]
    if open_calls:
        return "a call has no result"
    return "the last word is the model's own" if messages[-1]["role"] == "assistant" else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, agent = self.server.model, unquote(self.headers["X-Workbench-Agent"])
        with suppress(ConnectionError, json.JSONDecodeError):  # the engine was stopped meanwhile
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.requests[agent].append(request)
            model.keys.add(self.headers["Authorization"])
            if model.failures:
                self._send(*model.failures.pop(0), '{"error": {"message": "Scripted trouble."}}')
            elif model.window and tokens_in(request) > model.window:
                message = model.too_long.format(window=model.window)
                self._send(400, {}, json.dumps({"error": {"message": message}}))
            elif not model.has_vision and '"image_url"' in json.dumps(request):
                self._send(400, {}, '{"error": {"message": "It is not a multimodal model."}}')
            elif fault := fault_in(request["messages"]):
                self._send(400, {}, json.dumps({"error": {"message": fault}}))
            else:
                chunks = [*map(json.dumps, model.reply(agent, request)), "[DONE]"]
                body = "".join(f"data: {chunk}\n\n" for chunk in chunks)
                self._send(200, {"Content-Type": "text/event-stream"}, body)

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
