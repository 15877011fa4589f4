"""The server, which tells the formats apart by their paths, and the mishaps that it can stage."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.support.model import finish
from tests.support.providers.anthropic import Anthropic
from tests.support.providers.bedrock import Bedrock
from tests.support.providers.chat import Chat
from tests.support.providers.format import KEY, Format, Refusal, data, require
from tests.support.providers.gemini import Gemini
from tests.support.providers.ollama import Ollama
from tests.support.providers.responses import Responses

FORMATS = CHAT, ANTHROPIC, GEMINI, OLLAMA, RESPONSES = (
    Chat(),
    Anthropic(),
    Gemini(),
    Ollama(),
    Responses(),
)
BEDROCK = Bedrock()


@dataclass(frozen=True)
class Refuse:
    """An error status. `said` is a message to put in the format's own body, or a whole body."""

    status: int
    said: str | dict = "Staged trouble."
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Break:
    """A reply that stops after its last call, just short of its end."""

    how: str
    """`ends` as if it were whole, `drops`, `errs`, `stalls`, or `idles` with keep-alives."""
    status: int = 500
    said: str = "Staged trouble."


@dataclass(frozen=True)
class Raw:
    """These bytes as the body of a 200, piece by piece."""

    pieces: object
    content_type: str = "text/event-stream"


def stream_of(*deltas, usage=None):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "any"}
    chunks = [head | {"choices": [{"index": 0} | choice]} for choice in choices]
    chunks += [head | {"choices": [], "usage": usage}] if usage else []
    return Raw([*(data(chunk).encode() for chunk in chunks), b"data: [DONE]\n\n"])


@dataclass(frozen=True)
class Seen:
    format: Format
    agent: str
    body: dict
    at: float
    path: str
    headers: object
    port: int
    """The client's port, which tells its connections apart."""

    @property
    def text(self):
        return json.dumps(self.body)


class Providers:
    """`script` is as in `Model`. Each of `mishaps` befalls one request; None lets one through."""

    def __init__(self):
        self.script = {}
        self.mishaps = []
        self.requests = []
        self.faults = []
        """Each rule that a request broke."""
        self.closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.providers = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def use_tls(self, context):
        """Serve over TLS from now on, and return the new address."""
        self._server.tls = context
        return self.url.replace("http", "https")

    def seen(self, agent):
        return [request for request in self.requests if request.agent == agent]

    def frames(self, request):
        position = request.format.position(request.body)
        turns = self.script.get(request.agent, [])
        own = position - self._inherited(request)
        turn = turns[own] if own < len(turns) else finish()
        return request.format.frames(turn, position, request.body)

    def _inherited(self, request):
        """How many of a request's replies are the planner's."""
        if ":" not in request.agent or "The plan is valid" not in request.text:
            return 0
        return len(self.script["planner"])


class _Server(ThreadingHTTPServer):
    tls = None

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client gave up on the reply
            super().handle()

    def do_POST(self):
        providers, path = self.server.providers, urlsplit(self.path).path
        content = self.rfile.read(int(self.headers["Content-Length"]))
        format = next((f for f in (*FORMATS, BEDROCK) if re.fullmatch(f.path, path)), None)
        if format is None:
            providers.faults.append(f"nothing is served at {path}")
            self._refuse(CHAT, Refuse(404, "Not found."))
            return
        agent = unquote(self.headers.get("X-Workbench-Agent", ""))
        body, port = json.loads(content), self.client_address[1]
        request = Seen(format, agent, body, time.monotonic(), self.path, self.headers, port)
        providers.requests.append(request)
        match self._objection(request) or (providers.mishaps and providers.mishaps.pop(0)):
            case Refuse() as refusal:
                self._refuse(format, refusal)
            case Raw(pieces, content_type):
                self._send(200, {"Content-Type": content_type}, pieces)
            case mishap:
                start, end = providers.frames(request)
                frames = self._broken(format, start, mishap) if mishap else start + end
                self._send(200, {"Content-Type": format.content_type}, map(str.encode, frames))

    def _objection(self, request):
        if request.format.key_in(self.headers) != KEY:
            return Refuse(401, "The API key is not valid.")
        try:
            require(_is_strict_json(request.body), "The request body is not valid JSON.")
            require(
                request.body.get("stream", request.format in (GEMINI, BEDROCK)),
                "Only streams here.",
            )
            request.format.check(request.body)
        except Refusal as refusal:
            self.server.providers.faults.append(str(refusal))
            return Refuse(400, str(refusal))
        return None

    def _broken(self, format, start, mishap):
        closed = self.server.providers.closed
        yield from start
        match mishap.how:
            case "errs":
                yield format.error_frame(mishap.status, mishap.said)
            case "drops":
                raise ConnectionAbortedError
            case "stalls":
                closed.wait()
            case "idles":
                while not closed.wait(0.02):
                    yield format.keep_alive

    def _refuse(self, format, refusal):
        said = refusal.said
        body = format.error(refusal.status, said) if isinstance(said, str) else said
        headers = {"Content-Type": "application/json"} | refusal.headers
        self._send(refusal.status, headers, [json.dumps(body).encode()])

    def _send(self, status, headers, pieces):
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def _is_strict_json(body):
    """Python also reads NaN, and half of a surrogate pair."""
    try:
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return False
    return True
