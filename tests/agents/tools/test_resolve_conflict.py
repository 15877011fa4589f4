import pytest

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.resolve_conflict import ResolveConflict

MARKED = "a\n<<<<<<< head (conflict 2)\nours\n||||||| base\nold\n=======\ntheirs\n>>>>>>> task\nz\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"keep": ["task", "head"]}, "theirs\nours\n"),
        ({"keep": ["head"], "text": ""}, "ours\n"),
        ({"keep": []}, ""),
        ({"text": "one\ntwo"}, "one\ntwo\n"),
        ({"text": "one\n\n"}, "one\n\n"),
        ({"text": ""}, ""),
    ],
)
def test_a_conflict_is_replaced(how, expected, ending):
    before = MARKED.replace("\n", ending).encode()
    after = ResolveConflict(path="f", conflict=2, **how).apply(before)
    assert after.decode() == f"a\n{expected}z\n".replace("\n", ending)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"conflict": 1, "text": "x"}, "no conflict 1. Still open: 2"),
        ({"conflict": 2}, "Give either"),
        ({"conflict": 2, "keep": ["head"], "text": "x"}, "Give either"),
    ],
)
def test_a_call_that_is_not_clear_is_refused(how, message):
    with pytest.raises(ToolError, match=message):
        ResolveConflict(path="f", **how).apply(MARKED.encode())
