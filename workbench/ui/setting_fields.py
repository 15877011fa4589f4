"""How each option appears in the settings form, and how its value is typed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import get_args, get_origin

from rich.text import Text

from workbench.config.options import OPTIONS
from workbench.errors import WorkbenchError
from workbench.ui.render import line

_GROUPS = {
    "Model": "model api_base effort models fallback context_window",
    "Limits": "budget max_calls jobs best_of command_jobs memory_limit",
    "Work": "runbook inputs approve_small_plans include_uncommitted undeclared shared protected",
    "Tests": "test require_tests checks changed_tests test_files test_timeout landing_batch",
    "Commands": "sandbox setup serve test_network ports pass_env caches executor command_cpus",
}


def groups() -> dict[str, list[str]]:
    """Return the options that have a label or a config key, under their headings."""
    rest = dict.fromkeys(name for name, option in OPTIONS.items() if option.label or option.file)
    found = {title: [n for n in names.split() if n in rest] for title, names in _GROUPS.items()}
    placed = {name for names in found.values() for name in names}
    return found | {"Other": [name for name in rest if name not in placed]}


def label_of(name: str) -> str:
    return OPTIONS[name].label or name.replace("_", " ").capitalize()


def shown(name: str, value: object) -> Text:
    option = OPTIONS[name]
    if option.type is bool:
        return line(("[✓] on", "good") if value else ("[ ] off", ""))
    text = as_text(value).replace("\n", ", ")
    return line(text or ("not set", "muted"), (" ▾" if option.choices else "", "muted"))


def as_text(value: object) -> str:
    match value:
        case Mapping():
            return "\n".join(
                f"{name}={as_text(given)}".replace("\n", ", ") for name, given in value.items()
            )
        case tuple() | list():
            return "\n".join(map(str, value))
        case float() if value.is_integer():
            return str(int(value))
    return "" if value is None else str(value)


def how_to_type(name: str) -> str:
    option = OPTIONS[name]
    each = "NAME=VALUE" if get_origin(option.type) is Mapping else "value"
    each = "gitignore pattern" if option.is_pattern else each
    return f"One {each} on each line. ctrl+j adds a line." if get_origin(option.type) else ""


def from_text(name: str, text: str) -> object:
    """Return the value that was typed. Nothing is None, except that an empty `test` means none."""
    kind, lines = OPTIONS[name].type, [part.strip() for part in text.split("\n") if part.strip()]
    if get_origin(kind) is Sequence:
        return [_converted(get_args(kind)[0], part) for part in lines]
    if get_origin(kind) is Mapping:
        if wrong := [part for part in lines if "=" not in part]:
            raise WorkbenchError(f"'{wrong[0]}' has no value.", "Write it as NAME=VALUE.")
        pairs = {key.strip(): value.strip() for key, value in (p.split("=", 1) for p in lines)}
        return {role: _ladder(text) for role, text in pairs.items()} if name == "models" else pairs
    return _converted(kind, text.strip()) if lines or name == "test" else None


def _ladder(text: str) -> str | list[str]:
    return [model.strip() for model in text.split(",")] if "," in text else text


def _converted(kind: type, text: str) -> object:
    """Convert text to a number, if that is wanted. Validation refuses text that is not one."""
    with suppress(ValueError):
        return kind(text)
    return text
