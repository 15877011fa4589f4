"""Desktop notifications, through the system's own tool or else through the terminal."""

from __future__ import annotations

import asyncio
import html
import os
import subprocess
import sys
from collections.abc import Callable

from workbench.text import one_line

_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


async def notify(title: str, body: str, write: Callable[[str], object]) -> None:
    """Show a notification. `write` sends an escape sequence to the terminal."""
    way = os.environ.get("WORKBENCH_NOTIFICATIONS")
    if way == "off":
        return
    title, body = f"workbench: {one_line(title, 60)}", one_line(body, 200)
    is_local = way != "terminal" and not os.environ.get("SSH_CONNECTION")
    if not (is_local and await asyncio.to_thread(_run_system_tool, title, body)):
        write(_escape_sequence(title, body))


def _run_system_tool(title: str, body: str) -> bool:
    """Return whether the system's tool showed the notification."""
    if sys.platform == "darwin":
        command = ["osascript", "-e", _APPLESCRIPT, title, body]
    else:  # notify-send reads markup and backslash escapes in the body
        text = html.escape(body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=workbench", "--", title, text]
    try:
        subprocess.run(command, input=b"", capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _escape_sequence(title: str, body: str) -> str:
    term = os.environ.get("TERM", "")
    if "kitty" in term or os.environ.get("KITTY_WINDOW_ID"):
        sequence = f"\x1b]99;;{title}: {body}\x1b\\"
    elif term.startswith(("foot", "rxvt")):
        sequence = f"\x1b]777;notify;{title.replace(';', ',')};{body}\x1b\\"
    else:
        sequence = f"\x1b]9;{title}: {body}\x07"
    if os.environ.get("TMUX"):
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
