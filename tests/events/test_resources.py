import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.events.intents import Claim
from workbench.events.resources import Resource, ResourceKind, join_keys

parse = Resource.parse


@pytest.mark.parametrize(
    ("text", "resource"),
    [
        ("src/", Resource("src", kind=ResourceKind.DIRECTORY)),
        (".", Resource("", kind=ResourceKind.DIRECTORY)),
        ("./src//a/../b.py", Resource("src/b.py")),
        ("src/*.py", Resource("src/*.py", kind=ResourceKind.GLOB)),
        ("src/*/", Resource("src/*/**", kind=ResourceKind.GLOB)),
        ("app/[id].tsx", Resource("app/[id].tsx")),
        (r"what\?.md", Resource("what?.md")),
        ("a.py::Stack.push", Resource("a.py", "Stack.push")),
        ("a.rs::Stack::push", Resource("a.rs", "Stack.push")),
        ("lock:db", Resource("db", kind=ResourceKind.LOCK)),
    ],
)
def test_the_written_forms(text, resource):
    assert parse(text) == resource


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "not a path"),
        ("/etc/passwd", "outside the repository"),
        ("a/../../b", "outside the repository"),
        ("sub/.GIT/config", "belongs to git"),
        ("lock: ", "has no lock name"),
        ("a.py::", "FILE::NAME"),
        ("*.py::main", "FILE::NAME"),
        ("src/::main", "FILE::NAME"),
        ("a\\", "backslash"),
    ],
)
def test_what_is_no_resource_says_why(text, why):
    with pytest.raises(ValueError, match=why):
        parse(text)


@given(
    st.lists(st.sampled_from(["a", ":", "*", "?", "\\", " ", "\n", "é", "lock:"]), min_size=1),
    st.sampled_from(["", "f", "C.(body)", "<a/b.h>"]),
)
def test_a_file_of_any_name_survives_the_log(pieces, symbol):
    claim = Claim(resource=Resource("".join(pieces), symbol))
    assert Claim.model_validate_json(claim.model_dump_json()) == claim


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a.py::f", "a.py::g"),
        ("a.py::Stack", "a.py::Stacks"),
        ("a.py::C.(body)", "a.py::C.pop"),
        ("a.py::f", "b.py::f"),
        ("a::b", "a/b"),
        ("src/", "src2/a.py"),
        ("*.py", "src/a.py"),
        ("src/*.py", "src/*.md"),
        ("**/test_*", "src/a.py"),
        ("a?", "a"),
        ("lock:a", "lock:b"),
        ("lock:a", "./"),
        ("lock:a", "**"),
    ],
)
def test_what_cannot_share_anything_does_not_overlap(first, second):
    assert not parse(first).overlaps(parse(second))


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("./", "src/*.py"),
        ("src/", "src/a/b.py::f"),
        ("src/**/*.py", "src/a.py::f"),
        ("a.py", "a.py::f"),
        ("a.py::C", "a.py::C.pop"),
    ],
)
def test_containing_goes_one_way(outer, inner):
    assert parse(outer).contains(parse(inner))
    assert not parse(inner).contains(parse(outer))


def test_a_file_overlaps_a_folder_of_its_name_but_does_not_contain_it():
    assert parse("a").overlaps(parse("a/b"))
    assert not parse("a").contains(parse("a/b"))


# A world small enough to list, so that what a resource stands for can be found by brute force.
NAMES = ["a", "b", "ab"]
FILES = ["/".join(names) for depth in (1, 2, 3) for names in product(NAMES, repeat=depth)]
SYMBOLS = ["f", "C.x", "C.y"]


def joined(names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


written_resources = st.one_of(
    joined([*NAMES, "*", "**", "?", "a*", "*b", "?b"]),
    joined([*NAMES, "*"]).map("{}/".format),
    st.builds("{}::{}".format, joined(NAMES), st.sampled_from(["C", *SYMBOLS])),
    st.sampled_from(["./", "lock:a", "lock:b"]),
)


def meaning(text):
    if text.startswith("lock:"):
        return {text}
    path, _, symbol = text.removeprefix("./").partition("::")
    names = (f"{path}**" if text.endswith("/") else path).split("/")
    expression = "".join(
        "(/[^/]+)*" if name == "**" else "/" + name.replace("?", "[^/]").replace("*", "[^/]*")
        for name in names
    )
    files = [file for file in FILES if re.fullmatch(expression, f"/{file}")]
    return set(product(files, [name for name in SYMBOLS if name.startswith(symbol)]))


@settings(max_examples=300)
@given(st.lists(written_resources, min_size=4, max_size=4))
def test_overlap_is_symmetric_and_never_misses_a_shared_path(texts):
    meanings = {parse(text): meaning(text) for text in texts}
    for first, second in product(meanings, repeat=2):
        assert first.overlaps(second) == second.overlaps(first)
        if meanings[first] & meanings[second]:
            assert first.overlaps(second)
        if first.contains(second):
            assert meanings[second] <= meanings[first]


def test_a_backslash_escapes_a_dot_in_a_key_only():
    assert parse(r"a.json::deps.lodash\.get").names == ("deps", "lodash.get")
    assert parse(r"a.json::a\\.b").names == ("a\\", "b")
    assert parse(r"a.yml::a::b\::c").names == ("a", "b::c")
    assert parse(r"a.md::a\.b").names == ("a\\", "b")
    assert not parse(r"a.json::a\.b").overlaps(parse("a.json::a"))
    assert parse(r"a.json::a\.(top)").in_words == r"a.json::a\.(top)"


@given(st.lists(st.text("a.:\\ @/*\n", min_size=1), min_size=1))
def test_a_key_of_any_text_survives_the_log(keys):
    resource = Resource("a.toml", join_keys(keys))
    assert parse(str(resource)) == resource
    assert resource.names == tuple(keys)
