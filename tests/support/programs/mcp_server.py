"""A small MCP server on the official SDK. Give it a file for calls, a count, perhaps a port."""

import os
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Image, MCPServer

CALLS, EXTRA, *PORT = sys.argv[1:]
server = MCPServer("notes", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> str:
    """Add two numbers."""
    with Path(CALLS).open("a") as file:
        file.write(f"{a}+{b}\n")
    return f"{a + b} {os.environ.get('UNIT', '')} {os.environ.get('OPENAI_API_KEY', '')}".strip()


@server.tool()
def crash() -> str:
    """End the process."""
    os._exit(1)


@server.tool()
async def wait() -> str:
    """Never answer."""
    Path(CALLS).write_text("waiting\n")
    await anyio.sleep_forever()


if picture := os.environ.get("PICTURE"):
    server.add_tool(lambda: Image(data=bytes.fromhex(picture), format="png"), name="picture")

for number in range(int(EXTRA)):
    server.add_tool(lambda: "Nothing.", name=f"filler_{number}", description="It pads the list.")

if PORT:
    server.run("streamable-http", host="127.0.0.1", port=int(PORT[0]))
else:
    server.run()
