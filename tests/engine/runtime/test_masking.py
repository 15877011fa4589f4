"""Whatever an effect records is masked, even a secret that was cut in two on the way."""

import pytest

from workbench import events
from workbench.engine.runtime.masking import mask_event
from workbench.events import Reason
from workbench.events.messages import ToolCall
from workbench.events.plans import Task
from workbench.text import clip, last, one_line
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

KEY = "sk-test-Zq8vN3xW7pLk2mR9tYb4"
MASK = "[secret OPENAI_API_KEY]"


@pytest.fixture
def secrets(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return Secrets(Repository.around(bench.root))


@pytest.mark.parametrize("cut", [clip, last, one_line])
def test_no_cut_leaves_a_piece_of_a_secret(secrets, cut):
    text = f"The key is {KEY}, {'and so on ' * 20}and again {KEY} at the end."
    pieces = {KEY[start : start + 4] for start in range(len(KEY) - 3)}
    for limit in range(2, len(text)):
        assert not [piece for piece in pieces if piece in secrets.mask(cut(text, limit))], limit


def test_text_beside_an_elision_is_otherwise_left_alone(secrets):
    text = f"Wait… {clip('ordinary words ' * 9, 40)} sk…"
    assert secrets.mask(text) == text


@pytest.mark.parametrize(
    "event",
    [
        events.TaskFailed(reason=KEY),
        events.VerdictReached.of(False, KEY),
        events.WriteRefused(reason=KEY, output=KEY),
        events.PauseRequested(reason=Reason.BLOCKED, detail=KEY),
        events.ToolFinished(
            call="1", tool="x", result=KEY, plan=(Task(id="a", title=KEY, writes=()),)
        ),
        events.ModelReplied(
            model="acp:x", seen=1, text=KEY, calls=(ToolCall(id="1", name="finish", arguments=KEY),)
        ),
    ],
    ids=lambda event: event.type,
)
def test_free_text_is_masked(secrets, event):
    assert mask_event(event, secrets).model_dump_json() == event.model_dump_json().replace(
        KEY, MASK
    )


def test_a_hosted_agents_edit_stays_exact_for_replay(secrets):
    edit = ToolCall(id="1", name="write_file", arguments=KEY)
    assert mask_event(events.ModelReplied(model="acp:x", seen=1, calls=(edit,)), secrets).calls == (
        edit,
    )


def test_a_window_that_lies_inside_a_secret_is_masked(secrets):
    assert secrets.mask(f"…{KEY[6:-1]}…") == f"…{MASK}…"
