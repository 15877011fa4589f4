"""Expanding a goal of the form `/NAME ARGUMENTS` into the text of a command or a skill."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from workbench.customizations.skills import Template

_GOAL = re.compile(r"\s*/([\w.:-]+)(?:\s+(.*))?", re.DOTALL)
_SHELL = r"""(?<![^\s('"])!`(?P<inline>[^`\n]+)`|^```!\s*\n(?P<block>(?s:.*?))\n```[ \t]*$"""
_INDEXED = r"\$ARGUMENTS\[(?P<index>\d{1,3})\]"
# The escape alternative must come first. A number with decimals, such as $1.50, is a price.
_PART = re.compile(
    rf"{_SHELL}|\\(?P<escaped>\$)(?=\d|ARGUMENTS)|{_INDEXED}"
    r"|\$(?P<number>\d)(?![.,]?\d)|\$(?P<name>[A-Za-z_]\w*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Invocation:
    """A skill or a custom command, with the arguments that a goal gives it."""

    template: Template
    arguments: str

    @classmethod
    def of(cls, goal: str, templates: Sequence[Template]) -> Invocation | None:
        """Return the invocation in `goal`, or None if it names no template.

        A command in a subfolder, `FOLDER:NAME`, also matches `NAME` alone.
        """
        if not (found := _GOAL.fullmatch(goal)):
            return None
        typed, usable = found[1].casefold(), [each for each in templates if each.is_for_users]
        matches = [each for each in usable if each.name.casefold() == typed]
        matches += [each for each in usable if typed in _other_names(each)]
        return cls(matches[0], (found[2] or "").strip()) if matches else None

    @property
    def scripts(self) -> list[str]:
        """The shell scripts in the template, each of which is replaced by its output."""
        found = (_script(part) for part in _PART.finditer(self.template.front.body))
        return list(dict.fromkeys(filter(None, found)))

    def command_for(self, script: str) -> tuple[str, dict[str, str]]:
        """Return a command that runs `script`, and its variables. Arguments are passed as data."""
        script = re.sub(_INDEXED, r"${\g<index>}", script)
        words = self._words if self._is_zero_based else ["bash", *self._words]
        named = {name: self._word(index) for index, name in enumerate(self._names)}
        return shlex.join(["bash", "-c", script, *words]), named | {"ARGUMENTS": self.arguments}

    def text(self, outputs: Mapping[str, str]) -> str:
        """Return the template with its arguments and the output of its scripts substituted.

        If any argument has no placeholder, all the arguments are also appended.
        """
        unused = set(range(len(self._words)))

        def value(part: re.Match[str]) -> str:
            if script := _script(part):
                return outputs.get(script, f"[`{script}` was not run.]")
            if part["name"] == "ARGUMENTS":
                unused.clear()
                return self.arguments
            if (index := self._index(part)) is None:
                return part["escaped"] or part[0]
            unused.discard(index)
            return self._word(index, "" if part["name"] else part[0])

        text = _PART.sub(value, self.template.front.body)
        return f"{text}\n\nARGUMENTS: {self.arguments}" if unused else text

    def _index(self, part: re.Match[str]) -> int | None:
        """Return the index of a placeholder's argument, or None if `part` is not a placeholder."""
        if digits := part["index"] or part["number"]:
            return int(digits) - (not self._is_zero_based)
        return self._names.index(part["name"]) if part["name"] in self._names else None

    def _word(self, index: int, missing: str = "") -> str:
        return self._words[index] if index < len(self._words) else missing

    @cached_property
    def _is_zero_based(self) -> bool:
        """Whether `$0` is the first argument. In older commands that is `$1`, as in a shell."""
        return bool(re.search(r"(?<!\\)\$(0(?![.,]?\d)|ARGUMENTS\[)", self.template.front.body))

    @cached_property
    def _words(self) -> list[str]:
        try:
            return shlex.split(self.arguments)
        except ValueError:  # an unmatched quote, such as an apostrophe
            return self.arguments.split()

    @cached_property
    def _names(self) -> list[str]:
        return list(filter(str.isidentifier, self.template.front.items("arguments")))


def _script(part: re.Match[str]) -> str | None:
    return part["inline"] or part["block"]


def _other_names(template: Template) -> tuple[str, str]:
    folder = template.folder.name if template.folder else ""
    return template.name.rpartition(":")[2].casefold(), folder.casefold()
