"""A bridge into a Linux sandbox. It relays connections to allowed ports, and starts commands.

This is a script, and imports only the standard library. It runs in these roles:

    run PORTS ARGV...     Start the sandbox ARGV, and relay its connections to PORTS.
    host PORTS ARGV...    Do the same, for a long-lived sandbox that commands can join.
    inside PORTS ARGV...  In the sandbox, listen on PORTS. Then run ARGV, or else serve commands.
    join ARGV...          Run ARGV in the host whose folder is the current one.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

_CHANNEL = "WORKBENCH_BRIDGE"
_ADDRESS = "host.socket"
"""The host's socket, hidden from sandboxes. An absolute path could be too long for a socket."""
_CHUNK = 256 * 1024
_MAX_LISTENERS = 250
_START_SECONDS = 20


def outside(ports: list[int], argv: list[str], *, is_host: bool) -> int:
    ours, theirs = socket.socketpair()
    if is_host:
        with suppress(FileNotFoundError):
            os.unlink(_ADDRESS)  # noqa: PTH108
        with socket.create_server(_ADDRESS, family=socket.AF_UNIX) as control:
            socket.send_fds(ours, [b"."], [control.fileno()])
    with theirs:
        channel = {_CHANNEL: str(theirs.fileno())}
        sandbox = subprocess.Popen(argv, pass_fds=[theirs.fileno()], env=os.environ | channel)
    # These arrive before the command starts, so it cannot choose what is relayed.
    with ours, suppress(OSError):
        for descriptor in socket.recv_fds(ours, 1, _MAX_LISTENERS)[1]:
            listener = socket.socket(fileno=descriptor)
            if (port := listener.getsockname()[1]) in ports:
                _in_thread(_accept_all, listener, _relay, port)
    return sandbox.wait()


def inside(ports: list[int], argv: list[str]) -> int:
    with socket.socket(fileno=int(os.environ.pop(_CHANNEL))) as channel:
        control = None if argv else socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0])
        listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
        with suppress(OSError):  # the machine may have no IPv6
            listeners += [socket.create_server(("::1", p), family=socket.AF_INET6) for p in ports]
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    if control:
        _accept_all(control, _serve)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execv(argv[0], argv)


def join(argv: list[str]) -> int:
    connection, deadline = socket.socket(socket.AF_UNIX), time.monotonic() + _START_SECONDS
    while connection.connect_ex(_ADDRESS) and time.monotonic() < deadline:
        time.sleep(0.01)
    with suppress(OSError, ValueError):
        socket.send_fds(connection, [b"."], [sys.stdout.fileno()])
        connection.sendall(json.dumps([argv, dict(os.environ)]).encode() + b"\n")
        return int(connection.makefile().readline(16))
    print("[The sandbox that this task's processes share has ended.]")
    return 1


def _serve(connection: socket.socket) -> None:
    """Run one command. Kill its process group when it exits, or when the client disconnects."""

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def watch() -> None:
        with suppress(OSError):
            connection.recv(1)
        if process.returncode is None:
            kill()

    with os.fdopen(socket.recv_fds(connection, 1, 1)[1][0], "wb") as output:
        argv, variables = json.loads(connection.makefile("rb").readline())
        process = subprocess.Popen(
            argv,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    _in_thread(watch)
    status = process.wait()
    kill()
    connection.sendall(b"%d\n" % (status if status >= 0 else 128 - status))


def _relay(connection: socket.socket, port: int) -> None:
    with socket.create_connection(("localhost", port)) as server:
        for end in (connection, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = _in_thread(_pump, server, connection)
        _pump(connection, server)
        replies.join()


def _pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _accept_all(listener: socket.socket, handle: Callable[..., None], *arguments: object) -> None:
    def handle_one(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            handle(connection, *arguments)

    while True:
        _in_thread(handle_one, listener.accept()[0])


def _in_thread(work: Callable[..., None], *arguments: object) -> Thread:
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def main(role: str, *arguments: str) -> int:
    if role == "join":
        return join(list(arguments))
    ports, argv = [int(port) for port in arguments[0].split(",") if port], list(arguments[1:])
    return inside(ports, argv) if role == "inside" else outside(ports, argv, is_host=role == "host")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
