"""Installs the report hooks when pytest, unittest or tox is imported.

Every Python process of a check runs this file, so it imports nothing until then. Like the other
files in this folder, it runs in the project's interpreter, which may be as old as Python 2.7.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
HOOKS = {
    "_pytest.config": "workbench_pytest",
    "unittest": "workbench_unittest",
    "tox.tox_env.api": "workbench_tox",
}


def install(module):
    """Call the hook for `module`. If it fails, the tests still run, but without a report."""
    load(HOOKS[module.__name__], module)


def load(hook, *arguments):
    sys.path.append(FOLDER)  # the program may have replaced its path
    try:
        __import__(hook).install(*arguments)
    except Exception:
        pass
    finally:
        sys.path.pop()


class Finder:
    """Lets the other finders find a module, and installs its hook once it has been executed."""

    def find_spec(self, name, path=None, target=None):
        if name not in HOOKS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        execute = spec and getattr(spec.loader, "exec_module", None)

        def execute_and_install(module):
            execute(module)
            if module.__name__ == name:
                install(module)

        if execute:
            spec.loader.exec_module = execute_and_install
        return spec


def hand_over(name):
    """Start watching imports, and replace the module `name` with the one that it hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    ours = sys.modules.pop(name)
    if os.path.abspath(os.environ.get("WORKBENCH_REPORTS", os.sep)) == os.path.dirname(FOLDER):
        watch()
    try:
        __import__(name)
    except ImportError as error:
        if name not in str(error):
            raise
    finally:
        sys.modules.setdefault(name, ours)


def watch():
    if os.environ.get("WORKBENCH_REPORTS_TRACE"):
        load("workbench_trace")
    if sys.version_info < (3, 4):
        install(__import__("unittest"))
    else:
        sys.meta_path.insert(0, Finder())
        for name in set(HOOKS).intersection(sys.modules):  # a `.pth` file may have imported it
            install(sys.modules[name])
