"""The detected test command runs every test in the repository."""

import json
import shutil
import venv

import pytest

from tests.support.reports import Suite, needs
from workbench.config import suites
from workbench.config.detect import RepositoryFacts
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough

CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self): self.fail()\n"
NODE_TEST = "require('node:test')('it', () => { throw new Error(); });"
GO_TEST = 'package p\nimport "testing"\nfunc TestIt(t *testing.T) { t.Fail() }\n'


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


def detected(suite, files, start=""):
    return suites.Suites(suite.root, files.keys(), lambda path: files.get(path, "")).command(start)


def failures(suite, files):
    suite.write(files)
    assert suite.run_plainly(detected(suite, files)).returncode
    return set(suite.run(detected(suite, files)).failed)


def package(name, script=None, **rest):
    scripts = {"test": script} if script else {}
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts, **rest})


@pytest.mark.parametrize(
    "paths",
    [
        ["calc_test.py"],
        ["tests.py"],
        ["calc_test.py", "test_words.py", "test_both_test.py"],
        ["test/test_a.py", "test/unit/b_test.py"],
        ["src/app/__init__.py", "src/app/tests/__init__.py", "src/app/tests/test_a.py"],
    ],
)
def test_unittest_finds_every_file(suite, monkeypatch, paths):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **how: n != "pytest" and which(n, **how))
    files = {path: CASE if "__init__" not in path else "" for path in paths}
    modules = (path.removesuffix(".py").replace("/", ".") for path in paths if files[path])
    assert failures(suite, files) >= {f"{module}.Case.test_it" for module in modules}


@needs("pytest")
def test_pytest_runs_a_suite_of_one_file_and_the_files_that_are_added_later(suite):
    command = detected(suite, {"tests.py": CASE})
    suite.write({"tests.py": CASE, "test_new.py": CASE})
    assert set(suite.run(command).failed) == {
        "tests.py::Case::test_it",
        "test_new.py::Case::test_it",
    }


@pytest.mark.smoke
def test_a_tests_py_is_passed_over_if_it_has_no_tests_or_pytest_is_configured(suite):
    assert detected(suite, {"tests.py": "print('a script')"}) is None
    files = {"tests.py": "def test_it(): pass", "tox.ini": "[pytest]\npython_files = *.py"}
    assert detected(suite, files) == "pytest -q"


@pytest.mark.parametrize("placeholder", [None, 'echo "Error: no test specified" && exit 1'])
@pytest.mark.parametrize(
    "marker",
    [
        pytest.param({}, marks=needs("npm")),
        pytest.param({"yarn.lock": ""}, marks=needs("yarn")),
        pytest.param({"pnpm-workspace.yaml": "packages: [packages/*]"}, marks=needs("pnpm")),
    ],
)
def test_every_package_of_a_node_workspace_is_tested(suite, marker, placeholder):
    root = package("root", "node --test a.test.js", private=True, workspaces=["./packages/*"])
    files = marker | {"package.json": root, "a.test.js": NODE_TEST}
    files["packages/none/package.json"] = package("none", placeholder)
    for folder in ("packages/a", "packages/b", "elsewhere"):
        files[f"{folder}/package.json"] = package(folder.replace("/", "-"), "node --test")
        files[f"{folder}/a.test.js"] = NODE_TEST
    folders = ("", "packages/a/", "packages/b/")
    assert failures(suite, files) == {f"{folder}a.test.js::it" for folder in folders}


@pytest.mark.parametrize("script", ["turbo run test", "npm test --workspaces", "pnpm -r test"])
def test_a_script_that_runs_the_packages_is_enough(suite, script):
    root = package("root", script, workspaces=["a"])
    files = {"package.json": root, "a/package.json": package("a", "jest")}
    assert detected(suite, files) == "npm test"


@pytest.mark.parametrize("text", ["[", "[]", '{"scripts": 1, "workspaces": [1, "\\\\"]}'])
def test_a_malformed_manifest_gives_no_command(suite, text):
    assert detected(suite, {"package.json": text, "pnpm-workspace.yaml": text}) is None


@needs("go")
def test_every_module_of_a_go_workspace_is_tested(suite):
    files = {"go.work": 'go 1.18\nuse ./a // the first\nuse (\n\t.\n\t"./b"\n)\n'}
    for name, folder in {"root": "", "a": "a/", "b": "b/"}.items():
        files[f"{folder}go.mod"] = f"module example.test/{name}\ngo 1.18\n"
        files[f"{folder}a_test.go"] = GO_TEST
    assert failures(suite, files) == {".::TestIt", "./a::TestIt", "./b::TestIt"}


@needs("cargo")
def test_every_crate_of_a_cargo_workspace_is_tested(suite):
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\n'.format
    files = dict.fromkeys(["src/lib.rs", "b/src/lib.rs"], "#[test] fn it() { panic!() }")
    files["Cargo.toml"] = manifest("a") + '[workspace]\nmembers = ["b"]'
    files["b/Cargo.toml"] = manifest("b")
    assert failures(suite, files) == {"src/lib.rs::it", "b/src/lib.rs::it"}


BACKEND = "cd backend && .venv/bin/python -m pytest -q"
MONOREPO = {
    "backend/pyproject.toml": '[project]\nname = "backend"',
    "backend/tests/test_a.py": "",
    "frontend/package.json": package("frontend", "jest"),
    "examples/demo/package.json": package("demo", "jest"),
}


def add_pytest(suite, folder):
    suite.write({f"{folder}/bin/python": "", f"{folder}/bin/pytest": ""})


def installed(monkeypatch, *programs):
    monkeypatch.setattr(shutil, "which", lambda name: name in programs)


@pytest.mark.parametrize(
    ("start", "at_root", "expected"),
    [
        ("backend", {}, BACKEND),
        ("backend/tests", {"package.json": package("root", "jest")}, BACKEND),
        ("backend", {"pyproject.toml": "", "test_root.py": ""}, BACKEND),
        ("frontend/src", {"Makefile": "test:"}, "cd frontend && npm test"),
        ("frontend-docs", {"Makefile": "test:"}, "make test"),
        ("", {"package.json": package("root", "jest")}, "npm test"),
        ("", {"test_root.py": ""}, "pytest -q"),
    ],
)
def test_the_project_around_the_start_is_tested(suite, start, at_root, expected):
    add_pytest(suite, "backend/.venv")
    assert detected(suite, MONOREPO | at_root, start) == expected


@needs("npm")
def test_a_root_with_no_suite_runs_each_projects_in_its_own_environment(suite, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **how: n != "pytest" and which(n, **how))
    venv.create(suite.root / "back end/.venv")
    next(suite.root.glob("back end/.venv/lib/*/site-packages")).joinpath("only_here.py").touch()
    files = {
        "back end/requirements.txt": "only-here",
        "back end/a_test.py": f"import only_here\n{CASE}",
        "back end/test_b.py": CASE,
        "-web/package.json": package("web", "node --test"),
        "-web/a.test.js": NODE_TEST,
    }
    found = {name.rpartition("::")[2] for name in failures(suite, files)}
    assert found == {"back end.a_test.Case.test_it", "back end.test_b.Case.test_it", "it"}


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": package("r", workspaces=["a"]), "a/package.json": package("a", "jest")},
        {"Cargo.toml": '[workspace]\nmembers = ["a"]', "a/Cargo.toml": ""},
        {"Cargo.toml": '[workspace]\n[dependencies]\na.path = "a"', "a/Cargo.toml": ""},
        {"go.work": "use ./a\nuse ./b", "a/go.mod": "", "b/go.mod": ""},
        {"pyproject.toml": "", "a/pyproject.toml": "", "a/test_a.py": ""},
        {"a/pyproject.toml": "", "a/test_a.py": ""},
    ],
)
def test_a_start_in_a_package_that_the_root_covers_makes_no_difference(suite, files):
    at_root = detected(suite, files)
    assert detected(suite, files, "a/src") == at_root and not at_root.startswith("cd")


def test_a_workspace_in_a_folder_is_tested_whole(suite):
    files = {"rust/Cargo.toml": '[workspace]\nmembers = ["*"]', "rust/a/Cargo.toml": ""}
    assert detected(suite, files, "rust/a") == "cd rust && cargo test --workspace --no-fail-fast"


def test_a_python_project_with_no_environment_uses_the_one_around_it_or_setups(suite):
    assert detected(suite, MONOREPO, "backend") == (
        'cd backend && PATH="$PWD/.venv/bin:$PATH" && pytest -q'
    )
    add_pytest(suite, ".venv")
    assert detected(suite, MONOREPO, "backend") == ".venv/bin/python -m pytest -q"


def test_poetry_runs_the_tests_if_its_environment_is_elsewhere(suite, monkeypatch):
    files = {"pyproject.toml": "", "poetry.lock": "", "test_a.py": ""}
    installed(monkeypatch, "pytest")
    assert detected(suite, files) == "pytest -q"
    installed(monkeypatch, "pytest", "poetry")
    assert detected(suite, files) == "poetry run pytest -q"
    assert detected(suite, files | {"test_a.py": CASE}) == "poetry run python -m unittest"
    assert detected(suite, {f"a/{path}": "" for path in files}) == "cd a && poetry run pytest -q"
    add_pytest(suite, ".venv")
    assert detected(suite, files) == ".venv/bin/python -m pytest -q"


def test_the_start_is_the_folder_from_which_the_repository_was_opened(suite):
    suite.write(MONOREPO)
    assert not suite.run_plainly("git init -q && git add . && git commit -qm First").returncode
    repository = Repository.around(suite.root / "frontend")
    facts = RepositoryFacts(repository, repository.head())
    assert facts.test_command() == "cd frontend && npm test"
    repository.objects.close()
