"""Describes a value briefly, without running any code of the project.

A project's own `__repr__` could raise, hang or change something, so its objects are shown by their
attributes.
"""

import sys
from collections import deque
from itertools import islice
from types import FunctionType, MemberDescriptorType, ModuleType

MAX_LENGTH = 100
MAX_ITEMS = 8
PLAIN = (type(None), bool, float, complex, range, type(Ellipsis))
BRACKETS = ((list, "[]"), (tuple, "()"), (set, "{}"), (frozenset, "{}"), (deque, "[]"))
TRUSTED = ("datetime", "decimal", "fractions", "ipaddress", "numpy", "pathlib", "re", "uuid")
"""The packages whose `repr` is quick and short."""


def describe(value):
    try:
        text = _text(value, 3)
    except Exception:  # another thread may be changing it
        text = "<%s>" % type(value).__name__
    return text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 1] + "\u2026"


def attributes(value):
    """Return the names and values that an object stores, without going through its properties."""
    found = {}
    for kind in type(value).__mro__:
        for name in ("__dict__",) + _slots(kind):
            member = vars(kind).get(name)
            try:
                if name == "__dict__" and type(member).__name__ == "getset_descriptor":
                    found.update(islice(member.__get__(value).items(), 30))
                elif type(member) is MemberDescriptorType and not name.startswith("__"):
                    found[name] = member.__get__(value)
            except (AttributeError, RuntimeError):
                pass
    return found


def is_definition(value):
    return issubclass(type(value), (type, FunctionType, ModuleType))


def _slots(kind):
    slots = vars(kind).get("__slots__", ())
    return tuple(slots) if type(slots) in (tuple, list, dict) else ()


def _text(value, depth):
    kind = type(value)
    name, enum = kind.__name__, sys.modules.get("enum")
    if kind in PLAIN or str(kind.__module__).partition(".")[0] in TRUSTED:
        return " ".join(repr(value).split())
    if enum and issubclass(kind, enum.Enum):
        return "%s.%s" % (name, attributes(value).get("_name_"))
    if issubclass(kind, int):
        bits = int.bit_length(value)
        return int.__repr__(value) if bits < 300 else "<an int of %d bits>" % bits
    for base in (str, bytes, bytearray):
        if issubclass(kind, base):
            return repr(base.__getitem__(value, slice(MAX_LENGTH)))
    if is_definition(value):
        return "<%s>" % (vars(value).get("__name__") if kind is ModuleType else value.__name__)
    if not depth:
        return "<%s>" % name
    if issubclass(kind, dict):
        pairs = islice(dict.items(value), MAX_ITEMS)
        items = ["%s: %s" % (_text(k, depth - 1), _text(v, depth - 1)) for k, v in pairs]
        return _joined("{}", items, dict.__len__(value))
    for base, brackets in BRACKETS:
        if issubclass(kind, base):
            items = [_text(item, depth - 1) for item in islice(base.__iter__(value), MAX_ITEMS)]
            return (name if kind is not base else "") + _joined(
                brackets, items, base.__len__(value)
            )
    if issubclass(kind, BaseException):
        return name + _text(BaseException.args.__get__(value), depth)
    fields = attributes(value)
    items = ["%s=%s" % (k, _text(v, depth - 1)) for k, v in islice(fields.items(), MAX_ITEMS)]
    return name + _joined("()", items, len(fields)) if fields else "<%s>" % name


def _joined(brackets, items, count):
    rest = ["... %d in all" % count] if count > len(items) else []
    return brackets[0] + ", ".join(items + rest) + brackets[1]
