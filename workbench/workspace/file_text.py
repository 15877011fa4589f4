"""Decoding a file's text so that it can be encoded to the same bytes again.

Replay applies old edits again through this module, so its rules for a released log cannot change.
"""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
LINE = re.compile(r"[^\n]*\n|[^\n]+")
# In encodings such as Shift JIS and GBK, the second byte of a character can look like ASCII.
_WORD = re.compile(rb"(?:[\x80-\xff][@-~]?|\w)+")


@dataclass(frozen=True)
class FileText:
    """A file's text, and how to turn it back into the same bytes."""

    content: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def decode(cls, data: bytes) -> FileText | None:
        """Return the text in `data`, or None if it is binary.

        Latin-1 is not a guess at the encoding. It is only a way to keep each byte as it is.
        """
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if data.startswith(mark):
                try:
                    return cls(
                        data[len(mark) :].decode(encoding, "surrogateescape"), encoding, mark
                    )
                except UnicodeDecodeError:
                    return None
        if b"\0" in data[:8000]:
            return None
        if not data.isascii() and data.decode(errors="ignore").isascii():
            return cls(data.decode("latin-1"), "latin-1")
        return cls(data.decode(errors="surrogateescape"))

    @property
    def lines(self) -> list[str]:
        return LINE.findall(self.content)

    @property
    def ending(self) -> str:
        return "\r\n" if self.content.count("\r\n") * 2 > self.content.count("\n") else "\n"

    def encode(self, content: str) -> bytes:
        """Return `content` in this file's encoding, or raise `UnicodeEncodeError`."""
        return self.mark + content.encode(self.encoding, "surrogateescape")


def has_unknown_encoding(data: bytes) -> bool:
    """Return whether `data` is text that is neither valid UTF-8 nor marked as UTF-16."""
    if not (text := FileText.decode(data)) or text.encoding.startswith("utf-16"):
        return False
    return data.decode(errors="ignore").encode() != data


def mixes_encodings(before: bytes, after: bytes) -> bool:
    """Return whether a change to a file writes bytes whose meaning in that file is not known.

    A file in an unknown encoding can safely gain only ASCII, and words that it already contains.
    """
    if not has_unknown_encoding(before):
        return has_unknown_encoding(after)
    new_words = set(_WORD.findall(after)) - set(_WORD.findall(before))
    return not all(word.isascii() for word in new_words)
