import gc

import pytest

from tests.support.screen import Screen
from workbench.control.worker.pool import WorkerPool


class Screens:
    """Opens the app on the sample project, and ends every engine that it started."""

    def __init__(self, root):
        self._root, self._opened = root, []

    def home(self, **options):
        return self.keep(Screen.at_home(self._root, **options)).sees("sandbox")

    def session(self, name="last", **options):
        return self.keep(Screen.of_session(self._root, name, **options)).sees("Claims ", " Runbook")

    def keep(self, screen):
        self._opened.append(screen)
        return screen

    def close(self):
        try:
            for screen in reversed(self._opened):
                screen.close()
        finally:
            for engine in (engine for screen in self._opened for engine in screen.engines):
                engine.kill()
                engine.wait()


@pytest.fixture
def few_collections():
    """As in the real app. At Python's own rate they take a fifth of a test's time."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*before)


@pytest.fixture
def screens(bench, monkeypatch, few_collections):
    """An engine starts when it is needed. `test_real_terminal` sees that one is started early."""
    monkeypatch.setattr(WorkerPool, "warm", lambda *_: None)
    monkeypatch.chdir(bench.root)
    screens = Screens(bench.root)
    yield screens
    screens.close()
