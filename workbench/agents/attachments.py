"""The files that come with a goal or a message: those given by `--attach`, and each `@PATH`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from workbench.agents.images import BadImage, is_image, store_image
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.listing import numbered_lines
from workbench.errors import WorkbenchError
from workbench.events.messages import Attached, Image
from workbench.text import printable
from workbench.workspace.file_text import FileText
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

MAX_FILES = 20
MAX_FILE_BYTES = 30_000_000
MAX_TEXT = 200_000
"""The most characters of text that one goal or message can have attached."""
_MAX_MENTIONED_TEXT = 40_000
_MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n]+)"|((?:\\ |[^\s"])+))""")
_AFTER_A_PATH = re.compile(r"(?:#L?[\d-]+|:[\d-]+|'s)?[.,;:!?)\]']*$")


@dataclass
class Attachments:
    """Collects the files for one text. The caller must pin the blobs of the images."""

    repository: Repository
    secrets: Secrets
    tree: str
    """The session's git tree. A mentioned file is read from it if present, or else from disk."""
    notices: list[str] = field(default_factory=list)
    _names: dict[bytes | str, str] = field(default_factory=dict)
    _texts: list[str] = field(default_factory=list)
    _images: list[Image] = field(default_factory=list)

    def add(self, name: str, text: str) -> None:
        """Add a text that the caller has read and masked."""
        try:
            self._add_text(name, name, text)
        except ToolError as error:
            self.notices.append(f"{name} is not attached: it {error}")

    def collect(self, text: str, files: Sequence[Path] = (), *, sent: str = "") -> Attached | None:
        """Return `files`, and the files that are mentioned in `text` but not in `sent`.

        Raise `WorkbenchError` if one of `files` cannot be attached. A mention that cannot be
        attached only adds a notice.
        """
        if len(files) > MAX_FILES:
            raise WorkbenchError(
                f"More than {MAX_FILES} files are attached.", "Attach fewer files."
            )
        for file in files:
            self._attach(self.repository.folder / file.expanduser())
        earlier = {_AFTER_A_PATH.sub("", mention) for mention in _mentions(sent)}
        for mention in dict.fromkeys(_mentions(text)):
            if _AFTER_A_PATH.sub("", mention) not in earlier:
                self._mention(mention)
        if not self._names:
            return None
        names, attached = tuple(self._names.values()), "\n\n".join(self._texts)
        return Attached(names=names, text=attached, images=tuple(self._images))

    def _attach(self, file: Path) -> None:
        if not os.path.isfile(file):  # noqa: PTH113 - it does not raise for a name that is too long
            raise WorkbenchError(f"{file} is not a file.", "Attach an image or a text file.")
        try:
            data = _read(file)
            if is_image(file.name, data):
                self._add_image(file.name, data)
            elif not (text := FileText.decode(data)) or data.startswith(b"%PDF"):
                raise ToolError("is neither text nor an image.")
            else:
                self._add_text(file.name, data, self.secrets.mask(printable(text.content)))
        except (BadImage, ToolError) as error:
            hint = "Attach a smaller image or text file, or commit the file and refer to its path."
            raise WorkbenchError(f"{file} {error}", hint) from error

    def _mention(self, mention: str) -> None:
        for written in dict.fromkeys([mention, _AFTER_A_PATH.sub("", mention)]):
            path, _, symbol = written.partition("::")
            try:
                if found := self._find(path):
                    self._add_mentioned(*found, symbol)
                    return
            except (BadImage, ToolError) as error:
                if written == _AFTER_A_PATH.sub("", written):
                    self.notices.append(f"@{written} is not attached: it {error}")
                    return

    def _find(self, path: str) -> tuple[str, bytes] | None:
        """Return the name and the content of the repository's file at `path`, if there is one."""
        repository = self.repository
        for folder in dict.fromkeys([repository.root, repository.folder]):
            with suppress(ValueError):  # the path is invalid, or outside the repository
                file = Path(os.path.realpath(folder / path))
                name = file.relative_to(repository.root).as_posix()
                if (entry := repository.objects.leaf(self.tree, name)) and entry.is_file:
                    _check_size(repository.objects.size(entry.id))
                    return name, repository.objects.read(entry.id)
                if os.path.isfile(file):  # noqa: PTH113
                    listing = ("ls-files", "-co", "--exclude-standard", "--", f":(literal){name}")
                    if not repository.git.ask(*listing):
                        raise ToolError("is ignored by git. Use --attach to send an ignored file.")
                    return name, _read(file)
        return None

    def _add_mentioned(self, name: str, data: bytes, symbol: str) -> None:
        if len(self._names) >= MAX_FILES:
            raise ToolError(f"exceeds the limit of {MAX_FILES} files.")
        if is_image(name, data):
            self._add_image(name, data)
            return
        try:
            listing = numbered_lines(
                name, data, self.secrets, symbol=symbol or None, limit=_MAX_MENTIONED_TEXT
            )
        except ToolError as error:
            raise ToolError(f"does not name exactly one symbol. {error}") from error
        label = f"{name}::{symbol}" if symbol else name
        self._add_text(label, label if symbol else data, listing.text)

    def _add_image(self, name: str, data: bytes) -> None:
        if data not in self._names:
            self._images.append(store_image(self.repository.objects, printable(name), data))
            self._names[data] = printable(name)

    def _add_text(self, name: str, key: bytes | str, text: str) -> None:
        if key in self._names:
            return
        if sum(map(len, self._texts)) + len(text) > MAX_TEXT:
            raise ToolError(f"would make the attached text exceed {MAX_TEXT:,} characters.")
        self._texts.append(f"## {printable(name)}, as the user attached it\n\n{text.rstrip()}")
        self._names[key] = printable(name)


def _mentions(text: str) -> Iterator[str]:
    for quoted, plain in _MENTION.findall(text):
        yield quoted or plain.replace("\\ ", " ")


def _read(file: Path) -> bytes:
    try:
        _check_size(file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise ToolError(f"cannot be read: {error.strerror}.") from error


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ToolError(f"is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
