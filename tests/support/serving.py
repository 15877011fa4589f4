"""A small web app for `serve`, and a stand-in for the user's editor."""

import json
import shlex
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

from tests.support.bench import PYTHON

APP = """\
import os
from http.server import HTTPServer, SimpleHTTPRequestHandler

server = HTTPServer(("127.0.0.1", int(os.environ["PORT"])), SimpleHTTPRequestHandler)
print("Serving the files")
server.serve_forever()
"""
SERVE = f"{PYTHON} app.py"

_EDITOR = """\
#!/bin/sh
printf '%s\\n' "$@" > {record}
for path; do :; done
{command}
"""


def serve_setting(command=SERVE):
    return f"serve = {json.dumps(command)}\n"


def served(port, path="shapes.py"):
    """A file as the app serves it, or "" if nothing answers."""
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    with suppress(OSError, HTTPException):
        try:
            connection.request("GET", f"/{path}")
            return connection.getresponse().read().decode()
        finally:
            connection.close()
    return ""


def use_editor(monkeypatch, folder, command="", name="editor"):
    """The editor runs `command` with `$path` set. Returns a function that gives its arguments."""
    program, record = folder / name, folder / "editor-arguments"
    program.write_text(_EDITOR.format(record=shlex.quote(str(record)), command=command))
    program.chmod(0o755)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.quote(str(program)))
    return lambda: record.read_text().splitlines() if record.exists() else []
