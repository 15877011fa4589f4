"""What lands is what git itself would have committed."""

import os
import random
import unicodedata

import pytest

from tests.support.bench import statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.repository import Repository
from workbench.workspace.storage_rules import RuleViolation, conformed

pytestmark = pytest.mark.thorough

COMPOSED = "r\u00e9sum\u00e9"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)
ENCRYPTED = {".gitattributes": "private/** filter=crypt\n", "private/old": "uryyb\n"}


@pytest.fixture
def conform(bench):
    """Return a function that changes files of HEAD, and gives the files that would be stored."""

    def conform(files):
        repository = Repository.around(bench.root)
        objects, head = repository.objects, bench.git("rev-parse", "HEAD^{tree}")
        entries = {p: c and Entry(FILE, objects.write(c)) for p, c in files.items()}
        try:
            tree = conformed(repository, head, objects.with_entries(head, entries))
            return {path: objects.file(tree, path) for path in files}
        finally:
            objects.close()

    return conform


def one_task(bench, model, *turns, writes=("./",)):
    model.script = {"planner": [plan(task("a", *writes))], "coder:a": list(turns)}
    summary = bench.run()
    bench.verify()
    return summary


def changes(bench, summary):
    names = bench.git("diff", "--name-status", "--no-renames", summary["base"], summary["head"])
    return names.replace("\t", " ").splitlines()


@pytest.mark.parametrize(
    ("place", "line"),
    [
        *(
            (".gitattributes", f"f* {words}")
            for words in ("text", "text=auto", "eol=crlf", "ident")
        ),
        (".gitattributes", "* text=auto eol=lf\nf1* binary"),
        (".gitattributes", "[attr]script crlf ident\nf* script"),
        ("sub/.gitattributes", "/f* text"),
        ("other/.gitattributes", "* text"),
        (".git/info/attributes", "sub/** text"),
        (".git/config", "[core]\nrepositoryformatversion = 0\nautocrlf = input"),
        (".git/config", "[core]\nrepositoryformatversion = 0\nattributesFile = .git/mine"),
    ],
)
def test_files_are_stored_as_git_add_stores_them(bench, conform, place, line):
    bench.commit({"sub/f0": "stored with\r\n"})
    bench.write({place: f"{line}\n", ".git/mine": "* text\n"})
    if not place.startswith(".git/"):
        bench.git("add", place)
        bench.git("commit", "-qm", "Add attributes")
    chance = random.Random(0)
    pieces = [b"word " * 30, b"\r\n", b"\r\n", b"\n", b"\rx", b"\0", b"\1", b"$Id: 12 $", b"$Id$"]
    files = {f"sub/f{n}": b"".join(chance.choices(pieces, k=4)) for n in range(1, 200)}
    files["sub/f0"] = b"still\r\n"
    stored = conform(files)

    bench.write(files)
    bench.git("add", "sub")
    objects, tree = Repository.around(bench.root).objects, bench.git("write-tree")
    assert stored == {path: objects.file(tree, path) for path in files}
    objects.close()


@pytest.mark.parametrize(
    "turn", [write("build.bat", "a\r\nb\r\n"), run(r"printf 'a\r\nb\r\n' > build.bat")]
)
def test_a_crlf_script_is_clean_after_apply(bench, model, turn):
    bench.commit({".gitattributes": "*.bat text eol=crlf\n"})
    one_task(bench, model, turn, edit("build.bat", "b", "c"))
    bench.cli("apply", "last")
    os.utime(bench.root / "build.bat", (1, 1))

    assert bench.git("status", "--porcelain") == ""
    assert (bench.root / "build.bat").read_bytes() == b"a\r\nc\r\n"


@pytest.mark.smoke
def test_new_attributes_govern_new_files_and_must_suit_the_old_ones(bench, conform):
    bench.commit({"old.bat": "a\r\n"})
    assert conform({".gitattributes": b"*.cmd text\n", "new.cmd": b"a\r\n"})["new.cmd"] == b"a\n"
    assert conform({".gitattributes": b"* text=auto\n"})
    with pytest.raises(RuleViolation, match=r"old\.bat has CRLF"):
        conform({".gitattributes": b"*.bat text\n"})


@pytest.mark.parametrize("content", ["\u5bc6".encode(), b"\xe9", "a".encode("utf-16-le")])
def test_a_file_with_a_working_tree_encoding_must_convert_to_it(bench, conform, content):
    bench.commit({".gitattributes": "*.rc working-tree-encoding=ISO-8859-1\n"})
    assert conform({"a.rc": "\u00e9".encode()}) == {"a.rc": b"\xc3\xa9"}
    with pytest.raises(RuleViolation, match="working-tree-encoding"):
        conform({"a.rc": content})


@pytest.mark.parametrize(
    "files",
    [
        {"private/new": b"plain"},
        {"private/old": b"plain"},
        {"private/new": b"plain", "private/old": None, ".gitattributes": None},
        {"private/.gitattributes": b".gitattributes !filter\nold -filter\n"},
        {".gitattributes": b"private/** filter=crypt\n*.py filter=strip\n"},
        {"private/old": None, "public": b"uryyb\n"},
    ],
)
def test_a_change_that_would_need_a_filter_is_refused(bench, conform, files):
    bench.commit(ENCRYPTED)
    with pytest.raises(RuleViolation, match="git filter"):
        conform(files)


@pytest.mark.parametrize(
    "files",
    [
        {"private/old": None},
        {"private/old": None, "private/moved": b"uryyb\n"},
        {".gitattributes": b"* text=auto\nprivate/** filter=crypt\n*.png filter=lfs\n"},
    ],
)
def test_a_change_that_needs_no_filter_is_allowed(bench, conform, files):
    bench.commit(ENCRYPTED)
    assert conform(files) == files


@pytest.mark.parametrize("place", [".gitattributes", ".git/info/attributes"])
def test_a_filtered_file_is_refused_even_if_the_plan_names_it(bench, model, place):
    bench.commit({place: "private/** filter=crypt\n", "private/old": "uryyb\n"})
    turns = write("private/new", "plain\n"), run("echo plain > private/new"), run("ls private")
    summary = one_task(bench, model, *turns, writes=["private/new"])

    written, echoed, listing = model.results("coder:a")[:3]
    assert "filter 'crypt'" in written and "filter 'crypt'" in echoed and "new" not in listing
    assert changes(bench, summary) == []


@pytest.mark.parametrize(
    "path", ["Words.py", "TESTS/new.py", "Tests", "WORDS.PY/x", COMPOSED, COMPOSED.upper()]
)
def test_a_name_may_not_differ_from_another_only_in_case_or_form(bench, conform, path):
    bench.commit({DECOMPOSED: "old\n"})
    with pytest.raises(RuleViolation, match="differ only in"):
        conform({path: b"new"})


def test_a_change_of_case_and_a_collision_that_exists_already_are_allowed(bench, conform):
    bench.commit({"a/one": "1", "A/two": "2"})
    files = {"words.py": None, "Words.py": b"moved", "a/one": b"new", "A/three": b"3"}
    assert conform(files) == files


def test_the_tools_find_a_name_that_is_stored_decomposed(bench, model):
    bench.commit({f"{DECOMPOSED}/{DECOMPOSED}": "old\n"})
    typed = f"{COMPOSED}/{COMPOSED}"
    turns = call("read_file", path=typed), write(typed, "new\n"), write(f"{COMPOSED}/b", "b\n")
    one_task(bench, model, *turns)

    assert model.results("coder:a")[0] == "1\told"
    assert [bench.landed(f"{DECOMPOSED}/{name}") for name in (DECOMPOSED, "b")] == ["new\n", "b\n"]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (("ui/Button", "a\n"), ("ui/button", "b\n"), "only in case"),
        ((".gitattributes", "*.bat text\n"), ("a.bat", "b\r\n"), "has CRLF"),
    ],
)
def test_a_task_that_breaks_a_rule_only_with_another_is_sent_back(
    bench, model, first, second, reason
):
    model.script = {
        "planner": [plan(task("a", first[0]), task("b", second[0], "other"))],
        "coder:a": [write(*first).after(bench.logged("tool.finished", agent="coder:b"))],
        "coder:b": [
            write(*second),
            finish().after(bench.logged("task.landed")),
            run(f"rm {second[0]}; echo b > other"),
        ],
    }
    summary = bench.run()

    assert statuses(summary) == {"a": "landed", "b": "landed"} and reason in model.saw("coder:b")
    assert set(changes(bench, summary)) == {f"A {first[0]}", "A other"}
    bench.verify()


def test_sync_accepts_what_the_user_has_committed(bench, model):
    one_task(bench, model, write("new", "x\n"))
    bench.commit(ENCRYPTED | {"a/one": "1", "A/two": "2"})
    bench.cli("sync", "last")
    bench.resume()
    assert (bench.landed("private/old"), bench.landed("A/two")) == ("uryyb\n", "2")
    bench.cli("apply", "last")


@pytest.fixture
def ignored_data(bench):
    bench.commit({"data/rates.csv": "a,1\n", "notes.md": "Notes.\n"})
    bench.commit({".gitignore": "*.csv\nbuild/\n"})


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["git mv data/rates.csv data/b.csv"], ["A data/b.csv", "D data/rates.csv"]),
        (["git mv data b; echo b,2 >> b/rates.csv"], ["A b/rates.csv", "D data/rates.csv"]),
        (["mkdir build; git mv notes.md build"], ["A build/notes.md", "D notes.md"]),
        (["mv data/rates.csv b.csv", "git add -f b.csv"], ["A b.csv", "D data/rates.csv"]),
        (["rm data/rates.csv", "echo b,2 > data/rates.csv"], ["M data/rates.csv"]),
        (["mkdir build; cp data/* build; rm data/*"], ["D data/rates.csv"]),
    ],
)
def test_an_ignored_file_lands_if_git_tracks_it(bench, model, ignored_data, commands, expected):
    assert changes(bench, one_task(bench, model, *map(run, commands))) == expected


@pytest.mark.parametrize(
    ("command", "is_told"),
    [
        ("mv data/rates.csv b.csv; echo b,2 >> b.csv", True),
        ("mv notes.md notes.csv", True),
        ("git mv data/rates.csv b.csv", False),
        ("rm notes.md; echo other > b.csv", False),
    ],
)
def test_the_agent_is_told_of_a_move_that_cannot_land(bench, model, ignored_data, command, is_told):
    one_task(bench, model, run(command))
    assert ("git add -f" in model.results("coder:a")[0]) == is_told


@pytest.mark.parametrize("stage", ["empty", "committed", "staged"])
def test_a_nested_repository_is_not_included_with_uncommitted_changes(bench, model, stage):
    bench.write({"lab/notes": "mine\n", "draft": "mine\n"})
    bench.git("init", "-q", "lab")
    if stage != "empty":
        bench.git("-C", "lab", "commit", "-q", "--allow-empty", "-m", "Start")
    if stage == "staged":
        bench.git("add", "lab")
    model.script = {"planner": [plan(task("a", "new"))], "coder:a": [write("new", "x\n")]}
    summary = bench.run("--include-uncommitted")

    assert bench.git("diff", "--name-only", "main", summary["head"]).split() == ["draft", "new"]
    assert "not submodules are left out: lab." in " ".join(summary["notices"])
