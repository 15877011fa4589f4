"""The languages whose files have regions. Each has a grammar wheel and query files."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib import import_module, resources
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query


class Grammar(NamedTuple):
    module: str
    queries: tuple[str, ...]
    """The names of files in `queries/`. The README there lists the captures."""
    suffixes: tuple[str, ...]
    entry: str = "language"
    declares_first: bool = False
    """Whether a name must be declared above its uses, even uses in function bodies."""
    is_prose: bool = False
    """Whether the regions are headings, whose names may repeat."""


_TYPESCRIPT = ("ecmascript", "typescript")
# A `.h` file may be C or C++, and the C++ grammar also parses C.
_CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")

GRAMMARS = (
    Grammar("tree_sitter_c", ("c",), (".c",), declares_first=True),
    Grammar("tree_sitter_c_sharp", ("csharp",), (".cs",)),
    Grammar("tree_sitter_cpp", ("c", "cpp"), _CPP_SUFFIXES, declares_first=True),
    Grammar("tree_sitter_go", ("go",), (".go",)),
    Grammar("tree_sitter_java", ("java",), (".java",)),
    Grammar(
        "tree_sitter_javascript", ("ecmascript", "javascript"), (".js", ".jsx", ".mjs", ".cjs")
    ),
    Grammar("tree_sitter_markdown", ("markdown",), (".md", ".markdown"), is_prose=True),
    Grammar("tree_sitter_python", ("python",), (".py", ".pyi")),
    Grammar("tree_sitter_ruby", ("ruby",), (".rb", ".rake")),
    # In Rust only macros must be declared first, but applying the rule to all names is safe.
    Grammar("tree_sitter_rust", ("rust",), (".rs",), declares_first=True),
    Grammar("tree_sitter_typescript", _TYPESCRIPT, (".ts", ".mts", ".cts"), "language_typescript"),
    Grammar("tree_sitter_typescript", _TYPESCRIPT, (".tsx",), "language_tsx"),
)

CODE_SUFFIXES = tuple(s for grammar in GRAMMARS if not grammar.is_prose for s in grammar.suffixes)

_DOCUMENTS = (".adoc", ".mdx", ".rst")
_BY_SUFFIX = {suffix: grammar for grammar in GRAMMARS for suffix in grammar.suffixes}


def grammar_for(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


def is_prose(path: str) -> bool:
    """Return whether `path` is a document, whether or not it has regions."""
    grammar = grammar_for(path)
    return grammar.is_prose if grammar else PurePosixPath(path).suffix.lower() in _DOCUMENTS


@cache
def load(grammar: Grammar) -> tuple[Language, Query]:
    language = Language(getattr(import_module(grammar.module), grammar.entry)())
    folder = resources.files(__package__) / "queries"
    source = "\n".join((folder / f"{name}.scm").read_text("utf-8") for name in grammar.queries)
    return language, Query(language, source)


@lru_cache(maxsize=8)
def syntax_tree(grammar: Grammar, source: bytes) -> Node:
    """Parse `source`, and return the root of its syntax tree."""
    return Parser(load(grammar)[0]).parse(source).root_node
