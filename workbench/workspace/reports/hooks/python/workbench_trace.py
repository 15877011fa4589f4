"""Records the values in chosen functions, line by line, for `workspace/tracing.py` to read.

Tracing slows all code down, so it starts only when a chosen file is first executed, and it stops
when it has used up its time. It needs Python 3.9 or later.
"""

import os
import sys
from dis import opname
from itertools import count
from json import dumps, loads
from os import getpid, write
from time import perf_counter, time

from workbench_journal import FOLDER, from_root
from workbench_values import attributes, describe, is_definition

TARGETS = loads(os.environ["WORKBENCH_REPORTS_TRACE"])
"""For each path, the first and the last line of each range to trace."""
MAX_SECONDS = 0.5
MAX_LINES = 1000
"""How many lines of one call are traced. After that, only the call's end is recorded."""
MAX_VARIABLES = 60
IS_FUNCTION, IS_GENERATOR, CAN_SUSPEND = 0x2, 0x20, 0x2A0
SUSPENDED_AT = ("YIELD_VALUE", "YIELD_FROM", "LOAD_CONST", "RESUME")
"""The instruction of a frame that yields or awaits, which differs between versions of Python."""
IMPLICIT = ("<listcomp", "<setcomp", "<dictcomp", "<genexpr", "<generic", "__annotate__")
"""The name prefixes of the functions that the compiler generates."""


def install():
    if sys.version_info >= (3, 9):
        tracer = Tracer()
        tracer.record(is_started=True)
        sys.addaudithook(tracer.on_audit)


class Tracer:
    def __init__(self):
        name = "%d-%d.trace" % (time() * 1e6, getpid())
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._file = os.open(os.path.join(FOLDER, "runs", name), flags, 0o644)
        self._names = {os.path.basename(path) for path in TARGETS}
        self._paths = {}
        """The path from the root of each file name that is a target."""
        self._numbers = {}
        self.seconds_left = MAX_SECONDS
        self.running = set()
        # freezegun and pyfakefs replace these even where a module has imported them by name.
        self.clock, self._write = perf_counter, write

    def record(self, **fields):
        self._write(self._file, (dumps(fields) + "\n").encode("ascii"))

    def on_audit(self, event, arguments):
        if event != "exec":
            return
        try:
            name = arguments[0].co_filename
            path = name.rpartition(os.sep)[2] in self._names and from_root(name)
            if path in TARGETS and self.seconds_left > 0:
                self._paths[name] = path
                sys.settrace(self.on_call)
                threading = sys.modules.get("threading") or __import__("threading")
                getattr(threading, "settrace_all_threads", threading.settrace)(self.on_call)
        except Exception:
            pass

    def on_call(self, frame, event, _):
        code = frame.f_code
        if code.co_filename not in self._paths:
            return None
        if frame.f_trace:  # a generator or a coroutine is resuming
            return frame.f_trace
        try:
            return self._begin(frame, code)
        except Exception:
            return None

    def _begin(self, frame, code):
        path = self._paths[code.co_filename]
        if code.co_name == "<module>":
            is_wanted = [0, 0] in TARGETS[path]
        else:
            is_inside = any(first <= code.co_firstlineno <= last for first, last in TARGETS[path])
            is_function = code.co_flags & IS_FUNCTION and not code.co_name.startswith(IMPLICIT)
            is_wanted = is_inside and is_function
        if not is_wanted:
            return None
        if self.seconds_left <= 0:
            self.stop()
            return None
        started = self.clock()
        call = Call(self, frame, path, next(self._numbers.setdefault(code, count(1))))
        self.running.add(call)
        call.record_so_far()  # it may block, or overflow the stack, which ends tracing
        self.seconds_left -= self.clock() - started
        return call.on_event

    def stop(self):
        """Stop tracing this thread."""
        sys.settrace(None)
        self.record(is_out_of_time=True)
        for call in list(self.running):
            call.record_so_far()


class Call:
    """One call. A line's values are those that it changed, in its first and its last pass."""

    def __init__(self, tracer, frame, path, number):
        code = frame.f_code
        self._tracer, self._values = tracer, values_in(frame)
        arguments = {name: text for name, text in self._values.items() if "." not in name}
        self._fields = {
            "path": path,
            "line": code.co_firstlineno,
            "name": getattr(code, "co_qualname", code.co_name),
            "number": number,
            "arguments": arguments,
            "lines": {},
        }
        self._changes, self._count = {}, 0
        self._error, self._is_raising = None, False

    def record_so_far(self):
        self._tracer.record(**{"final": {}, **self._fields})

    def on_event(self, frame, event, argument):
        started = self._tracer.clock()
        try:
            self._follow(frame, event, argument)
        except Exception:
            frame.f_trace_lines = False
        self._tracer.seconds_left -= self._tracer.clock() - started
        return self.on_event

    def _follow(self, frame, event, argument):
        if event == "exception":
            ends_an_await = frame.f_code.co_flags & CAN_SUSPEND and argument[0] is StopIteration
            if not ends_an_await:
                self._error, self._is_raising = describe(argument[1]), True
            return
        before, self._values = self._values, values_in(frame)
        changed = {name: text for name, text in self._values.items() if before.get(name) != text}
        if frame.f_trace_lines:
            self._changes.update(changed)
        else:
            self._fields["final"].update(changed)
        if event == "return":
            self._end(frame, argument)
            return
        self._count += 1
        if self._count > MAX_LINES or self._tracer.seconds_left <= 0:
            frame.f_trace_lines = False
            self._fields["final"] = {}
            self.record_so_far()  # the call may never end
            return
        self._is_raising = False
        line = self._fields["lines"].setdefault(frame.f_lineno, {"passes": 0})
        line["passes"] += 1
        line["last"] = self._changes = {}
        line.setdefault("first", self._changes)

    def _end(self, frame, result):
        """Record the call. A generator or a coroutine is recorded again each time that it stops."""
        code = frame.f_code
        instruction = opname[code.co_code[frame.f_lasti]]
        if instruction.startswith("RETURN"):
            end = "" if code.co_name == "<module>" else "returns " + describe(result)
        elif code.co_flags & CAN_SUSPEND and instruction in SUSPENDED_AT and not self._is_raising:
            end = "yields " + describe(result) if code.co_flags & IS_GENERATOR else ""
        else:  # `with` and `finally` raise the last error again, with no event
            end = "raises %s" % (self._error or "an exception")
        if end and frame.f_trace_lines:
            self._changes[""] = end
        elif end:
            self._fields["final"][""] = end
        self._tracer.running.discard(self)
        self._tracer.record(**self._fields)
        if self._tracer.seconds_left <= -MAX_SECONDS:
            self._tracer.stop()


def values_in(frame):
    """Describe a frame's variables, and each attribute of its `self`."""
    values = {}
    for name, value in list(frame.f_locals.items()):
        if name == "self":
            values.update(("self.%s" % k, describe(v)) for k, v in attributes(value).items())
        elif name.isidentifier() and not name.startswith("__") and not is_definition(value):
            values[name] = describe(value)
        if len(values) >= MAX_VARIABLES:
            break
    return values
