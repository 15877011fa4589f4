import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.events import globs


def paths(names):
    return st.lists(names, min_size=1, max_size=5).map("/".join)


@settings(max_examples=500)
@given(
    paths(st.just("**") | st.text("a[*?", min_size=1, max_size=4)),
    paths(st.text("a[\n", min_size=1, max_size=3)),
)
def test_matching_a_path_agrees_with_intersecting_it(glob, path):
    assert globs.matches(glob, path) == globs.intersect(globs.pattern(glob), globs.literal(path))


def test_many_wildcards_do_not_make_matching_endless():
    assert not globs.matches("**/*a*a*a*a*a*a*/" * 12 + "b", "/".join(["a" * 60] * 60))


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("*.{ts,tsx}", ["*.ts", "*.tsx"]),
        ("{a,b{1,2}}/{x,}", ["a/x", "a/", "b1/x", "b1/", "b2/x", "b2/"]),
        ("{{name}}/a,b", ["{{name}}/a,b"]),
        (r"\{a,b}", [r"\{a,b}"]),
        ("{a,b", ["{a,b"]),
    ],
)
def test_braces_expand_as_in_a_shell(text, expanded):
    assert globs.expand_braces(text) == expanded
