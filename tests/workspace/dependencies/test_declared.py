"""A project's digest changes with its declared dependencies, and with nothing else."""

import pytest

from workbench.workspace.dependencies import declared

FILES = {
    "package.json": '{"version": "1.0.0", "workspaces": ["js/*", "!js/apart"],'
    ' "scripts": {"test": "jest"}, "overrides": {"x": "1"}}',
    "package-lock.json": "lock",
    "js/a/package.json": '{"description": "A", "dependencies": {"b": "1", "c": "file:../../c"}}',
    "js/apart/package.json": "{}",
    "c/package.json": '{"dependencies": {"d": "1"}}',
    "web/pnpm-workspace.yaml": "packages: ['**']\ncatalog: {react: 18}\nverbose: 1",
    "web/examples/deep/package.json": '{"devDependencies": {"vite": "5"}}',
    "pyproject.toml": '[project]\nversion = "1"\ndependencies = ["a>=1", "b"]\n'
    '[tool.uv.workspace]\nmembers = ["py/*"]\n[tool.ruff]\nfix = true',
    "py/a/pyproject.toml": '[dependency-groups]\ndev = ["pytest"]',
    "tests/requirements.txt": "mock==1  # why\n",
    "old/setup.cfg": "[metadata]\nversion = 1\n[options]\ninstall_requires =\n  six",
    "old/setup.py": "setup(version='1', extras_require={'x': ['y']})",
    "poems/pyproject.toml": '[tool.poetry]\nversion = "1"\n[tool.poetry.dependencies]\na = "1"',
    "Cargo.toml": '[workspace]\nmembers = ["rs/a"]\n[profile.dev]\ndebug = 1',
    "rs/a/Cargo.toml": '[package]\nversion = "0.1.0"\n[dependencies]\nb = { path = "../b" }',
    "rs/b/Cargo.toml": "[target.'cfg(unix)'.dependencies]\nlibc = '1'",
    "go.work": "use (\n\t./go/a\n)",
    "go/a/go.mod": "module a\nrequire x.test/y v1.0.0 // indirect",
    "go/b/go.mod": "module b",
    "broken/package.json": "{",
    "tests/data/package.json": "{}",
    "src/__fixtures__/a/Cargo.toml": "",
    "examples/a/pyproject.toml": "",
    "go/a/vendor/x/go.mod": "",
    "go/a/testdata/go.mod": "",
}


@pytest.fixture
def changed(objects, tree):
    def compare(files):
        before, after = declared(objects, tree(FILES)), declared(objects, tree(FILES | files))
        return {key for key, _ in before.items() ^ after.items()}

    return compare


def test_a_workspace_is_one_project_and_test_data_is_none(objects, tree):
    assert set(declared(objects, tree(FILES))) == {
        *(("", ecosystem) for ecosystem in ("node", "python", "cargo", "go")),
        *((folder, "node") for folder in ("js/apart", "c", "web", "broken")),
        *(("old", "python"), ("poems", "python"), ("go/b", "go")),
    }


@pytest.mark.parametrize(
    ("path", "old", "new", "projects"),
    [
        ("package.json", '"x": "1"', '"x": "2"', {("", "node")}),
        ("package.json", ', "!js/apart"', "", {("", "node"), ("js/apart", "node")}),
        ("package-lock.json", "lock", "other", {("", "node")}),
        ("js/a/package.json", '"b": "1"', '"b": "2"', {("", "node")}),
        ("c/package.json", "1", "2", {("", "node"), ("c", "node")}),
        ("web/pnpm-workspace.yaml", "18", "19", {("web", "node")}),
        ("web/examples/deep/package.json", "5", "6", {("web", "node")}),
        ("pyproject.toml", "a>=1", "a>=2", {("", "python")}),
        ("py/a/pyproject.toml", "pytest", "nose", {("", "python")}),
        ("tests/requirements.txt", "1", "2", {("", "python")}),
        ("old/setup.cfg", "six", "six\n  ten", {("old", "python")}),
        ("old/setup.py", "['y']", "read()", {("old", "python")}),
        ("poems/pyproject.toml", 'a = "1"', 'a = "2"', {("poems", "python")}),
        ("rs/b/Cargo.toml", "1", "2", {("", "cargo")}),
        ("go/a/go.mod", "v1.0.0", "v1.1.0", {("", "go")}),
        ("go.work", "./go/a", './go/a\n"./go/b"', {("", "go"), ("go/b", "go")}),
        ("broken/package.json", "{", "{ ", {("broken", "node")}),
    ],
)
def test_a_change_of_dependencies_is_seen(changed, path, old, new, projects):
    assert changed({path: FILES[path].replace(old, new)}) == projects


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("package.json", "jest", "vitest"),
        ("package.json", '"1.0.0",', '"2.0.0",\n "dependencies": {},'),
        ("js/a/package.json", '"A"', '"Another"'),
        ("web/pnpm-workspace.yaml", "verbose: 1", "# quiet"),
        ("pyproject.toml", '["a>=1", "b"]', "[\n  'b',  # why\n  'a >= 1',\n]"),
        ("pyproject.toml", "fix = true", "fix = false"),
        ("pyproject.toml", 'version = "1"', 'version = "2"'),
        ("tests/requirements.txt", "  # why", "\r\n\n# more"),
        ("old/setup.cfg", "version = 1", "version = 2"),
        ("old/setup.py", "'1'", "'2'"),
        ("poems/pyproject.toml", 'version = "1"', 'version = "2"'),
        ("Cargo.toml", "debug = 1", "debug = 2"),
        ("rs/a/Cargo.toml", "0.1.0", "0.2.0"),
        ("go/a/go.mod", "x.test/y v1.0.0 // indirect", "(\n\tx.test/y  v1.0.0\n)"),
        ("tests/data/package.json", "{}", '{"dependencies": {"a": "1"}}'),
    ],
)
def test_any_other_change_is_not(changed, path, old, new):
    assert old in FILES[path] and not changed({path: FILES[path].replace(old, new)})


def test_a_new_member_changes_its_workspace(changed):
    assert changed({"js/new/package.json": "{}"}) == {("", "node")}


def test_only_the_folders_that_changed_are_read_again(objects, tree, monkeypatch):
    files = FILES | {f"src/{number}/code.py": str(number) for number in range(50)}
    first, second = tree(files), tree(files | {"src/7/code.py": "changed"})
    before, read = declared(objects, first), []
    monkeypatch.setattr(objects, "read", lambda id, real=objects.read: read.append(id) or real(id))
    assert declared(objects, second) == before
    assert len(read) <= len(["root", "src", "7"])
