"""The real app under Textual's pilot, with real detached engines, for tests that are not async.

The app's loop runs only inside these methods, so a test can use the command line between them.
"""

import asyncio
import time
from contextlib import AsyncExitStack

from textual import events
from textual.keys import _character_to_key

from tests.support.bench import TEST
from tests.support.waiting import PATIENCE
from workbench.control.project import Project
from workbench.ui import launch
from workbench.ui.app import Workbench

SHORTCUTS = Workbench.catalog()
SMALL, LARGE = (80, 24), (160, 48)


class Screen:
    def __init__(self, startup, size):
        self.app = startup if isinstance(startup, Workbench) else Workbench(startup)
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()
        running = self.app.run_test(size=size, notifications=True)
        self._pilot = self._runner.run(self._stack.enter_async_context(running))
        self._is_closed = False

    @classmethod
    def at_home(cls, root, size=LARGE, **flags):
        return cls(launch.in_repository(root, {"test": TEST} | flags), size)

    @classmethod
    def of_session(cls, root, name="last", size=LARGE, yes=False):
        return cls(launch.in_recording(Project.open(root).session(name), {}, yes=yes), size)

    @property
    def text(self):
        return self._runner.run(self._read())

    @property
    def settled_text(self):
        """Once a change of layout has run its course, which takes the app several turns."""
        frames = [self.text]
        self.until(lambda: frames.append(self.text) or frames[-4:] == frames[-1:] * 4)
        return frames[-1]

    @property
    def engines(self):
        """The processes that this app has started."""
        is_ready = self.app.is_ready.is_set()
        return (
            [process.popen for process in self.app.backend.workers._processes] if is_ready else []
        )

    def press(self, *keys):
        """As fast as a terminal could send them. A name stands for a key that is no character."""
        self._send(
            events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
            for key in keys
        )
        return self

    def type(self, text):
        return self.press(*text)

    def enter(self, text=""):
        return self.press(*text, "enter")

    def paste(self, text):
        self._send([events.Paste(text)])
        return self

    def choose(self, action):
        """Do an action from the palette."""
        return self.press("ctrl+p").enter(action)

    def click(self, text):
        """On the first character of `text`, where that first is on the screen."""
        self._runner.run(self._pilot.click(offset=self._place_of(text)))
        return self

    def drag(self, text):
        """With the button down, from the first character of `text` to its last."""
        x, y = self._place_of(text)
        end = x + len(text) - 1
        steps = [(events.MouseDown, x), (events.MouseMove, end), (events.MouseUp, end)]
        self._send(kind(None, column, y, 0, 0, 1, False, False, False) for kind, column in steps)
        return self

    def _place_of(self, text):
        lines = self.sees(text).text.split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        return lines[y].index(text), y

    def resize(self, width, height):
        self._runner.run(self._pilot.resize_terminal(width, height))
        return self

    def sees(self, *texts, without=()):
        def holds():
            shown = self.text
            return all(text in shown for text in texts) and not any(t in shown for t in without)

        return self.until(holds, f"{texts} without {without}")

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Never came: {what}\n{self.text}"
            self._runner.run(asyncio.sleep(0.05))
            if self.app._exception:
                raise self.app._exception
        return self

    def close(self):
        """As when the terminal is closed: a busy engine goes on. Returns the app's last words."""
        if not self._is_closed:
            self._is_closed = True
            with self._runner:
                self._runner.run(self._stack.aclose())
        return launch.exit_message(self.app)

    def _send(self, messages):
        async def send():
            for message in messages:
                self.app.post_message(message)
            await self._pilot.pause(0)

        self._runner.run(send())

    async def _read(self):
        await self._pilot.pause(0)
        behind = self.app._background_screens
        frame = self.app.screen._compositor.render_update(full=True, screen_stack=behind)
        lines = ("".join(strip.text for strip in strips).rstrip() for strips in frame.strips)
        return "\n".join(lines) + "\n"
