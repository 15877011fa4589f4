"""Masking secrets in events. The gate does this to everything that an effect records."""

from __future__ import annotations

from typing import TypeVar

from workbench import events
from workbench.agents.tools.base import Tool
from workbench.agents.tools.edit_file import FileEdit
from workbench.agents.tools.registry import TOOLS
from workbench.events import Event
from workbench.events.messages import ToolCall
from workbench.events.roles import is_hosted
from workbench.events.value import Value
from workbench.workspace.secrets import Secrets

_FREE_TEXT = frozenset(
    {"text", "result", "output", "reason", "detail", "note", "overflow", "rework_reason"}
    | {"failures", "verdict", "plan", "title", "instructions", "notes", "preview", "values"}
)
"""The fields that can hold outside text. Ids, paths and commands must be recorded exactly."""

_Value = TypeVar("_Value", bound=Value)


def mask_event(event: Event, secrets: Secrets) -> Event:
    """Return `event` with a mask in place of each secret in its free text."""
    if isinstance(event, events.ModelReplied) and is_hosted(event.model):
        calls = tuple(_mask_call(call, secrets) for call in event.calls)
        event = event.model_copy(update={"calls": calls})
    return _mask_fields(event, secrets)


def _mask_call(call: ToolCall, secrets: Secrets) -> ToolCall:
    """Mask the call of a hosted agent, which sees its keys. Replay needs an edit to be exact."""
    if issubclass(TOOLS.get(call.name, Tool), FileEdit):
        return call
    return call.model_copy(update={"arguments": secrets.mask(call.arguments)})


def _mask_fields(value: _Value, secrets: Secrets) -> _Value:
    fields = vars(value)
    return value.model_copy(
        update={name: _mask(fields[name], secrets) for name in _FREE_TEXT & fields.keys()}
    )


def _mask(value: object, secrets: Secrets) -> object:
    if type(value) is str:  # not an enum
        return secrets.mask(value)
    if isinstance(value, tuple):
        return tuple(_mask(item, secrets) for item in value)
    return _mask_fields(value, secrets) if isinstance(value, Value) else value
