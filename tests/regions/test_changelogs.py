"""Changelogs in which both sides add sections."""

import pytest

from tests.support.regions import merged

# A file with a gap, a release heading, a heading within a release, and what ends a list.
STYLES = {
    "markdown": ("# Log\n\n§## 1.0\n\n- Old.\n", "## {}\n\n", "### {}\n\n", "\n"),
    "tight": ("# Log\n\n§## 1.0\n- Old.\n", "## {}\n", "### {}\n", "\n"),
    "no blank lines": ("# Log\n§## 1.0\n- Old.\n", "## {}\n", "### {}\n", ""),
    "same headings below": ("§## 1.0\n\n### Added\n\n- Old.\n", "## {}\n\n", "### {}\n\n", "\n"),
    "underlined": ("Log\n===\n\n§1.0\n---\n\n- Old.\n", "{}\n-------\n\n", "{}\n~~~~~~~\n\n", "\n"),
    "overlined": ("§===\n1.0\n===\n- Old.\n", "=======\n{}\n=======\n", "{}\n-------\n", "\n"),
    "asciidoc": ("= Log\n\n§== 1.0\n\n- Old.\n", "== {}\n\n", "=== {}\n", "\n"),
    "plain": ("§1.0\n- Old.\n", "{}\n", "{}:\n", "\n"),
    "bold": ("# Log\n\n§## 1.0\n\n- Old.\n", "## {}\n\n", "**{}**\n\n", "\n"),
}


def shared(base, ours, theirs, path="CHANGES.md"):
    return merged(path, base, ours, theirs, is_list=True)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ({"": "a"}, {"": "c"}, {"": "ac"}),
        ({"": "ab"}, {"": "ac"}, {"": "abc"}),
        ({"Added": "a"}, {"Added": "c"}, {"Added": "ac"}),
        ({"Added": "a"}, {"Fixed": "c"}, {"Added": "a", "Fixed": "c"}),
        ({"Added": "a"}, {"": "c"}, {"": "c", "Added": "a"}),
        ({"Added": "a", "Removed": "b"}, {"Added": "c"}, {"Added": "ac", "Removed": "b"}),
        ({"Added": "a", "Removed": "b"}, {"Removed": "c"}, {"Added": "a", "Removed": "bc"}),
        ({"A": "a", "B": "b"}, {"B": "c", "A": "d"}, {"A": "ad", "B": "bc"}),
    ],
)
def test_each_entry_stays_under_its_heading(style, ours, theirs, both):
    file, release, heading, end = STYLES[style]

    def written(lists):
        parts = (
            (heading.format(title) if title else "") + "".join(f"- {e}\n" for e in entries) + end
            for title, entries in lists.items()
        )
        return file.replace("§", release.format("Unreleased") + "".join(parts))

    for ending in ("\n", "\r\n"):
        texts = (file.replace("§", ""), *map(written, (ours, theirs, both)))
        *versions, expected = (text.replace("\n", ending) for text in texts)
        assert shared(*versions) == expected


BASE = "# Log\n\n## Unreleased\n\n<1>### Changed\n\n- Old.\n<2>\n## 1.0\n\n- Older.\n<3>"


def filled(first="", second="", third=""):
    return BASE.replace("<1>", first).replace("<2>", second).replace("<3>", third)


def test_a_heading_that_is_added_at_two_spots_is_kept_once():
    ours, theirs = filled("### Fixed\n\n- a\n\n"), filled(second="\n### Fixed\n\n- b\n")
    assert shared(filled(), ours, theirs) == filled("### Fixed\n\n- a\n- b\n\n")


def test_a_heading_is_recognized_in_another_spelling():
    ours, theirs = filled("### Fixed\n\n- a\n\n"), filled("### [fixed]\n\n- b\n\n")
    assert shared(filled(), ours, theirs) == filled("### Fixed\n\n- a\n- b\n\n")


def test_an_entry_stays_above_a_new_heading_that_touches_it():
    ours, theirs = filled(second="### Fixed\n- a\n"), filled(second="- b\n")
    both = filled(second="- b\n### Fixed\n- a\n")
    assert shared(filled(), ours, theirs) == shared(filled(), theirs, ours) == both


def test_an_entry_stays_above_a_release_heading_at_the_same_spot():
    base, ours, theirs, both = (
        f"## Unreleased\n{new}- Old.\n" for new in ("", "## 1.1\n", "- a\n", "- a\n## 1.1\n")
    )
    assert shared(base, ours, theirs) == shared(base, theirs, ours) == both


def test_what_is_unreleased_comes_above_a_new_release():
    old, release, unreleased = "## 1.0\n- Old.\n", "## 1.1\n- a\n\n", "## Unreleased\n- b\n\n"
    assert shared(old, release + old, unreleased + old) == unreleased + release + old


def test_a_comment_in_a_code_block_is_no_heading():
    ours, theirs = (f"- {name}\n\n```sh\n# Run\n{name}\n```\n" for name in "ab")
    both = filled(second=ours + theirs)
    assert shared(filled(), filled(second=ours), filled(second=theirs)) == both


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(filled("## 1.1\n\n"), filled(second="- a\n"), id="released meanwhile"),
        pytest.param(
            filled(second="\n## 1.1 (May)\n\n- a\n"),
            filled(second="\n## 1.1 (June)\n\n- b\n"),
            id="one version with two dates",
        ),
        pytest.param(filled(third="\n[1]: a.md\n"), filled(third="\n[1]: b.md\n"), id="link"),
        pytest.param(filled(third="\n.. _a: a\n"), filled(third="\n.. _a: b\n"), id="target"),
    ],
)
@pytest.mark.parametrize("path", ["CHANGES.md", "NEWS"])
def test_insertions_that_change_each_other_s_meaning_are_refused(path, ours, theirs):
    assert shared(filled(), ours, theirs, path) == shared(filled(), theirs, ours, path) == set()
