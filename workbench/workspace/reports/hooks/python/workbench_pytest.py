"""A pytest plugin that records each test under its node id, from the repository's root."""

import os
import re
import sys

from workbench_journal import ONLY, Journal, from_root

FINISHED = (0, 1, 5)  # the exit statuses for passed, failed and nothing collected
FALLBACK = os.environ.get("WORKBENCH_REPORTS_PYTEST", "")
THIS = sys.modules[__name__]


def install(config):
    """Load this plugin in every run. `-p` would be an error in a child that cannot import it."""
    get_config = config.get_config

    def get_config_with_plugin(*args, **kwargs):
        made = get_config(*args, **kwargs)
        if not Journal.is_open:
            made.pluginmanager.register(THIS)
        return made

    config.get_config = get_config_with_plugin
    if FALLBACK in os.environ.get("PYTEST_ADDOPTS", ""):
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(FALLBACK, "").strip()


def pytest_load_initial_conftests(early_config, args):
    options = vars(early_config.known_args_namespace)
    if any(options.get(name) for name in ("version", "help", "markers")):
        return
    journal = Journal.start("pytest", is_retry=bool(options.get("lf")))
    if journal:
        recorder = Recorder(early_config, journal)
        early_config.pluginmanager.register(recorder)
        early_config.add_cleanup(recorder.close)
        if ONLY:
            early_config.pluginmanager.register(Selector(recorder))
            args += ["-n0"] if "numprocesses" in options else []


class Selector:
    """Collects and runs only the test that `ONLY` names."""

    def __init__(self, recorder):
        self._recorder = recorder

    def pytest_ignore_collect(self, collection_path):
        is_other = collection_path.suffix == ".py" and collection_path.name not in ONLY
        return True if is_other and collection_path.name != "__init__.py" else None

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if ONLY.endswith(self._recorder.id_of(item.nodeid))]


class Recorder:
    def __init__(self, config, journal):
        self._config, self._journal = config, journal
        self._files = {}
        self._running = {}
        self._finished = 0
        self._is_complete = False

    def pytest_collectreport(self, report):
        if not report.passed:
            self._journal.add(self.id_of(report.nodeid), report.outcome)

    def pytest_runtest_logreport(self, report):
        # With `--dist each`, several workers run the same test at once.
        key = report.nodeid, getattr(report, "node", None)
        earlier = None if report.when == "setup" else self._running.get(key)
        outcome = self._running[key] = outcome_after(report, earlier)
        if report.when not in ("setup", "call") and outcome != "rerun":
            del self._running[key]
            self._finished += 1
            if outcome:
                self._journal.add(self.id_of(report.nodeid), outcome)

    def pytest_sessionfinish(self, session, exitstatus):
        is_stopped = session.shouldstop or getattr(session, "shouldfail", False)
        expected = 0 if self._config.option.collectonly else session.testscollected
        self._is_complete = exitstatus in FINISHED and not is_stopped and self._finished >= expected

    def close(self):
        self._journal.close(self._is_complete)

    def id_of(self, node):
        if getattr(self._config.option, "dist", None) == "loadgroup":
            node = re.sub(r"@[^\]@/]*$", "", node)
        file, separator, name = node.partition("::")
        if file not in self._files:
            root = getattr(self._config, "rootpath", None) or self._config.rootdir
            self._files[file] = from_root(os.path.join(str(root), file)) or file
        return self._files[file] + separator + name


def outcome_after(report, earlier):
    """Return a test's outcome after one more phase. It is None until the test has been called."""
    if report.outcome == "rerun" or earlier == "rerun":
        return "rerun"
    if report.failed or earlier == "failed":
        return "failed"
    if hasattr(report, "context"):  # a subtest
        return earlier
    if report.skipped or hasattr(report, "wasxfail"):
        return "skipped"
    return "passed" if report.when == "call" else earlier
