"""The tools, on real files."""

import pytest

from tests.support.model import call, edit, finish, plan, task, write
from tests.support.scripts import ONE_TASK

pytestmark = pytest.mark.thorough


def results(bench, model, turn):
    """What a coder that holds the whole repository gets for the calls of one turn."""
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [turn, finish()]}
    bench.run()
    return model.results("coder:a")


def test_reading_is_bounded_and_says_what_was_left_out(bench, model):
    files = {"blob.bin": b"\0" * 5000, "huge.txt": "a line\n" * 1_600_000, "wide.js": "x" * 2**20}
    bench.commit(files)
    reads = [call("read_file", path=name) for name in files]
    answers = results(bench, model, sum(reads, call("search", pattern="line|x")))

    assert max(map(len, answers)) < 41_000
    assert "left out" in answers[0] and "binary file of 5,000 bytes" in answers[1]
    assert "of its 11,200,000 bytes" in answers[2] and "left out" in answers[3]


@pytest.mark.smoke
def test_outline_and_find_symbol_use_the_names_of_claims(bench, model):
    turn = call("outline", path="shapes.py") + call("find_symbol", name="square")
    outline, found = results(bench, model, turn)

    assert outline.splitlines()[0] == "square  [4-5]  def square(side):"
    assert "shapes.py::square" in found and "tests/test_basics.py:4" in found


def test_a_link_is_followed_inside_the_repository_and_refused_outside(bench, model, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    (bench.root / "inner.py").symlink_to("words.py")
    (bench.root / "outer.txt").symlink_to(tmp_path / "outside.txt")
    (bench.root / "up").symlink_to(tmp_path)
    bench.commit({})
    escapes = [write(path, "x") for path in ("outer.txt", "up/new.txt", "../new.txt", "/etc/x")]
    turn = sum(escapes, edit("inner.py", "(text)", "(text='')")) + call(
        "read_file", path="outer.txt"
    )
    changed, *refusals = results(bench, model, turn)

    assert changed == "Changed words.py."
    assert all("outside the repository" in refusal for refusal in refusals)
    head = bench.json("show", "last")["head"]
    assert bench.git("diff", "--name-only", "main", head) == "words.py"
    assert (tmp_path / "outside.txt").read_text() == "private"


def test_an_edit_keeps_the_files_mode(bench, model):
    (bench.root / "shapes.py").chmod(0o755)
    bench.commit({})
    model.script = ONE_TASK
    assert bench.git("ls-tree", bench.run()["head"], "shapes.py").startswith("100755")


@pytest.mark.parametrize("name", ["pages/[id].tsx", "-rf", "a b/ü*.txt", "new\nline", ":(top)x"])
def test_a_file_may_have_any_name(bench, model, name):
    bench.commit({name: "one\n"})
    model.script = {"planner": [plan(task("a", name))], "coder:a": [edit(name, "one", "two")]}
    bench.run("--undeclared", "deny")
    bench.cli("apply", "last")

    assert (bench.root / name).read_text() == "two\n"
    bench.verify()


def test_a_path_that_the_system_refuses_is_the_calls_fault(bench, model):
    (bench.root / "loop").symlink_to("loop")
    bench.commit({})
    tools = ("read_file", "outline", "list_files")
    reads = [call(tool, path=path) for tool in tools for path in ("x" * 300, "loop/x")]
    answers = results(bench, model, sum(reads, write("x" * 300, "")))
    assert len(answers) == 7 and "too long" in answers[1]


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [
        ("gbk", "用户账号信息", "密码"),  # some of these bytes happen to be valid UTF-8
        ("shift_jis", "設定", "値"),
        ("cp1251", "Привет", "é"),
        ("latin-1", "café", "né"),
    ],
)
def test_a_file_that_is_not_utf_8_takes_only_ascii(bench, model, encoding, old, new):
    bench.commit({"old.txt": f"# {old}\nx = 1\n".encode(encoding)})
    turns = [
        call("read_file", path="old.txt"),
        edit("old.txt", "x = 1", f"x = 1  # {new}"),
        write("old.txt", f"# {new}\n"),
        edit("old.txt", "x = 1", "x = 2"),
    ]
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": turns}
    head = bench.run()["head"]

    assert sum("not UTF-8" in text for text in model.results("coder:a")) == 3
    bench.write({"old.txt": f"# {old}\nx = 2\n".encode(encoding)})
    assert bench.git("hash-object", "old.txt") == bench.git("rev-parse", f"{head}:old.txt")
    bench.verify()
