"""Reading, writing and scratch files, in a running session."""

import re

import pytest

from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.runbooks import run_book
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import WriteFile
from workbench.agents.tools.scratch import ScratchFolder
from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree

pytestmark = pytest.mark.thorough


def read(path):
    return call("read_file", path=path)


def results(bench, model, *turns):
    """Return what a coder that holds the whole repository is told for its calls."""
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [*turns, finish()]}
    bench.run()
    return model.results("coder:a")


@pytest.fixture
def worktree(bench, tmp_path):
    found = Worktree(Repository.around(bench.root), tmp_path / "worktree")
    found.restore(bench.git("rev-parse", "HEAD^{tree}"))
    return found


@pytest.mark.smoke
def test_a_path_names_a_symbol_unless_it_is_a_file(bench, model):
    bench.commit({"shapes.py::rectangle": "literal\n", "a::b.py": "x = 1\ny = 2\n"})
    paths = ("shapes.py::square", "shapes.py::rectangle", "a::b.py::y", "gone.py::f")
    symbol, literal, both, missing = results(bench, model, *map(read, paths))

    assert symbol.startswith("4\tdef square") and "rectangle" not in symbol
    assert (literal, both) == ("1\tliteral", "2\ty = 2")
    assert missing.startswith("gone.py is not a file")


def test_an_edit_of_a_symbol_does_not_create_a_file_of_that_name(bench, model):
    bench.commit({"shapes.py::rectangle": "literal\n"})
    turns = (
        edit("shapes.py::square", "side * side", "side**2"),
        write("shapes.py::square", "def square(side):\n    return side**2\n"),
        edit("shapes.py::rectangle", "literal", "changed"),
    )
    edited, written, literal = results(bench, model, *turns)

    assert (
        edited == written == "`path` cannot be a symbol here. Use edit_file on its file, shapes.py."
    )
    assert literal == "Changed shapes.py::rectangle."


def test_appending_and_replacing_every_match_land_and_replay(bench, model):
    appends = [call("write_file", path="log.txt", content="a a\n", append=True)] * 2
    replace = call("edit_file", path="log.txt", old="a", new="b", all=True)
    told = results(bench, model, *appends, replace)

    assert told == ["Created log.txt.", "Appended to log.txt.", "Changed log.txt in 4 places."]
    assert bench.landed("log.txt") == "b b\nb b\n"
    assert bench.verify()["edits_applied"] == 3


def test_a_shortened_line_is_not_written_back(bench, model):
    bench.commit({"terms.md": "word " * 400})

    def coder(request):
        told = model.results("coder:a")
        if len(told) == 1:
            return write("terms.md", told[0].removeprefix("1\t"))
        return finish() if told else read("terms.md")

    model.script = {"planner": [plan(task("a", "./"))], "coder:a": coder}
    bench.run()
    assert "is a note from workbench" in model.results("coder:a")[1]
    assert bench.landed("terms.md") == "word " * 400


def test_the_command_in_a_warning_restores_the_tasks_own_text(bench, model):
    text = "one\ntwo\nthree\nfour\n"
    turns = [write("a b.txt", text), edit("a b.txt", "two\nthree", "# ... unchanged ...")]

    def coder(request):
        told = model.results("coder:a")
        if len(told) == 2:
            return run(re.search("`(git [^`]*)`", told[1])[1])
        return turns[len(told)] if len(told) < 2 else finish()

    model.script = {"planner": [plan(task("a", "./"))], "coder:a": coder}
    bench.run()
    assert bench.landed("a b.txt") == text


@pytest.mark.parametrize(
    ("path", "content", "has_warning"),
    [("a.json", "{}", False), ("a.json", "{", True), ("a.py", "def (", True)],
)
def test_a_result_says_whether_it_has_a_warning(bench, worktree, path, content, has_warning):
    tree = bench.git("rev-parse", "HEAD^{tree}")
    _, result = WriteFile(path=path, content=content).edit_tree(worktree, tree)
    assert result.has_warning == ("Warning:" in result.text) == has_warning


def test_commands_and_file_tools_share_scratch_files_that_never_land(bench, model):
    told = results(
        bench,
        model,
        write("$TMPDIR/sub/probe.sh", "echo a long line\n"),
        write("new.txt", "x\n"),
        edit("${TMPDIR}/sub/probe.sh", "a long line", "$((6*7))"),
        run('sh "$TMPDIR/sub/probe.sh" > "$TMPDIR/out"'),
        call("write_file", path="$TMPDIR/out", content="end\n", append=True),
        read("$TMPDIR/out"),
        write("/tmp/probe.sh", ""),
        call("outline", path="$TMPDIR/out"),
    )

    assert told[0] == "Created $TMPDIR/sub/probe.sh." and told[5] == "1\t42\n2\tend"
    assert "give $TMPDIR/probe.sh" in told[6] and "Only read_file" in told[7]
    head = bench.json("show", "last")["head"]
    assert bench.git("diff", "--name-only", "main", head) == "new.txt"
    assert bench.verify()["changes_checked"] == 1


def test_a_task_does_not_see_the_scratch_files_of_another(bench, model):
    model.script = {
        "planner": [plan(task("a", "a.txt"), task("b", "b.txt", after=["a"]))],
        "coder:a": [write("$TMPDIR/note", "a\n"), write("a.txt", "a\n")],
        "coder:b": [read("$TMPDIR/note"), write("b.txt", "b\n")],
    }
    bench.run()
    assert model.results("coder:b")[0].startswith("There is no file $TMPDIR/note.")


def test_an_agent_of_the_goal_reads_what_its_command_left(bench, model):
    model.script = {"debugger": [run('echo kept > "$TMPDIR/log"'), read("$TMPDIR/log"), finish()]}
    run_book(bench, "stages:\n  look: {agent: debugger}")
    assert model.results("debugger")[1] == "1\tkept"


def test_a_scratch_file_lasts_until_a_paused_task_resumes(bench, model):
    turns = [write("$TMPDIR/note", "kept\n"), read("$TMPDIR/note"), write("a.txt", "a\n")]
    model.script = {"planner": [plan(task("a", "a.txt"))], "coder:a": turns}
    assert bench.run("--break", "tool=read_file", status=None)["status"] == "paused"
    bench.resume()
    assert model.results("coder:a")[1] == "1\tkept"


@pytest.mark.parametrize(
    "name", ["", "../files/x", "a/../../x", "link", "dangling", "up/private", "up/x", "hard", "a"]
)
def test_a_scratch_path_reaches_only_regular_files_in_its_folder(worktree, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("private")
    (worktree.temp / "link").symlink_to(outside / "private")
    (worktree.temp / "dangling").symlink_to(outside / "x")
    (worktree.temp / "up").symlink_to(outside)
    (worktree.temp / "hard").hardlink_to(outside / "private")
    (worktree.temp / "a").mkdir()
    folder = ScratchFolder(worktree, is_seen_by_commands=True)

    with pytest.raises(ToolError, match=r"not a (regular )?file"):
        folder.file(f"$TMPDIR/{name}").write(b"changed")
    with pytest.raises(ToolError, match=r"not a (regular )?file"):
        folder.file(f"$TMPDIR/{name}").read_start()
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"private": "private"}


def test_a_named_pipe_is_refused_without_waiting(bench, model):
    turns = run('mkfifo "$TMPDIR/pipe"'), read("$TMPDIR/pipe"), write("$TMPDIR/pipe", "x")
    assert all("not a regular file" in text for text in results(bench, model, *turns)[1:])


def test_the_folder_is_known_by_its_real_path_and_refused_on_a_cluster(worktree):
    local, remote = (ScratchFolder(worktree, is_seen) for is_seen in (True, False))
    assert str(local.file(f"{worktree.temp}/a/b")) == "$TMPDIR/a/b"
    assert remote.file("$TMPDIRS/a") is None
    with pytest.raises(ToolError, match="with a command"):
        remote.file("$TMPDIR/a")
