import pytest

from workbench.changes.commit_message import styled


@pytest.mark.parametrize(
    ("history", "title", "paths", "subject"),
    [
        ("feat(cli): add x", "Fix the parser", ["a.py"], "fix: fix the parser"),
        ("fix: mend y", "Explain the flags", ["README.md"], "docs: explain the flags"),
        ("fix: mend y", "feat(api): Add paging", [], "feat(api): add paging"),
        ("Add a thing.", "add paging", [], "Add paging."),
        ("Add a thing", "feat: add paging.", [], "Add paging"),
        ("add a thing", "HTTPError is raised sooner", [], "HTTPError is raised sooner"),
    ],
)
def test_a_subject_takes_the_habits_of_recent_history(history, title, paths, subject):
    assert styled(title, [history] * 5, paths) == subject


def test_two_commits_make_no_habit():
    assert styled("Add paging", ["fix: mend y"] * 2) == "Add paging"
