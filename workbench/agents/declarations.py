"""Patterns for the lines that look like definitions, in any language.

Parsing every file of a large repository is too slow, so these choose which files to parse first.
They mean the same to Python, to PCRE and as POSIX extended expressions. Each function takes a
pattern for the name.
"""

import re
from functools import lru_cache

TYPE_FIRST_SUFFIXES = (".c", ".cc", ".cpp", ".cs", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".java")
"""The files in which a definition starts with a type, and has no keyword."""

_INDENT = "[ \t]*"
_END = "([^A-Za-z0-9_]|$)"
_KEYWORDS = (
    "def|class|function|fn|func|fun|struct|enum|union|trait|interface|protocol|type|record|object"
    "|mod|module|namespace|define|macro_rules!"
)
_MODIFIERS = r"([a-z]+(\([a-z]+\))? +)*"
_TYPE = "[A-Za-z_][]A-Za-z0-9_<>,.:*&? []*[ *&:]"


def escaped(name: str) -> str:
    """Return a pattern for exactly `name`. POSIX does not allow all of Python's escapes."""
    return re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", name)


def whole_word(name: str) -> str:
    """Return a pattern for any line that has `name` as a whole word."""
    return f"(^|[^A-Za-z0-9_]){name}{_END}"


def with_keyword(name: str) -> str:
    """Return a pattern for `name` after a keyword such as `def`, or assigned at the top level."""
    receiver = r"(\([^)]*\) *|self\.)?"
    declared = f"{_INDENT}#?{_MODIFIERS}({_KEYWORDS})[ *]+{receiver}{name}{_END}"
    return f"^({declared}|{_MODIFIERS}{name} *(:[^=]+)?=)"


def typed_function(name: str) -> str:
    """Return a pattern for a function of C or Java. A call differs by ending in a semicolon."""
    return rf"^({_INDENT}{_TYPE})?{name} *\([^;]*$"


def typed_variable(name: str) -> str:
    """Return a pattern for a variable, a field or a typedef of C or Java."""
    return f"^({_INDENT}{_TYPE}|[}}] *){name} *[=;[{{<]"


def bare_method(name: str) -> str:
    """Return a pattern for a method with neither a keyword nor a type, as in JavaScript."""
    return rf"^{_INDENT}{_MODIFIERS}{name}(<.*>)?\(.*\{{"


def field_or_heading(name: str) -> str:
    """Return a pattern for `name` as a field, or as a heading in Markdown."""
    return rf"^({_INDENT}{_MODIFIERS}{name}\?? *[:=]|#+ {name}{_END})"


@lru_cache(maxsize=4096)
def declared_name(text: str) -> str:
    """Return the name in `text`, which is the part of a line that one of the patterns matched."""
    text = re.sub(r"^\s*(func *|pub)\([^)]*\)|<[^()]*>(?=\()", "", text)
    words = re.findall(r"\w+", re.split(r"[(=]|(?<!:):(?!:)", text, maxsplit=1)[0])
    return words[-1] if words else ""
