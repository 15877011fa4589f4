"""Opening a line of a session's files in the user's editor."""

import pytest

from tests.support.scripts import ONE_TASK
from tests.support.serving import use_editor
from workbench import Project, WorkbenchError

pytestmark = pytest.mark.thorough

_TO_POW = """sed 's/side\\*\\*2/pow(side, 2)/' "$path" > "$path.new" && mv "$path.new" "$path" """


@pytest.fixture
def session(bench, model):
    (bench.root / "link.py").symlink_to(bench.root / "shapes.py")
    bench.commit({"-q $(id) {line}.txt": "one\n"})
    model.script = ONE_TASK
    bench.run()
    return Project.open(bench.root).session("last")


def test_an_edit_of_a_tasks_file_is_tested_and_lands(bench, session, monkeypatch, tmp_path):
    arguments, messages = use_editor(monkeypatch, tmp_path, _TO_POW), []
    session.edit("shapes.py", 5, task="a", on_message=messages.append)
    assert arguments() == ["+5", "./shapes.py"]
    assert "Your change to shapes.py" in messages[0]

    assert bench.resume()["tasks"][0]["tested"]
    assert "pow(side, 2)" in bench.landed("shapes.py")
    assert bench.git("status", "--porcelain") == ""
    bench.verify()


@pytest.mark.smoke
def test_with_no_task_it_shows_a_copy_of_the_heads_file(bench, session, monkeypatch, tmp_path):
    use_editor(monkeypatch, tmp_path, f'cp "$path" {tmp_path}/shown; {_TO_POW}')
    events, messages = len(session.events()), []
    session.edit("shapes.py", 5, on_message=messages.append)
    assert (tmp_path / "shown").read_text() == bench.landed("shapes.py")
    assert "read-only copy" in messages[0]
    assert len(session.events()) == events


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vim", ["+1", "./-q $(id) {line}.txt"]),
        ("code", ["--wait", "--goto", "./-q $(id) {line}.txt:1"]),
        ("hx", ["./-q $(id) {line}.txt:1"]),
    ],
)
def test_each_editor_gets_the_place_in_its_own_form(session, monkeypatch, tmp_path, name, expected):
    arguments = use_editor(monkeypatch, tmp_path, name=name)
    session.edit("-q $(id) {line}.txt", task="a")
    assert arguments() == expected
    assert not session.state().has_new_work


def test_what_cannot_be_opened_changes_nothing(session, monkeypatch, tmp_path):
    arguments, events = use_editor(monkeypatch, tmp_path), len(session.events())
    for path in ("link.py", "tests", "missing.py", "../project/shapes.py"):
        with pytest.raises(WorkbenchError, match="no ordinary file"):
            session.edit(path, task="a")
    monkeypatch.setenv("VISUAL", "no-such-editor --wait")
    with pytest.raises(WorkbenchError, match=r"Set \$EDITOR"):
        session.edit("shapes.py", task="a")
    assert (arguments(), len(session.events())) == ([], events)
