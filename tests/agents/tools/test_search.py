"""`search` shows matches as `read_file` would, and says what it did not look at."""

import pytest

from tests.support.bench import Bench
from tests.support.finding import answer, checked_out
from workbench.agents.tools.search import Search
from workbench.workspace.git import Git, GitResult


def search(bench, pattern, path=None, **more):
    return answer(bench, Search(pattern=pattern, path=path, **more))


def test_a_match_names_its_symbol_and_contexts_are_joined(bench):
    stack = "class Stack:\n    def push(self):\n        hit = 1\n        x = 2\n        hit = 3\n"
    bench.commit({"stack.py": stack + "\n\n\nprint(hit)\n"})

    assert search(bench, "hit", context=1).splitlines() == [
        "2-    def push(self):",
        "stack.py:3:        hit = 1  [in Stack.push]",
        "4-        x = 2",
        "stack.py:5:        hit = 3  [in Stack.push]",
        "6-",
        "--",
        "8-",
        "stack.py:9:print(hit)",
    ]
    assert search(bench, "x = 2") == "stack.py:4:        x = 2  [in Stack.push]"
    assert search(bench, "nowhere") == "No matches."


def test_context_is_bounded(bench):
    bench.commit({"long.txt": "a\n" * 100 + "hit\n" + "b\n" * 100})
    *rows, note = search(bench, "hit", context=10**9).splitlines()
    assert len(rows) == 41 and "at most 20" in note
    assert search(bench, "hit", context=-1) == "long.txt:101:hit"


@pytest.mark.parametrize("pattern", ["^café$", "^caf[éa$]$", "(?i)CAFÉ", "^caf"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encodings_and_line_endings_do_not_hide_a_match(bench, encoding, pattern):
    bench.commit({"menu.txt": "café\r\ntea\r\n".encode(encoding)})
    assert search(bench, pattern) == "menu.txt:1:café"
    assert search(bench, r"\s$", "menu.txt") == "No matches."


def test_attributes_do_not_hide_text_and_a_binary_match_is_named(bench):
    bench.commit({".gitattributes": "*.lock -diff\n", "a.lock": "hit\n", "b.bin": b"\0hit"})
    assert search(bench, "hit") == "a.lock:1:hit\n[Matches in binary files: b.bin.]"


@pytest.mark.parametrize("name", ["[id].tsx", "-rf", "a b/ü*.txt", ":(top)x", "{a,b}", "a\\b"])
def test_a_path_that_exists_is_literal(bench, name):
    bench.commit({name: "hit\n", "i.tsx": "hit\n", "a b/üx.txt": "hit\n"})
    assert search(bench, "hit", name) == f"{name}:1:hit"


def test_a_name_with_a_newline_is_quoted(bench):
    bench.commit({"new\nline": "hit\n"})
    assert search(bench, "hit") == '"new\\nline":1:hit'


def test_a_long_line_is_shown_around_its_match_and_without_secrets(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-ant-q8Zr3Lw9Tb2Km7Vx4Np6XYZ")
    bench.commit({"min.js": "é" * 5000 + key * 9 + "hit" + "y" * 5000})
    found = search(bench, "hit")
    assert "hit" in found and len(found) < 400 and "XYZ" not in found


def test_the_matches_that_are_left_out_are_counted(bench):
    bench.commit({f"f/{n:03}.txt": "hit\n" for n in range(130)} | {"many.txt": "often\n" * 5000})

    assert "30 more files are left out: f/100.txt" in search(bench, "hit")
    *rows, note = search(bench, "often").splitlines()
    assert f"has {5000 - len(rows):,} more matching lines" in note


@pytest.mark.parametrize(
    ("pattern", "said"),
    [("(", "not a valid search"), ("a\nb", "within one line"), (r"a\nb", "within one line")],
)
def test_a_pattern_that_cannot_match_says_why(bench, pattern, said):
    assert said in search(bench, pattern)


def test_a_git_without_pcre_still_searches(bench, monkeypatch):
    attempt = Git.attempt
    refusal = GitResult(128, b"", "fatal: cannot use Perl-compatible regexes")
    monkeypatch.setattr(
        Git, "attempt", lambda git, *a, **k: refusal if "-P" in a else attempt(git, *a, **k)
    )
    bench.commit({"a.txt": "hit 1\r\n", "b.txt": "hit 2\n".encode("utf-16")})

    assert search(bench, "hit [0-9]$") == "a.txt:1:hit 1\nb.txt:1:hit 2"
    assert "POSIX" in search(bench, r"hit \d")


@pytest.mark.thorough
@pytest.mark.parametrize("stand_in", ["nothing", "mount point", "link"])
def test_installed_dependencies_are_searched_when_the_path_names_them(bench, stand_in):
    bench.commit({".gitignore": ".venv\n"})
    bench.write({".venv/lib/six.py": "hit = 1\n"})
    own = checked_out(bench).files / ".venv"
    if stand_in == "mount point":
        own.mkdir()
    elif stand_in == "link":
        own.symlink_to(bench.root / ".venv")

    for path in (".venv", ".venv/lib/six.py", ".venv/**/*.py", str(bench.root / ".venv/lib")):
        assert search(bench, "hit", path) == ".venv/lib/six.py:1:hit = 1  [in hit]"
    assert "unless `path` starts with one: .venv" in search(bench, "hit")
    assert "does not exist" in search(bench, "hit", ".venv/absent")


def test_credentials_and_files_outside_are_not_searched(bench, monkeypatch, tmp_path):
    bench.commit({".gitignore": "node_modules\n"})
    bench.write({"node_modules/x/.npmrc": "hit private\n", "node_modules/x/a.txt": "hit\n"})
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(bench.root / "node_modules/x/.npmrc"))
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/b.txt").write_text("hit private\n")
    (bench.root / "node_modules/out").symlink_to(tmp_path / "outside")
    (bench.root / "node_modules/alias").symlink_to("x")

    for path in ("node_modules", "node_modules/alias"):
        found = search(bench, "hit", path)
        assert "a.txt:1:hit" in found and "private" not in found and "credentials" in found
    assert "cannot be read" in search(bench, "hit", "node_modules/x/.npmrc")
    assert "leads outside" in search(bench, "hit", "node_modules/out/*.txt")


def test_any_other_ignored_path_is_searched_or_reported(bench):
    bench.write({"build/out.txt": "hit\n"})
    assert "build is ignored by git" in search(bench, "hit", "build")

    built = checked_out(bench).files / "build"
    built.mkdir()
    (built / "own.txt").write_text("hit\n")
    assert search(bench, "hit", "build") == "build/own.txt:1:hit"


def test_a_link_is_followed_only_when_it_is_named(bench, tmp_path):
    (bench.root / "alias.py").symlink_to("words.py")
    (bench.root / "checks").symlink_to("tests")
    (bench.root / "up").symlink_to(tmp_path)
    bench.commit({})

    assert search(bench, "def shout", "alias.py").startswith("words.py:1:")
    assert search(bench, "import shout", "checks").startswith("checks/test_basics.py:2:")
    assert "starts with one: alias.py" in search(bench, "def shout", "a*.py")
    assert "starts with one: checks" in search(bench, "shout", "c*/*.py")
    assert "leads outside" in search(bench, "x", "up")


def test_a_submodule_is_searched_or_reported(bench, model, tmp_path):
    inner = Bench(tmp_path / "inner", model, {"src/lib.txt": "hit\n"})
    bench.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.root), "sub")
    bench.commit({})
    for path in (None, "sub", "sub/src", "**/*.txt"):
        assert search(bench, "hit", path) == "sub/src/lib.txt:1:hit"

    bench.git("submodule", "deinit", "-f", "sub")
    assert "sub is not checked out" in search(bench, "hit")
