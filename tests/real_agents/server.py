"""A scripted model for the real agents. It takes any request, since they are not ours to check."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.model import prose
from tests.support.providers.format import event
from tests.support.providers.server import ANTHROPIC, GEMINI, RESPONSES

_PATHS = {"/messages": ANTHROPIC, "/responses": RESPONSES, ":streamGenerateContent": GEMINI}


@dataclass
class Scene:
    """The replies to give, one by one, to requests that hold all of `cues`."""

    cues: list
    turns: list


class Server(ThreadingHTTPServer):
    """Answers from the last of `scenes` that fits, and then with words alone."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scenes, self.requests, self.keys = [], [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def next_turn(self, body):
        text = json.dumps(body)
        fitting = [scene for scene in self.scenes if all(cue in text for cue in scene.cues)]
        wants_json = "format" in body.get("text", {})
        if wants_json or not (fitting and '"tools": [{' in text):  # as when it asks for a title
            return prose("A title")
        self.requests.append(body)
        return fitting[-1].turns.pop(0) if fitting[-1].turns else prose("That is all.")


def _codex_call(name, arguments, position):
    """Codex's models call its tools from JavaScript."""
    code = f"text(await tools.{name}({arguments}))"
    item = {"type": "custom_tool_call", "call_id": f"c{position}", "name": "exec", "input": code}
    return event("response.output_item.done", output_index=1, item=item)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):  # the agent was ended
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = urlsplit(self.path).path
        if not (format := next((f for end, f in _PATHS.items() if path.endswith(end)), None)):
            self.send_error(404)
            return
        self.server.keys.add(format.key_in(self.headers))
        turn = self.server.next_turn(body)
        position = len(self.server.requests)
        if format is RESPONSES and turn.calls:
            start, end = format.frames(prose(""), position, body)
            start.append(_codex_call(*turn.calls[0], position))
        else:
            start, end = format.frames(turn, position, body)
        content = "".join(start + end).encode()
        self.send_response(200)
        self.send_header("Content-Type", format.content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        self.send_error(426)  # on which Codex gives up WebSockets

    def log_message(self, *_):
        pass
