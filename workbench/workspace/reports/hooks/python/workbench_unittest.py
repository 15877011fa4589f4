"""Records what unittest's runner reports, under each test's dotted name from the root."""

import os
import re
import sys
from functools import partial

from workbench_journal import ONLY, Journal, from_root

OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
FIXTURE = re.compile(r"(setUp|tearDown)(Class|Module) \((.*)\)$")


def install(unittest):
    run, parse = unittest.TextTestRunner.run, unittest.TestProgram.parseArgs

    def run_and_record(runner, suite):
        journal = Journal.start("unittest")
        if not journal:
            return run(runner, suite)
        recorder, make_result = Recorder(journal, suite), runner._makeResult
        if ONLY:
            suite = unittest.TestSuite(filter(recorder.is_chosen, tests_in(suite)))
        runner._makeResult = lambda: recorder.watch(make_result())
        is_complete = False
        try:
            result = run(runner, suite)
            is_complete = not result.shouldStop
            return result
        finally:
            runner._makeResult = make_result
            recorder.close(is_complete)

    def parse_and_load(program, argv):
        try:
            return parse(program, argv)
        except Exception:
            journal = Journal.start("unittest")
            if journal:
                journal.close(False)
            raise

    unittest.TextTestRunner.run = run_and_record
    unittest.TestProgram.parseArgs = parse_and_load


class Recorder:
    def __init__(self, journal, suite):
        self._journal = journal
        self._modules = {}
        # Names are worked out now, before a test can change the folder or mock `os.path`.
        self._waiting = {self._id(test) for test in tests_in(suite)}
        self._test, self._outcomes = None, set()

    def watch(self, result):
        """Have `result` tell this recorder of the calls that it receives."""
        listeners = {method: partial(self._add, outcome) for method, outcome in OUTCOMES.items()}
        listeners.update(startTest=self._start, stopTest=self._stop, addSubTest=self._add_subtest)
        for method, listener in listeners.items():
            if hasattr(result, method):
                setattr(result, method, calling_both(listener, getattr(result, method)))
        return result

    def is_chosen(self, test):
        return ONLY.partition("[")[0].endswith(self._id(test))

    def close(self, is_complete):
        self._journal.close(is_complete and not self._waiting)

    def _start(self, test):
        self._test, self._outcomes = test, set()

    def _stop(self, test):
        for outcome in ("failed", "passed", "skipped"):
            if outcome in self._outcomes:
                self._record(self._id(test), outcome)
                break
        self._test, self._outcomes = None, set()

    def _add(self, outcome, test, *_):
        if self._test is not None:
            self._outcomes.add(outcome)
        elif FIXTURE.match(test.id()):
            self._add_fixture(outcome, *FIXTURE.match(test.id()).groups())
        else:  # Python 3.12.1 does not start a test that it skips
            self._record(self._id(test), outcome)

    def _add_subtest(self, test, subtest, error):
        """Record a subtest only if it fails, since its parameters may vary between runs."""
        self._outcomes.add("failed" if error else "passed")
        if error:
            parameters = subtest.id()[len(test.id()) :].strip()
            parameters = re.sub(r"^[\[(](.*)[\])]$", r"\1", parameters.replace("] (", ", ", 1))
            self._record("%s[%s]" % (self._id(test), parameters), "failed")

    def _add_fixture(self, outcome, phase, scope, owner):
        """Record a class or module fixture's outcome, for each test that it kept from running."""
        module, dot, name = owner.rpartition(".") if scope == "Class" else (owner, "", "")
        prefix = self._module(module) + dot + name + "."
        affected = sorted(test for test in self._waiting if test.startswith(prefix))
        for test in affected if phase == "setUp" and affected else [prefix + phase + scope]:
            self._record(test, outcome)

    def _record(self, test, outcome):
        self._waiting.discard(test)
        self._journal.add(test, outcome)

    def _id(self, test):
        module = type(test).__module__
        if module == "unittest.loader":  # it stands for a module that failed to load or was skipped
            return self._module(test._testMethodName)
        name = test.id()
        return self._module(module) + name[len(module) :] if name.startswith(module + ".") else name

    def _module(self, name):
        """Return a module's dotted path from the root, which does not depend on how it was run."""
        if name not in self._modules:
            file = getattr(sys.modules.get(name), "__file__", None) or find_source(name)
            path = file and from_root(file)
            dotted = path and re.sub(r"(/__init__)?\.pyc?$", "", path).replace("/", ".")
            self._modules[name] = dotted or name
        return self._modules[name]


def tests_in(suite):
    """Return the tests in `suite`, without consuming a suite that generates them as it runs."""
    children = getattr(suite, "_tests", None)
    if isinstance(children, list):
        return [test for child in children for test in tests_in(child)]
    return [suite] if hasattr(suite, "_testMethodName") else []


def find_source(module):
    files = (os.path.join(folder, *module.split(".")) + ".py" for folder in sys.path)
    return next((file for file in files if os.path.isfile(file)), None)


def calling_both(listener, method):
    def call(*args, **kwargs):
        try:
            listener(*args)
        except Exception:
            pass  # an unusual test object goes unrecorded, but must not fail the run
        return method(*args, **kwargs)

    return call
