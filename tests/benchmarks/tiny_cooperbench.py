"""A data set in CooperBench's layout. As a module, it runs the evaluation on that data set."""

import subprocess
import sysconfig
import venv
from pathlib import Path

from benchmarks.evaluation import dataset
from benchmarks.evaluation.projects import RECIPES, Python

MARK = "held" + "-out-assertion"
OLD_TESTS = (
    "import os, pytest\nfrom shop import prices\n\n\n"
    "@pytest.mark.parametrize('name', [os.urandom(8).hex()])\n"
    "def test_with_another_name_each_time(name):\n    assert prices.one()\n\n\n"
    "def test_one():\n    assert prices.one() == 1\n\n\n"
    "def test_broken_from_the_start():\n    assert False\n"
)
FEATURES = {
    # The file that the published patch writes, its source, and what the held-out test asserts.
    1: ("double", "def double(n):\n    return 2 * n\n", "double.double(2) == 4"),
    2: ("half", "def half(n):\n    return n / 2\n", "half.half(4) == 2"),
    3: ("prices", "def one():\n    return +1\n", "prices.one() == 1"),
    4: ("third", "def third(n):\n    return n / 4\n", "third.third(3) == 1"),
    5: ("double", "def double(n):\n    return n + n + 1\n", "double.double(2) == 5"),
}


class Offline(Python):
    """A Python project that gets pytest from this interpreter, and not from an index."""

    def create_environment(self, folder):
        venv.create(folder, symlinks=True)
        [packages] = folder.glob("lib/python*/site-packages")
        (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
        (packages / "quick.pth").write_text(
            "import os; os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'"
        )


RECIPE = Offline("src/shop", suite="python -c 'import shop.prices'")


def build(folder: Path) -> Path:
    """Create the project in `folder/clones/shop`, and return the data set's top folder."""
    clone, task = folder / "clones/shop", folder / "CooperBench/dataset/shop_task/task7"

    def git(*args):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *args]
        return subprocess.check_output(command, cwd=clone, text=True, stderr=subprocess.DEVNULL)

    def write(file, text):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def patch(target, path, text):
        git("reset", "--hard")
        write(clone / path, text)
        git("add", "-A")
        write(target, git("diff", "--cached"))

    write(clone / "src/shop/__init__.py", "")
    write(clone / "src/shop/prices.py", "def one():\n    return 1\n")
    write(clone / "tests/test_shop.py", OLD_TESTS)
    git("init")
    git("add", "-A")
    git("commit", "-m", "Begin")
    base = git("rev-parse", "HEAD").strip()
    write(task / "setup.sh", f'BASE_COMMIT="{base}"\ngit clone {clone} "$REPO_NAME"\n')
    for number, (module, source, claim) in FEATURES.items():
        feature = task / f"feature{number}"
        test = f"def test_new():\n    from shop import {module}\n    assert {claim}, '{MARK}'\n"
        write(feature / "feature.md", f"Add shop.{module}, which is feature {number}.\n")
        patch(feature / "feature.patch", f"src/shop/{module}.py", source)
        patch(feature / "tests.patch", "tests/test_shop.py", f"{OLD_TESTS}\n\n{test}")
    git("commit", "-m", "Add a later test")
    return folder / "CooperBench"


if __name__ == "__main__":
    RECIPES.clear()
    RECIPES["shop"], dataset.FOLDERS["shop"] = RECIPE, "shop_task"
    from benchmarks.evaluation.__main__ import main

    main()
