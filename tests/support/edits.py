"""Both sides' changes to a file, written in one text.

`«new»` is our insertion and `⟦new⟧` is theirs. `«old→new»` is a replacement.
"""

import re

from tests.support.regions import merged
from workbench.regions.parse.reader import outline

_EDIT = re.compile(r"([«⟦])(?:([^»⟧]*)→)?([^»⟧]*)[»⟧]")


def version(text, *sides):
    """The text with the changes of `sides`, each of which is an opening mark."""
    return _EDIT.sub(lambda edit: edit[3] if edit[1] in sides else edit[2] or "", text)


def versions(text):
    return version(text), version(text, "«"), version(text, "⟦")


def layouts(texts):
    """The texts as they are, and with tabs and CRLF."""
    return texts, [text.replace("    ", "\t").replace("\n", "\r\n") for text in texts]


def assert_merges(path, text, expected=None):
    """Both changes are made as written, or give `expected`. The other order has the same words."""
    texts = (*versions(text), version(expected or text, "«", "⟦"))
    for base, ours, theirs, both in layouts(texts):
        assert merged(path, base, ours, theirs) == both
        swapped = merged(path, base, theirs, ours)
        assert isinstance(swapped, str), swapped
        assert sorted(re.findall(r"\w+", swapped)) == sorted(re.findall(r"\w+", both))


def assert_refused(path, text):
    """The changes are refused in either order, and not for a mistake in their syntax."""
    for base, ours, theirs in layouts(versions(text)):
        for side in (base, ours, theirs):
            found = outline(path, side.encode())
            assert not (found and found.errors), side
        for sides in ((ours, theirs), (theirs, ours)):
            result = merged(path, base, *sides)
            assert isinstance(result, set), result


_FUNCTIONS = {
    "py": "def run(a, b):\nBODY",
    "js": "function run(a, b) {\nBODY}\n",
    "ts": "function run(a: number, b: number) {\nBODY}\n",
    "go": "package m\n\nfunc run(a, b int) {\nBODY}\n",
    "rs": "fn run(a: i32, b: i32) {\nBODY}\n",
    "java": "class M {\n  void run(int a, int b) {\nBODY  }\n}\n",
    "cs": "class M {\n  void Run(int a, int b) {\nBODY  }\n}\n",
    "c": "void run(int a, int b) {\nBODY}\n",
    "cpp": "void M::run(int a, int b) {\nBODY}\n",
    "rb": "def run(a, b)\nBODYend\n",
}
LANGUAGES = tuple(_FUNCTIONS)


def in_function(language, body):
    """A file's path and text, for a function with these lines. A `;` is kept only where needed."""
    if language in ("py", "go", "rb"):
        body = body.replace(";", "")
    return f"m.{language}", _FUNCTIONS[language].replace("BODY", "".join(_indented(body)))


def _indented(text):
    is_start = was_start = True
    for character in text:
        if character in "«⟦":
            was_start = is_start
        elif character == "→":
            is_start = was_start
        elif character not in "»⟧":
            yield "    " * is_start
            is_start = character == "\n"
        yield character


def examples(**groups):
    """Parameters for a test: each example of each language, as `language, text`."""
    return [(language, text) for language, texts in groups.items() for text in texts]
