"""The detected test command runs every test in the repository."""

import json
import shutil

import pytest

from tests.support.reports import Suite, needs
from workbench.config import suites

CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self): self.fail()\n"
NODE_TEST = "require('node:test')('it', () => { throw new Error(); });"
GO_TEST = 'package p\nimport "testing"\nfunc TestIt(t *testing.T) { t.Fail() }\n'


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


def detected(suite, files):
    return suites.Suites(suite.root, files.keys(), lambda path: files.get(path, "")).command()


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
