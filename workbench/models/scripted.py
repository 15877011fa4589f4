"""A scripted model, whose replies come from a file. The demo and dry runs use it."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncGenerator
from pathlib import Path

from pydantic import JsonValue, TypeAdapter

from workbench.errors import WorkbenchError
from workbench.events.value import Value
from workbench.models.errors import ProviderError
from workbench.models.model import SCRIPT
from workbench.models.transport import ModelRequest
from workbench.text import one_line


class _Turn(Value):
    text: str = ""
    calls: list[dict[str, JsonValue]] = []
    """Each maps a tool's name to its arguments."""
    seconds: float = 0


class ScriptedTransport:
    """A transport that plays a YAML file, which maps each agent's name to its replies in order."""

    def __init__(self, model: str) -> None:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        path = Path(model.removeprefix(SCRIPT))
        try:
            content = YAML(typ="safe").load(path)
            self._script = TypeAdapter(dict[str, list[_Turn]]).validate_python(content)
        except (OSError, YAMLError, ValueError) as error:
            raise WorkbenchError(
                f"Could not read the script {path}: {one_line(str(error), 200)}",
                "A script must map each agent's name to a list of replies with `text` and `calls`.",
            ) from error

    async def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        own = request.messages[request.inherited :]
        position = sum(message["role"] == "assistant" for message in own)
        serial = sum(message["role"] == "assistant" for message in request.messages)
        turns = self._script.get(request.agent, [])
        if position >= len(turns):
            message = f"The script has no reply {position + 1} for {request.agent}."
            raise ProviderError(message, is_final=True)
        turn = turns[position]
        words = turn.text.split(" ")
        for index, word in enumerate(words):
            await asyncio.sleep(turn.seconds / len(words))
            yield {"choices": [{"delta": {"content": f" {word}" if index else word}}]}
        functions = [
            {"name": name, "arguments": json.dumps(arguments or {})}
            for call in turn.calls
            for name, arguments in call.items()
        ]
        calls = [
            {"id": f"call_{serial}_{index}", "function": function}
            for index, function in enumerate(functions)
        ]
        yield {"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "stop"}]}

    async def context_window(self) -> int | None:
        return None

    async def close(self) -> None:
        """Do nothing, since a script holds nothing open."""
