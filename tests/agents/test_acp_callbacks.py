"""The answers that a hosted agent gets to its requests."""

import asyncio

import pytest

from workbench.agents.acp.callbacks import Callbacks


class OneFile:
    def __init__(self, text):
        self.text = text

    async def read(self, path):
        return self.text


@pytest.mark.parametrize("character", ["\f", "\x85", "\u2028"])
def test_only_a_line_feed_ends_a_line_of_a_partial_read(character):
    callbacks = Callbacks()
    callbacks.listener = OneFile(f"one{character}still one\r\ntwo\nthree")

    def read(**lines):
        return asyncio.run(callbacks.read_text_file("notes.txt", **lines)).content

    assert read(line=2, limit=1) == "two\n"
    assert read() == callbacks.listener.text
