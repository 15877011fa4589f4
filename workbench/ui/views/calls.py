"""A pending call as text to edit: the code that it writes, or all of its arguments as YAML."""

from __future__ import annotations

import io
import json
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import walk_tree
from textual.widgets.text_area import Document

from workbench.errors import WorkbenchError
from workbench.events.messages import ToolCall
from workbench.text import clip, one_line, printable

_NEVER_FOLDED = 1 << 30


class Code(NamedTuple):
    argument: str
    text: str
    path: str
    about: str = ""

    @property
    def language(self) -> str:
        return PurePosixPath(self.path).suffix.removeprefix(".") or "txt"


def code_of(call: ToolCall) -> Code | None:
    """Return the code that a call writes, if it writes some and a text box would preserve it."""
    match call.name, call.parsed():
        case "edit_file", {"path": str(path), "old": str(old), "new": str(new)}:
            code = Code("new", new, path, f"In place of:\n{clip(old, 400)}")
        case "write_file", {"path": str(path), "content": str(content)}:
            code = Code("content", content, path)
        case _:
            return None
    return code if code.text == printable(code.text) == Document(code.text).text else None


def editable(call: ToolCall) -> str:
    """Return a call's arguments as YAML, or as JSON if YAML would not preserve them exactly."""
    if not (arguments := call.parsed()):
        return call.arguments
    exact, writer, text = json.dumps(arguments, indent=2), YAML(), io.StringIO()
    writer.width = _NEVER_FOLDED
    walk_tree(in_blocks := json.loads(exact))
    with suppress(YAMLError, WorkbenchError):
        writer.dump(in_blocks, text)
        shown = text.getvalue()
        if shown == printable(shown) and json.loads(as_json(shown)) == arguments:
            return shown
    return exact


def as_json(edited: str) -> str:
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(edited), ensure_ascii=False)
    try:
        return json.dumps(YAML(typ="safe").load(edited), ensure_ascii=False)
    except (YAMLError, TypeError, ValueError, RecursionError) as error:
        raise WorkbenchError(
            f"The arguments cannot be parsed: {one_line(str(error), 200)}.",
            "Write each argument as `name: value`, with quotes around a value if in doubt.",
        ) from error
