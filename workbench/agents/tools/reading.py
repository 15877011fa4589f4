"""The tools that only look. Each answer is bounded, and says what it left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from workbench.agents import tools
from workbench.agents.tools import ToolError
from workbench.agents.tools.editing import FileText
from workbench.agents.tools.paths import readable, relative
from workbench.regions.parse.mentions import mentions
from workbench.regions.parse.outline import Outline, Region, RegionKind
from workbench.regions.parse.reader import outline
from workbench.text import clip, counted
from workbench.workspace.worktree import Worktree

Reading = tools.ReadFile | tools.Search | tools.ListFiles | tools.OutlineFile | tools.FindSymbol

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_ANSWER = 40_000
MAX_LINE = 1000
_MAX_FILES_SEARCHED = 100
_MAX_LISTED = 400


def look(worktree: Worktree, tool: Reading) -> str:
    match tool:
        case tools.ReadFile():
            return _read_file(worktree, tool)
        case tools.Search():
            return _search(worktree, tool)
        case tools.ListFiles():
            paths = worktree.git.names("ls-files", "-z", "--", *_pathspec(worktree, tool.path))
            return "\n".join(_folded(paths, _MAX_LISTED)) or "No files."
        case tools.OutlineFile():
            found = outline(tool.path, _content(worktree, tool.path)[0])
            rows = [_definition(found, symbol) for symbol in found.symbols()] if found else []
            return _bounded(rows) or f"{tool.path} has no symbols. It is claimed as a whole."
        case tools.FindSymbol():
            return _find_symbol(worktree, tool.name.rpartition("::")[2])


def _folded(paths: Sequence[str], limit: int) -> list[str]:
    """`paths`, with deep folders shown as counts until there are no more than `limit` rows."""
    deepest = max((path.count("/") for path in paths), default=0) + 1
    for depth in range(deepest, 0, -1):
        groups = Counter(
            "/".join(names[:depth]) + ("/" if len(names) > depth else "")
            for names in (path.split("/") for path in paths)
        )
        if len(groups) <= limit:
            break
    rows = [
        f"{name} ({counted(n, 'file')})" if name.endswith("/") else name
        for name, n in groups.items()
    ]
    return rows if len(rows) <= limit else [*rows[:limit], f"[and {len(rows) - limit:,} more]"]


def _content(worktree: Worktree, path: str) -> tuple[bytes, int]:
    """The start of a file, and its size."""
    file = readable(worktree, path)
    if not file.is_file():
        what = "is a folder" if file.is_dir() else "is not a file here"
        raise ToolError(f"{path} {what}. list_files shows what there is.")
    with file.open("rb") as stream:
        return stream.read(MAX_FILE_BYTES), file.stat().st_size


def _read_file(worktree: Worktree, tool: tools.ReadFile) -> str:
    data, size = _content(worktree, tool.path)
    if not (text := FileText.decode(data)):
        return f"{tool.path} is a binary file of {size:,} bytes."
    lines, first = text.lines, max(tool.start or 1, 1)
    wanted = lines[first - 1 : tool.end if tool.end and tool.end > 0 else None]
    rows = [f"{n}\t" + line.rstrip("\r\n") for n, line in enumerate(wanted, first)]
    answer = _bounded(rows, "Give `start` to read on") or f"It has {counted(len(lines), 'line')}."
    if size > len(data):
        answer += f"\n[Only the first {len(data):,} of its {size:,} bytes can be read this way.]"
    return answer


def _search(worktree: Worktree, tool: tools.Search) -> str:
    files = _grep(worktree, "-l", "-P", tool.pattern, _pathspec(worktree, tool.path))
    searched = [f":(literal){path}" for path in files[:_MAX_FILES_SEARCHED]]
    rows = _grep(worktree, "-n", "-P", tool.pattern, searched) if files else []
    answer = _bounded([clip(row, 300) for row in rows], "Narrow the search", MAX_ANSWER // 2)
    if rest := len(files) - len(searched):
        answer += f"\n[{counted(rest, 'more file')} match too.]"
    return answer or "No matches."


def _grep(worktree: Worktree, show: str, syntax: str, pattern: str, paths: list[str]) -> list[str]:
    if "\0" in pattern:
        raise ToolError("A pattern cannot hold a NUL.")
    reply = worktree.git.attempt(
        "grep", "-I", "--no-color", show, syntax, "-e", pattern, "--", *paths
    )
    if reply.status > 1 and "Perl" in reply.errors:  # this git was built without PCRE
        return _grep(worktree, show, "-E", pattern, paths)
    if reply.status > 1:
        raise ToolError(f"That is not a valid search: {reply.errors}")
    return reply.output.decode(errors="replace").split("\n")[:-1]


def _find_symbol(worktree: Worktree, name: str) -> str:
    word = name.rpartition(".")[2]
    files = _grep(worktree, "-l", "-Fw", word, []) if word else []
    definitions: list[str] = []
    uses: list[str] = []
    for path in files[:_MAX_FILES_SEARCHED]:
        if not (file := worktree.files / path).is_file() or file.is_symlink():
            continue
        if not (found := outline(path, _content(worktree, path)[0])):
            uses.append(f"{path} mentions it")
            continue
        defined = {
            symbol.row: f"{path}::{_definition(found, symbol)}"
            for symbol in found.symbols()
            if f".{symbol.name}".endswith(f".{name}")
        }
        definitions += defined.values()
        rows = {row for text, row, _ in mentions(path, found.source) if text == word}
        uses += _uses(path, found, sorted(rows - defined.keys()))
    rest = len(files) - _MAX_FILES_SEARCHED
    uses += [f"[{counted(rest, 'more file')} mention it.]"] if rest > 0 else []
    answer = ["Defined:", *(definitions or ["nowhere"]), "", "Used:", *(uses or ["nowhere"])]
    return _bounded(answer, limit=MAX_ANSWER // 2)


def _uses(path: str, found: Outline, rows: list[int]) -> Iterator[str]:
    for row in rows:
        region = found.around(row)
        place = "" if region.kind is RegionKind.FILE else f" in {region.name}"
        yield f"{path}:{row + 1}{place}: {_line(found, row)}"


def _definition(found: Outline, symbol: Region) -> str:
    return f"{symbol.name}  [{symbol.start + 1}-{symbol.end}]  {_line(found, symbol.row)}"


def _line(found: Outline, row: int) -> str:
    return found.lines[row].decode(errors="replace").strip()[:160]


def _pathspec(worktree: Worktree, path: str | None) -> list[str]:
    """A path that exists is that path, whatever characters it has. Any other is a glob."""
    if not (path and (name := relative(worktree, path))):
        return []
    return [f":(literal){name}" if (worktree.files / name).exists() else f"./{name}"]


def _bounded(rows: Sequence[str], advice: str = "", limit: int = MAX_ANSWER) -> str:
    shown: list[str] = []
    for row in rows:
        shown.append(clip(row, MAX_LINE).replace("\n", " "))
        limit -= len(shown[-1]) + 1
        if limit < 0 and len(shown) < len(rows):
            rest = counted(len(rows) - len(shown), "more line")
            note = f"[{rest} left out. {advice}.]" if advice else f"[{rest} left out.]"
            return "\n".join([*shown, note])
    return "\n".join(shown)
