"""The detected setup command installs what is declared, with the real tools and no network."""

import json
import shutil
import sys
import zipfile

import pytest

from tests.support.reports import Suite, needs
from workbench.workspace.dependencies import declared, setup_command

pytestmark = pytest.mark.thorough

BACKEND = """\
import zipfile

def build_editable(folder, *settings, **more):
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("app.py", "")
        wheel.writestr("app-1.dist-info/RECORD", "")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.write("METADATA", "app-1.dist-info/METADATA")
    return "app-1-py3-none-any.whl"
"""
PYPROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["one"]
[project.optional-dependencies]
used = ["two"]
unused = ["spare"]
checks = ["checker"]
[dependency-groups]
test = ["app[checks]", { include-group = "base" }]
base = ["runner"]
"""
PACKAGES = ("one", "two", "three", "four", "spare", "checker", "runner", "mine", "pytest")


class Checkout(Suite):
    def __init__(self, folder, objects, tree):
        super().__init__(folder)
        self._objects, self._tree, self.files = objects, tree, {}

    def write(self, files):
        super().write(files)
        self.files |= files

    def replace(self, path, old, new):
        self.write({path: self.files[path].replace(old, new)})

    def command(self):
        tree = self._tree(self.files)
        return setup_command(self._objects, tree, declared(self._objects, tree), self.root)

    def sh(self, command):
        assert not self.run_plainly(command).returncode, f"{command}\n{self.output}"

    def set_up(self):
        self.sh(self.command())

    def installed(self, venv=".venv"):
        modules = (self.root / venv).glob("lib/*/site-packages/*.py")
        return {module.stem for module in modules} & {*PACKAGES, "app"} - {"pytest"}


@pytest.fixture
def checkout(tmp_path, objects, tree):
    return Checkout(tmp_path, objects, tree)


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """A folder of wheels, which is all that pip and uv can install from."""
    (folder := tmp_path / "wheels").mkdir()
    for name in PACKAGES:
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            info = f"{name}-1.dist-info"
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            files = [*wheel.namelist(), f"{info}/RECORD"]
            wheel.writestr(f"{info}/RECORD", "".join(f"{file},,\n" for file in files))
    (config := tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{folder}']")
    variables = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": folder,
        "PIP_NO_CACHE_DIR": "1",
        "UV_CONFIG_FILE": config,
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": tmp_path / "uv",
        **{f"POETRY_{kind}_DIR": tmp_path / "poetry" for kind in ("CACHE", "CONFIG", "DATA")},
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.mark.parametrize("lock", [{}, pytest.param({"uv.lock": ""}, marks=needs("uv"))])
def test_a_python_environment_is_made_and_then_added_to(checkout, wheels, monkeypatch, lock):
    checkout.write({"the app/pyproject.toml": PYPROJECT})
    if lock:
        checkout.sh("cd 'the app' && uv lock")
        checkout.files["the app/uv.lock"] = ""
        monkeypatch.setenv("UV_FROZEN", "1")
    checkout.set_up()
    assert checkout.installed("the app/.venv") == {"one", "checker", "runner"}
    checkout.sh("git init -q && git check-ignore 'the app/.venv/pyvenv.cfg'")

    packages = next(checkout.root.glob("*/.venv/lib/*/site-packages"))
    for name in ("two", "mine"):
        shutil.unpack_archive(wheels / f"{name}-1-py3-none-any.whl", packages, "zip")
    checkout.replace("the app/pyproject.toml", '"one"', '"one", "three"')
    checkout.replace("the app/pyproject.toml", '"two"', '"two", "four"')
    checkout.set_up()
    assert checkout.installed("the app/.venv") == set(PACKAGES) - {"spare", "pytest"}


@pytest.mark.smoke
@needs("uv")
def test_uv_installs_every_member_and_no_extras_that_conflict(checkout, wheels):
    root = """
        [project]
        name = "root"
        version = "1"
        optional-dependencies = { test-a = ["two"], test-b = ["three"] }
        [tool.uv]
        workspace.members = ["app"]
        conflicts = [[{ extra = "test-a" }, { extra = "test-b" }]]
    """
    checkout.write({"pyproject.toml": root, "app/pyproject.toml": PYPROJECT})
    checkout.set_up()
    assert checkout.installed() == {"one", "checker", "runner"}


@pytest.mark.parametrize("path", ["/usr/bin:/bin", pytest.param("$PATH", marks=needs("uv"))])
def test_requirements_go_into_the_nearest_environment_though_it_has_no_pip(checkout, wheels, path):
    checkout.sh(f"'{sys.executable}' -m venv --without-pip venv")
    files = {"requirements.txt": "one", "requirements/dev.txt": "two", "a/requirements.txt": "four"}
    checkout.write(files | {"tests/requirements.txt": "three", "docs/requirements.txt": "spare"})
    checkout.sh(f"PATH={path}; {checkout.command()}")
    assert checkout.installed("venv") == {"one", "two", "three", "four"}


def test_pip_installs_a_package_itself_and_the_pytest_that_the_user_has(
    checkout, wheels, monkeypatch
):
    monkeypatch.setattr(shutil, "which", lambda name: name == "pytest")
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    metadata = "Metadata-Version: 2.1\nName: app\nVersion: 1\nRequires-Dist: one\n"
    checkout.write({"pyproject.toml": build + PYPROJECT, "backend.py": BACKEND})
    checkout.write({"METADATA": metadata})
    checkout.set_up()
    assert checkout.installed() == {"app", "one", "checker", "runner"}
    checkout.sh(".venv/bin/python -c 'import pytest'")


@needs("poetry")
def test_poetry_makes_its_environment_in_the_project(checkout, wheels):
    def needing(name):
        return f"{name} = {{ path = '{wheels}/{name}-1-py3-none-any.whl' }}\n"

    manifest = (
        "[tool.poetry]\nname = 'app'\nversion = '1'\ndescription = ''\nauthors = []\n"
        "[tool.poetry.group.test]\noptional = true\n"
        f"[tool.poetry.group.test.dependencies]\n{needing('runner')}"
        f"[tool.poetry.dependencies]\npython = '^3.9'\n{needing('pytest')}"
    )
    checkout.write({"pyproject.toml": manifest})
    checkout.sh("poetry install --no-root")
    checkout.write({"pyproject.toml": manifest + needing("one")})
    checkout.set_up()
    assert checkout.installed() == {"one", "runner"}
    checkout.write({"pyproject.toml": manifest + needing("two")})
    checkout.set_up()
    assert checkout.installed() == {"one", "two", "runner"}


@pytest.mark.parametrize(
    "marker",
    [
        pytest.param({}, marks=needs("npm")),
        pytest.param({"yarn.lock": ""}, marks=needs("yarn")),
        pytest.param({"pnpm-workspace.yaml": "packages: [a]"}, marks=needs("pnpm")),
    ],
)
def test_a_node_workspace_is_installed_past_its_lockfile(checkout, tmp_path, monkeypatch, marker):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name, value in {"NODE_ENV": "production", "CI": "1", "npm_config_offline": "true"}.items():
        monkeypatch.setenv(name, value)

    def package(name, *needed, **rest):
        tools = {each: f"file:{tmp_path / each}" for each in needed}
        return json.dumps({"name": name, "version": "1.0.0", "devDependencies": tools, **rest})

    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "package.json").write_text(package(name))
        (tmp_path / name / "index.js").touch()
    checkout.write(marker | {"package.json": package("root", private=True, workspaces=["a"])})
    checkout.write({".yarnrc.yml": "nodeLinker: node-modules"} if "yarn.lock" in marker else {})
    for needed in (["one"], ["one", "two"]):
        checkout.write({"a/package.json": package("a", *needed)})
        checkout.set_up()
        checkout.sh(f"cd a && node -e '{json.dumps(needed)}.forEach(each => require(each))'")


@needs("cargo")
def test_cargo_fetches_past_its_lockfile(checkout, tmp_path):
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\n'.format
    library = tmp_path / "library"
    checkout.write({"../library/Cargo.toml": manifest("library"), "../library/src/lib.rs": ""})
    checkout.files.clear()
    checkout.write({"Cargo.toml": manifest("app"), "src/lib.rs": ""})
    checkout.set_up()
    checkout.replace("Cargo.toml", '0"\n', f'0"\n[dependencies]\nlibrary.path = "{library}"')
    checkout.set_up()
    checkout.sh("cargo metadata --frozen")


@needs("go")
def test_go_downloads_for_every_module_of_a_workspace(checkout, tmp_path, monkeypatch):
    (versions := tmp_path / "proxy/example.test/dep/@v").mkdir(parents=True)
    (versions / "v1.0.0.mod").write_text("module example.test/dep\n")
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.test/dep@v1.0.0/dep.go", "package dep\n")
    variables = {
        "GOPROXY": (tmp_path / "proxy").as_uri(),
        "GOSUMDB": "off",
        "GOFLAGS": "-modcacherw",
    }
    for name, value in (variables | {"GOMODCACHE": str(tmp_path / "modules")}).items():
        monkeypatch.setenv(name, value)
    go_mod = "module example.test/a\ngo 1.18\nrequire example.test/dep v1.0.0\n"
    checkout.write({"go.work": "go 1.18\nuse ./a\n", "a/go.mod": go_mod})
    checkout.set_up()
    assert (tmp_path / "modules/example.test/dep@v1.0.0/dep.go").exists()


def test_only_the_projects_asked_for_that_need_something_are_set_up(objects, tree, tmp_path):
    files = tree({"pyproject.toml": "[tool.ruff]", "it's/go.mod": "", "b/Cargo.toml": ""})
    assert setup_command(objects, files, [("", "python"), ("gone", "node")], tmp_path) is None
    command = setup_command(objects, files, [("it's", "go")], tmp_path)
    assert command == """(cd './it'"'"'s' && go mod download)"""


@pytest.mark.parametrize("value", ["1", "'a'", "[1, [2], {}]", "{ test = 1 }", "{ test = [{}] }"])
def test_values_of_the_wrong_type_are_left_for_the_tool_to_refuse(checkout, value):
    keys = ("project.dependencies", "project.optional-dependencies", "dependency-groups")
    text = "".join(f"{key} = {value}\n" for key in keys)
    tools = {"uv": "tool.uv.conflicts", "poetry": "tool.poetry.group", "pip": "project.name"}
    for tool, key in tools.items():
        checkout.write({"pyproject.toml": f"{text}{key} = {value}", "requirements.txt": "a"})
        assert f"{tool} " in checkout.command()
