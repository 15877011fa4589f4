"""`list_files` selects the files that a claim with the same text would cover."""

import pytest

from tests.support.finding import answer
from workbench.agents.planning import PlanReader
from workbench.agents.tools import selection
from workbench.agents.tools.list_files import ListFiles
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.workspace.repository import Repository

FILES = ("src/top.py", "src/deep/low.py", "src/[id].ts", "src/i.ts", "src/a.tsx", "src/{a,b}.md")


def listing(bench, path=None):
    return answer(bench, ListFiles(path=path))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/**/*.py", ["src/deep/low.py", "src/top.py"]),
        ("src/*.py", ["src/top.py"]),
        ("s*/d*/", ["src/deep/low.py"]),
        ("src/[id].*", ["src/[id].ts"]),
        ("src/?.{ts,tsx}", ["src/a.tsx", "src/i.ts"]),
        ("src/{deep,top.py}", ["src/deep/low.py", "src/top.py"]),
        ("src/{a,b}.md", ["src/{a,b}.md"]),
        (r"src/\{a,b\}.*", ["src/{a,b}.md"]),
    ],
)
def test_a_glob_means_the_same_as_in_a_claim(bench, path, expected):
    head = bench.commit(dict.fromkeys(FILES, ""))
    claims = PlanReader(Repository.around(bench.root).objects, head, Settings()).resources([path])

    assert [row for row in listing(bench, path).splitlines() if row[0] != "["] == expected
    assert sorted(f for f in FILES if any(c.contains(Resource(f)) for c in claims)) == expected


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("*.py", "**/*.py selects 3 more files"),
        ("*.ts", "No file matches *.ts. `*` stays within one folder: **/*.ts selects 2 files."),
        ("*/deep", "*/deep/** selects 1 file"),
        ("**/*.rs", "No file matches **/*.rs."),
        ("low.py", "low.py does not exist. list_files with `**/low.py`"),
        ("lib/*.py", "lib does not exist"),
        ("{src,lib}/*.py", "lib does not exist"),
        ("src/[a-z].ts", "Brackets are ordinary characters"),
        ("src/top.py::x", "Give its file, src/top.py"),
        ("{a,b}" * 30, "too many alternatives"),
        ("{..,src}/*", "outside the repository"),
    ],
)
def test_a_path_that_misses_files_says_why(bench, path, said):
    bench.commit(dict.fromkeys(FILES, ""))
    assert said in listing(bench, path)


def test_an_ignored_folder_is_listed_up_to_a_limit(bench, monkeypatch):
    bench.commit({".gitignore": "node_modules/\n"})
    bench.write({f"node_modules/p{n}/index.js": "" for n in range(10)})
    monkeypatch.setattr(selection, "MAX_UNTRACKED_FILES", 5)

    assert listing(bench, "node_modules/p3") == "node_modules/p3/index.js"
    assert "Only 5 of the files in node_modules" in listing(bench, "node_modules")
    assert "node_modules" not in listing(bench)


def test_a_folder_with_too_many_files_shows_the_first_ones(bench):
    bench.commit({f"data/rows/{n:03}.csv": "" for n in range(450)})

    assert "data/rows/ (450 files)" in listing(bench)
    rows = listing(bench, "data").splitlines()
    assert rows[0] == "data/rows/000.csv" and "50 more are left out" in rows[-1]
