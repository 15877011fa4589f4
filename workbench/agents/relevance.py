"""Scoring the names of symbols and files by the words that they share with a goal."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_MAX_WORDS = 60
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_ENDING = re.compile(r"(?<=...)(ies|ie|ing|ed|es|(?<!s)s|e|y)$")
_TOKEN = re.compile(r"`?[\w./:-]*\w[`(]?")
_LOOKS_LIKE_CODE = re.compile(r"[`(_]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w(\.|::)\w")
_FILE_PREFIX = re.compile(r".*\.\w+::")
_COMMON_WORDS = """
    about accept add after all allow also and any are because been before bug but can change code
    could does each every feature file fix for from function has have how implement improve
    instead into its just let like make method more must need new not now once one only other our
    out please same should some still such support test than that the their them then there these
    they this two typo update use using want was way were what when where which while why will
    with without work would you your
"""


@lru_cache(maxsize=65_536)
def words_of(text: str) -> frozenset[str]:
    """Return the stems of the words in `text`. `parseDates` and `parse_date` have the same ones."""
    words = (word.lower() for word in _WORD.findall(text))
    return frozenset(_ENDING.sub("", word) for word in words if len(word) > 2)


class Relevance:
    """Scores names by their relevance to a goal. A word that few files have weighs more."""

    def __init__(self, goal: str) -> None:
        tokens = _TOKEN.findall(goal)
        code = [token.strip("`(") for token in tokens if _LOOKS_LIKE_CODE.search(token)]
        paths = (token.strip("`(").removeprefix("./").partition(":")[0] for token in tokens)
        self._path_endings = tuple(f"/{path}" for path in paths if "." in path)
        symbols = [_FILE_PREFIX.sub("", token).replace("::", ".") for token in code]
        self._symbol_endings = tuple(f".{symbol}" for symbol in symbols)
        common = words_of(_COMMON_WORDS)
        ordered = (word for token in (*code, *tokens) for word in sorted(words_of(token) - common))
        self._words = frozenset(list(dict.fromkeys(ordered))[:_MAX_WORDS])
        self._weights = dict.fromkeys(self._words, 1.0)
        names = (symbol.rpartition(".")[2].lower() for symbol in symbols[:_MAX_WORDS])
        self.terms = sorted(self._words | {n for n in names if len(n) > 2 and n.isidentifier()})
        """The texts, in lower case, of which a relevant name contains at least one."""

    def weigh(self, files: Iterable[Iterable[str]], total: int) -> None:
        """Set the weights, given the names in each of `total` files that has any of the words."""
        counts = Counter(
            word for names in files for word in self._words & set().union(*map(words_of, names))
        )
        self._weights = {word: math.log(1 + total / (counts[word] or 1)) for word in self._words}

    def names_file(self, path: str) -> bool:
        """Return whether the goal mentions `path`, or its last components."""
        return f"/{path}".endswith(self._path_endings)

    def names_symbol(self, path: str, name: str) -> bool:
        """Return whether the goal has `name` as code, such as `parse_date` or `Stack.push`."""
        module = path.rpartition("/")[2].partition(".")[0]
        return f".{module}.{name}".endswith(self._symbol_endings)

    def score(self, name: str, place: str = "") -> float:
        """Score `name`, which is in the file or class `place`.

        The score is 0 unless the goal has at least half of the name's words.
        """
        own = words_of(name)
        shared = own & self._words
        if not shared or 2 * len(shared) < len(own):
            return 0
        nearby = (words_of(place) & self._words) - shared
        return self._weight(shared) * len(shared) / len(own) + self._weight(nearby) / 2

    def _weight(self, words: Iterable[str]) -> float:
        return math.fsum(self._weights[word] for word in words)
