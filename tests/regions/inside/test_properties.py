"""What holds for any two edits of one function. The edits are generated from fixed seeds."""

import random
import re
import subprocess
import time
from collections import Counter
from itertools import count

import pytest

from tests.support.edits import in_function, versions
from tests.support.regions import by_git, merged
from workbench.regions import markers
from workbench.regions.merge.file import FileMerge
from workbench.regions.parse.reader import outline

pytestmark = pytest.mark.thorough

BLOCKS = {
    "py": ("if {}:", None),
    "js": ("if ({}) {{", "}"),
    "ts": ("if ({}) {{", "}"),
    "go": ("if {} {{", "}"),
    "rs": ("if {} {{", "}"),
    "java": ("if ({}) {{", "}"),
    "rb": ("if {}", "end"),
}
SEEDS = range(40)


class Program:
    """Writes and edits the lines of a function. Each new word is unique, so it can be traced."""

    def __init__(self, language, seed):
        self.language, self.random, self.numbers = language, random.Random(seed), count()
        self.comment = "#" if language in ("py", "rb") else "//"

    def word(self):
        return f"w{next(self.numbers)}"

    def statement(self, depth=0):
        kind, word = self.random.randrange(6), self.word
        if kind == 0 and depth < 2:
            opening, closing = BLOCKS[self.language]
            body = [f"    {line}" for _ in range(2) for line in self.statement(depth + 1)]
            return [opening.format(word()), *body, f"    {word()}();", *filter(None, [closing])]
        if kind == 1:
            return [f"{self.comment} {word()}", f"{word()}(a);"]
        return [f"a.{word()} = {word()};" if kind == 2 else f"{word()}({word()});"]

    def body(self):
        return [*(line for _ in range(5) for line in self.statement()), "finish();"]

    def edited(self, lines):
        lines = list(lines)
        for _ in range(self.random.randint(1, 3)):
            row = self.random.choice(
                [n for n, line in enumerate(lines) if line.endswith(";")] or [0]
            )
            line, indent = lines[row], re.match(" *", lines[row])[0]
            has_sibling = any(re.fullmatch(indent + r"\w.*;", x) for x in lines[row + 1 : row + 2])
            choices = [
                [*(indent + new for new in self.statement()), line],
                [line, *(indent + new for new in self.statement())],
                [re.sub(r"w\d+", lambda _: self.word(), line, count=1)],
                [line.replace(");", f", {self.word()});").replace("(, ", "(")],
                [f"{line}  {self.comment} {self.word()}"],
                [] if has_sibling else [line],
            ]
            lines[row : row + 1] = self.random.choice(choices)
        return lines

    def versions(self):
        base = self.body()
        bodies = ("\n".join([*x, ""]) for x in (base, self.edited(base), self.edited(base)))
        return [in_function(self.language, body)[1] for body in bodies]


def words(text):
    return re.findall(r"w\d+", text)


def parses(path, text):
    if path.endswith(".py"):
        compile(text, path, "exec")
    return not outline(path, text.encode()).errors


def with_markers(folder, path, *sources):
    narrowed = FileMerge(path, by_git).conflicts_only(*(text.encode() for text in sources))
    for name, content in narrowed._asdict().items():
        (folder / name).write_bytes(content)
    command = ["git", "merge-file", "-p", *markers.GIT_OPTIONS, "ours", "base", "theirs"]
    return markers.numbered(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def resolved(marked, side):
    for conflict in reversed(list(markers.conflicts(marked))):
        marked = marked[: conflict.start] + getattr(conflict, side) + marked[conflict.end :]
    return marked.decode()


@pytest.mark.parametrize("language", BLOCKS)
def test_a_merge_parses_and_has_each_change_once_and_in_its_order(language):
    path, merges = f"m.{language}", 0
    for seed in SEEDS:
        base, ours, theirs = Program(language, seed).versions()
        assert merged(path, base, ours, base) == merged(path, base, base, ours) == ours
        old, mine, other = (set(words(text)) for text in (base, ours, theirs))
        expected = (mine & other) | ((mine | other) - old)
        results = merged(path, base, ours, theirs), merged(path, base, theirs, ours)
        assert isinstance(results[0], str) == isinstance(results[1], str), seed
        for result in results if isinstance(results[0], str) else ():
            merges += 1
            assert parses(path, result), seed
            assert Counter(words(result)) == Counter(expected), seed
            assert sorted(result.splitlines()) == sorted(results[0].splitlines()), seed
            for side, known in ((ours, mine), (theirs, other)):
                kept = [word for word in words(side) if word in expected]
                assert [word for word in words(result) if word in known] == kept, seed
    assert merges > len(SEEDS)


@pytest.mark.parametrize("language", BLOCKS)
def test_taking_one_side_of_every_conflict_parses_and_keeps_that_side(language, tmp_path):
    path, conflicts = f"m.{language}", 0
    for seed in SEEDS:
        base, ours, theirs = Program(language, seed).versions()
        if isinstance(merged(path, base, ours, theirs), str):
            continue
        conflicts += 1
        marked = with_markers(tmp_path, path, base, ours, theirs)
        for side, text in (("head", ours), ("task", theirs)):
            result = resolved(marked, side)
            assert parses(path, result), seed
            assert set(words(text)) - set(words(base)) <= set(words(result)), seed
    assert conflicts


@pytest.mark.smoke
@pytest.mark.parametrize("language", BLOCKS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_markers_stand_only_at_the_true_conflict(language, ending, tmp_path):
    body = "«one();\n»⟦two();\n⟧start();\nx = «1→2» + ⟦1→3⟧;\nstop(«a»);\nfinish(⟦b⟧);\n"
    path, text = in_function(language, body)
    marked = with_markers(tmp_path, path, *versions(text.replace("\n", ending)))
    (conflict,) = markers.conflicts(marked)
    assert conflict.head.strip(b" ;\r\n") == b"x = 2 + 1"
    assert conflict.task.strip(b" ;\r\n") == b"x = 1 + 3"
    assert all(code in marked for code in (b"one()", b"two()", b"stop(a)", b"finish(b)"))
    assert marked.count(ending.encode()) == marked.count(b"\n")


def long_function(size):
    both = "    «x{0} = 1\n    »⟦y{0} = 1\n    ⟧step({0})\n"
    lines = ((both if n % 10 == 0 else "    step({0})\n").format(n) for n in range(size))
    return "m.py", "def run():\n" + "".join(lines)


def many_functions(size):
    function = "def f{0}(a«, b=1»⟦, c=2⟧):\n    return g(a, {0})\n\n\n"
    return "m.py", "".join(map(function.format, range(size)))


def long_dictionary(size):
    entries = "".join(f"    'k{n}': {n},\n" for n in range(size))
    return "m.py", "D = {\n" + entries + "«    'x': 1,\n»⟦    'y': 2,\n⟧}\n"


def long_section(size):
    return "m.rst", "".join(f"- Entry {n}.\n" for n in range(size)) + "«- One.\n»⟦- Two.\n⟧"


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (long_function, 1600),
        (many_functions, 400),
        (long_dictionary, 1600),
        (long_section, 8000),
        pytest.param(long_function, 5000, marks=pytest.mark.thorough),
        pytest.param(many_functions, 4000, marks=pytest.mark.thorough),
    ],
)
def test_the_time_grows_in_step_with_the_size(make, size):
    def seconds(size):
        path, text = make(size)
        sources, start = versions(text), time.process_time()
        assert isinstance(merged(path, *sources), str)
        return time.process_time() - start

    assert seconds(size) < 3 * 8 * seconds(size // 8)


@pytest.mark.parametrize(
    ("path", "opening", "closing"),
    [("m.js", "if (a) {\n", "}\n"), ("m.js", "f(\n", ")\n"), ("m.py", "[\n", "]\n")],
)
def test_very_deep_nesting_is_refused(path, opening, closing):
    sources = versions(opening * 2000 + "f(«1→2»)\n+ g(⟦1→2⟧)\n" + closing * 2000)
    assert isinstance(merged(path, *sources), set)
    encoded = tuple(text.encode() for text in sources)
    assert FileMerge(path, by_git).conflicts_only(*encoded) == encoded
