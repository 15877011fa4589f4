"""The benchmark on a small data set of its own, with real merges and a real pytest."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import cooperbench
from benchmarks.feature_tests import Runner

pytestmark = pytest.mark.thorough

BASE = "def make():\n    found = []\n    found += 'a'\n    size = 1\n    return found, size\n"
FEATURES = {
    # The change to `make`, and what the feature's test asserts.
    "feature1": ("found = []", "found = ['first']", "'first' in make()[0]"),
    "feature2": ("return found, size", "return found, size, 2", "make()[2] == 2"),
    "feature3": ("found, size", "found, size + 2", "make() == (['a'], 3)"),
}


def test_a_test_counts_against_a_merge_only_if_it_passes_on_its_feature(tmp_path):
    clone, task = tmp_path / "click", tmp_path / "task1"

    def git(*args):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *args]
        return subprocess.check_output(command, cwd=clone, text=True)

    def patch(target, path, text):
        for file in (target, clone / path):
            file.parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_text(text)
        git("add", "-A")
        target.write_text(git("diff", "--cached"))

    clone.mkdir()
    git("init")
    patch(task / "base.patch", "src/lib.py", BASE)
    git("commit", "-m", "Begin")
    (task / "setup.sh").write_text(f'BASE_COMMIT="{git("rev-parse", "HEAD").strip()}"')
    for name, (old, new, claim) in FEATURES.items():
        tests = (
            f"from lib import make\ndef test_it(): assert {claim}\ndef test_never(): assert False\n"
        )
        patch(task / name / "feature.patch", "src/lib.py", BASE.replace(old, new))
        git("reset", "--hard")
        patch(task / name / "tests.patch", "test_lib.py", tests)
        git("reset", "--hard")

    pairs = cooperbench._measure(tmp_path, Runner(Path(sys.executable)), "click", task)

    agreeing, clashing, conflicting = pairs
    assert agreeing.failures == ()
    [failure] = clashing.failures
    assert failure.startswith("breaks 1 of feature3's tests, such as test_lib.test_it: failure")
    assert (conflicting.shared_tree, conflicting.failures) == (None, None)
    assert not any(pair.admitted or pair.faults or pair.refusals for pair in pairs)
    assert "Fewer than 90% of the tested pairs" in " ".join(cooperbench._missed_targets(pairs))
