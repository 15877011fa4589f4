"""Starting git, and reading objects through the long-lived process."""

import gc

import psutil
import pytest

from workbench.errors import Moved, WorkbenchError
from workbench.workspace.git import Git, GitError
from workbench.workspace.objects import Objects


@pytest.fixture
def git(tmp_path):
    git = Git(tmp_path)
    git.run("init", "-q")
    return git


def stored(git, content):
    return git.run("hash-object", "-w", "--stdin", feed=content).text


def readers(folder):
    children = psutil.Process().children()
    return [p for p in children if "cat-file" in p.cmdline() and p.cwd() == str(folder)]


@pytest.mark.parametrize("content", [b"", b"\n", b"no newline", bytes(range(256)) * 4096], ids=len)
def test_objects_are_read_whole_one_after_another(git, content):
    objects, id, other = Objects(git), stored(git, content), stored(git, b"other")
    assert objects.header(id) == ("blob", len(content))
    assert (objects.read(id), objects.read(other)) == (content, b"other")


@pytest.mark.parametrize("name", ["0" * 40, "two words", "HEAD:a b 3", "{id}\n{id}"])
def test_a_name_of_no_object_does_not_disturb_the_next_read(git, name):
    objects, id = Objects(git), stored(git, b"text")
    assert objects.find(name.format(id=id)) is None
    with pytest.raises(GitError, match="is missing"):
        objects.read(name.format(id=id))
    assert objects.read(id) == b"text"


def test_a_reader_that_has_died_is_replaced(git, tmp_path):
    objects, id = Objects(git), stored(git, b"text")
    objects.read(stored(git, b"first"))
    [reader] = readers(tmp_path)
    reader.kill()
    with pytest.raises(GitError):
        objects.read(id)
    assert objects.read(id) == b"text"


def test_a_reader_ends_when_nothing_refers_to_it(git, tmp_path):
    objects = Objects(git)
    objects.find("HEAD")
    [reader] = readers(tmp_path)
    del objects
    gc.collect()
    assert not reader.is_running()


def test_the_variables_of_a_hook_do_not_redirect_git(git, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert git.run("rev-parse", "--git-dir").text == ".git"


def test_a_missing_git_is_told_apart_from_a_missing_folder(tmp_path, monkeypatch):
    with pytest.raises(Moved):
        Git(tmp_path / "gone").run("version")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WorkbenchError, match="git is not installed"):
        Git(tmp_path).run("version")
