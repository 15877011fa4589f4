"""Parsing the front matter of a Markdown file, which is meant to be YAML but is often invalid."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from workbench.customizations.reader import Document, Reader

_FENCE = re.compile(r"-{3,}\s*")
_FIELD = re.compile(r"""["']?([A-Za-z][\w -]*?)["']?\s*:(.*)""")
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


@dataclass(frozen=True)
class FrontMatter:
    body: str
    """The text after the front matter."""
    fields: dict[str, object] = field(default_factory=dict)
    """The parsed values, keyed by lower-case names with dashes between words."""
    written: dict[str, str] = field(default_factory=dict)
    """The same values, before they were parsed."""

    def text(self, name: str) -> str:
        """Return a field on one line. A value that is not a string is returned as written."""
        value = self.fields.get(name, "")
        return " ".join((value if isinstance(value, str) else self.written[name]).split())

    def items(self, name: str) -> list[str]:
        """Return a field as a list. A string is split at commas and spaces outside braces."""
        value = self.fields.get(name, "")
        if isinstance(value, list):
            return [item for item in value if isinstance(item, str)]
        return re.findall(r"""(?:\{[^}]*\}|[^\s,"'\[\]])+""", self.text(name))

    def flag(self, name: str, *, default: bool) -> bool:
        words = ("false", "no", "off", "0") if default else ("true", "yes", "on", "1")
        return default != (self.text(name).lower() in words)


def front_matter(reader: Reader, document: Document) -> FrontMatter:
    """Parse a document's front matter. A field that is not valid YAML is read as plain text."""
    lines = document.text.split("\n")
    start = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if not _FENCE.fullmatch(lines[start].lstrip()):
        return FrontMatter(document.text.strip())
    end = next((n for n in range(start + 1, len(lines)) if _FENCE.fullmatch(lines[n])), None)
    if end is None:
        problem = "The front matter has no closing `---`, so it ends at the first blank line."
        reader.note(document.source, start + 1, problem)
        end = next((n for n in range(start, len(lines)) if not lines[n].strip()), len(lines))
    written: dict[str, str] = {}
    numbers: dict[str, int] = {}
    block = textwrap.dedent("\n".join(lines[start + 1 : end]).expandtabs(2))
    name = None
    for number, line in enumerate(block.split("\n"), start + 2):
        if found := _FIELD.fullmatch(line):
            name = re.sub(r"[_ ]", "-", found[1].lower())
            written[name], numbers[name] = found[2].strip(), number
        elif line.startswith("#") or not line.strip():
            continue
        elif name:
            written[name] += f"\n  {line}"
        else:
            reader.note(
                document.source, number, "This line is not `name: value`, so it is skipped."
            )
    for name, text in written.items():
        if (closer := _CLOSERS.get(text[:1])) and closer not in text[1:]:
            problem = f"'{name}' lacks a closing {closer}, so it is read as plain text."
            reader.note(document.source, numbers[name], problem)
    fields = {name: _value(text) for name, text in written.items()}
    return FrontMatter("\n".join(lines[end + 1 :]).strip(), fields, written)


def _value(text: str) -> object:
    if re.match(r"\w[^#]* #\w", text):  # YAML would take the rest of "Fixes #12" for a comment
        return text
    try:
        return YAML(typ="base").load(f"value: {text}")["value"]
    except (YAMLError, RecursionError):
        return text
