"""A program that connects its standard streams to the engine's bridge.

It imports nothing from workbench.
"""

import os
import socket
import sys
import threading


def forward_stdin(engine: socket.socket) -> None:
    while data := os.read(0, 65536):
        engine.sendall(data)
    engine.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(os.environb[b"WORKBENCH_BRIDGE"] + b"\n")
        threading.Thread(target=forward_stdin, args=[connection], daemon=True).start()
        while received := connection.recv(65536):
            sys.stdout.buffer.write(received)
            sys.stdout.buffer.flush()
