"""The box for goals and messages, with its history and its lists of completions."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from textual import events
from textual.binding import Binding

from workbench.text import one_line, printable
from workbench.ui.completion import fuzzy, symbols
from workbench.ui.keys import Section
from workbench.ui.render import Spread, line
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import Row, Rows

_MENTION = re.compile(r"(?:^|\s)(@\S*)$")
_COMMAND = re.compile(r"/[\w.:-]*")
_MAX_PASTED_PATHS = 8000


class _Offer(NamedTuple):
    """A completion. One for an action of the app names its shortcut in `action`."""

    text: str
    about: str = ""
    action: str = ""


class Prompt(Composer):
    """`@` lists files and symbols, `/` lists commands, and the up arrow recalls earlier texts.

    The screen places `completions`, which is shown only while it has something to offer.
    """

    BINDINGS = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
    ]

    def __init__(self, send: Callable[[str], None], placeholder: str = "") -> None:
        super().__init__(send, placeholder=placeholder)
        self._paths: Sequence[str] = ()
        self.commit = "HEAD"
        """The commit whose symbols are offered."""
        self.earlier_texts: Callable[[], Sequence[str]] = tuple
        """A function that returns the earlier texts, the oldest first."""
        self.completions = Rows(classes="completions", on_choose=self._take)
        self.completions.can_focus = self.completions.display = False
        self._completing: tuple[str, int] | None = None
        """The word that the list is for, and the number of paths that were known then."""
        self._recalled: list[str] = []
        self._position = 0
        self._custom: dict[str, _Offer] = {}
        """The custom commands and skills, by their names in lower case."""
        self._pasted: dict[str, Path] = {}
        """The files that were pasted or dropped, by the mentions that stand for them."""

    @property
    def paths(self) -> Sequence[str]:
        """The files that are offered. They may be found after the user has begun to type."""
        return self._paths

    @paths.setter
    def paths(self, paths: Sequence[str]) -> None:
        self._paths = paths
        if self.has_focus:
            self.update_completions()

    def key_hints(self, enter: str, escape: str) -> dict[str, str]:
        """Return the keys to show, given what Enter and Escape do while no list is open."""
        if self.completions.display:
            return {"↑↓": "move", "tab": "complete", "esc": "close the list"}
        more = {"@": "file", "/": "command", "↑": "history", "^j": "new line", "^g": "$EDITOR"}
        return {"enter": enter, "esc": escape, **more}

    def pasted_files(self, text: str) -> tuple[Path, ...]:
        """Return the pasted files that `text` still mentions."""
        return tuple(file for mention, file in self._pasted.items() if mention in text)

    def is_custom_command(self, text: str) -> bool:
        return "".join(text.split()[:1]).casefold() in self._custom

    def take_text(self, event: events.Key | events.Paste) -> bool:
        """Turn a paste of nothing but files into attachments. A terminal pastes what is dropped."""
        if not (isinstance(event, events.Paste) and (files := _files_in(event.text))):
            return super().take_text(event)
        mentions = {printable(f'@"{file}"'): file for file in files}
        self._pasted |= mentions
        row, column = self.cursor_location
        self.put(" " * bool(self.document[row][:column][-1:].strip()) + " ".join(mentions) + " ")
        return True

    def on_text_area_changed(self) -> None:
        self.update_completions()

    on_text_area_selection_changed = on_text_area_changed

    def on_blur(self) -> None:
        self._show([])

    def update_completions(self) -> None:
        """Bring the list up to date. Keys call this too, as they may overtake a change's event."""
        if self._completing == (current := (word := self._word, len(self.paths))):
            return
        was_command = bool(self._completing and self._completing[0].startswith("/"))
        self._completing = current
        if word.startswith("@"):
            files = [_Offer(_mention(path)) for path in fuzzy(word[1:], self.paths)]
            self._show(files)
            self.run_exclusive(partial(self._add_symbols, word, files))
        else:
            self._show(self._commands(word[1:]) if word else [])
            if word and not was_command:
                self.run_background(self._add_custom_commands())

    def action_move(self, direction: int) -> None:
        self.update_completions()
        edge = self.navigator.is_first_wrapped_line, self.navigator.is_last_wrapped_line
        if self.completions.display:
            (self.completions.action_up, self.completions.action_down)[direction > 0]()
        elif edge[direction > 0](self.cursor_location) and not self.read_only:
            self._recall(direction)
        else:
            (self.action_cursor_up, self.action_cursor_down)[direction > 0]()

    def action_complete(self) -> None:
        if row := self._offered():
            self._take(row, may_run=False)
        else:
            super().action_complete()

    def action_send(self) -> None:
        row = self._offered()
        if row and isinstance(row.key, _Offer) and (row.key.action or row.key.text != self._word):
            self._take(row)
        else:
            self._recalled = []
            super().action_send()

    def action_leave(self) -> None:
        if self._offered():
            self._show([])
        else:
            super().action_leave()

    @property
    def _word(self) -> str:
        """The mention or the command that ends at the cursor, with its `@` or `/`."""
        row, column = self.cursor_location
        before = self.document[row][max(column - 300, 0) : column]
        if self.document.line_count == 1 and _COMMAND.fullmatch(self.document[0]):
            return self.document[0]
        return found[1] if (found := _MENTION.search(before)) else ""

    def _offered(self) -> Row | None:
        self.update_completions()
        return self.completions.current if self.completions.display else None

    def _commands(self, typed: str) -> list[_Offer]:
        usable = {
            action.id.replace("_", "-"): action
            for action in self.workbench.keymap.catalog.values()
            if action.section != Section.LISTS and not self.page.why_disabled(action)
        }
        actions = {f"/{n}": _Offer(f"/{n}", each.tooltip, each.id) for n, each in usable.items()}
        offers = actions | self._custom
        names = [name[1:] for name in offers if typed.casefold() in name]
        if not typed:
            names = [name[1:] for name in self._custom | actions]
        return [offers[f"/{name}"] for name in (fuzzy(typed, names) if typed else names)]

    async def _add_custom_commands(self) -> None:
        await self.workbench.is_ready.wait()
        custom = {}
        for each in (await self.workbench.backend.inventory()).found:
            if each.usage:
                name, _, hint = each.usage.partition(" ")
                custom[name.casefold()] = _Offer(name, one_line(f"{hint} {each.description}"))
        if self._custom != custom:
            self._custom = custom
            if self.has_focus and self._word.startswith("/"):
                self._show(self._commands(self._word[1:]))

    async def _add_symbols(self, word: str, files: list[_Offer]) -> None:
        await self.workbench.is_ready.wait()
        repository = self.workbench.backend.repository
        found = await asyncio.to_thread(symbols, repository, self.commit, word[1:], self.paths)
        is_closed = files and not self.completions.display
        if found and word == self._word and self.has_focus and not is_closed:
            exact = [offer for offer in files if word[1:].casefold() in offer.text.casefold()]
            offers = [*exact, *(_Offer(_mention(name), "symbol") for name in found), *files]
            self._show(list(dict.fromkeys(offers)), afresh=not self.completions.cursor)

    def _show(self, offers: Sequence[_Offer], *, afresh: bool = True) -> None:
        rows = [Row(Spread(line(o.text), line((o.about, "muted"))), key=o) for o in offers]
        self.completions.show(rows, afresh=afresh)
        if self.completions.display != bool(rows):
            self.completions.display = bool(rows)
            self.page.update()

    def _take(self, row: Row, *, may_run: bool = True) -> None:
        offer, (line_number, column) = row.key, self.cursor_location
        assert isinstance(offer, _Offer)
        if offer.action and may_run:
            self.clear()
            self.page.leave_box()
            self.run_background(self.page.run_shortcut(offer.action))
        elif offer.action:
            self._set_text(offer.text)
        else:
            start = (line_number, column - len(self._word))
            text = printable(offer.text) + " " * offer.text.startswith("/")
            self.replace(text, start, self.cursor_location, maintain_selection_offset=False)
            self._close_list()

    def _recall(self, direction: int) -> None:
        """Show an earlier or a later text. What was typed into each is kept until one is sent."""
        if not self._recalled:
            self._recalled = [*reversed(dict.fromkeys(reversed(self.earlier_texts()))), ""]
            self._position = len(self._recalled) - 1
        self._recalled[self._position] = self.text
        if 0 <= self._position + direction < len(self._recalled):
            self._position += direction
            self._set_text(printable(self._recalled[self._position]))
            self._close_list()

    def _set_text(self, text: str) -> None:
        self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)

    def _close_list(self) -> None:
        self._completing = (self._word, len(self.paths))
        self._show([])


def _mention(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"


def _files_in(pasted: str) -> list[Path]:
    """Return the files that a paste names by their whole paths, unless it has other text too."""
    if len(pasted := pasted.strip()) > _MAX_PASTED_PATHS:
        return []
    readings = [[pasted]]
    with suppress(ValueError):
        readings.append(shlex.split(pasted))
    for words in readings:
        names = [unquote(urlsplit(w).path) if w.startswith("file://") else w for w in words]
        files = [Path(os.path.expanduser(name)) for name in names]  # noqa: PTH111
        if all(file.is_absolute() and os.path.isfile(file) for file in files):  # noqa: PTH113
            return files
    return []
