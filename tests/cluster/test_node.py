"""A node's side of a job, which needs no Ray."""

import os
import time
from dataclasses import replace

import pytest

from workbench.cluster import mirror
from workbench.cluster.messages import JobReply, JobRequest, MissingObjects
from workbench.cluster.node import work
from workbench.cluster.packs import pack_for, repository_info, unpack_work
from workbench.workspace.jobs import Job, Printed
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command

pytestmark = pytest.mark.thorough


class Home:
    def __init__(self, root):
        self.repository, self.sent = Repository.around(root), []

    def order(self, text, owner="a", **more):
        head = self.repository.head()
        tree = self.repository.objects.commit(head).tree
        return JobRequest(Job(head, tree, Command(text, 60), **more), owner, "auto", 1)

    def parcel(self, order, has):
        return pack_for(self.repository, (order.job.commit, order.job.tree), has)

    def attempt(self, order, parcel=None):
        *self.news, ending = work("node", repository_info(self.repository), order, parcel)
        return ending

    def run(self, text, **more):
        order = self.order(text, **more)
        if isinstance(ending := self.attempt(order), MissingObjects):
            self.sent.append(self.parcel(order, ending.has))
            ending = self.attempt(order, self.sent[-1])
        assert isinstance(ending, JobReply), ending
        return ending


@pytest.fixture
def here(bench):
    return Home(bench.root)


def objects_in(pack):
    return int.from_bytes(pack[8:12])


@pytest.mark.smoke
def test_only_new_objects_go_either_way(bench, here):
    here.run("true")
    assert here.run("echo same").pack == b"" and len(here.sent) == 1
    assert b"same" in b"".join(news.data for news in here.news if isinstance(news, Printed))
    bench.commit({"words.py": "WORD = 1\n"})
    returned = here.run("echo made > made.txt")
    assert (objects_in(here.sent[-1].pack), objects_in(returned.pack)) == (3, 2)
    unpack_work(here.repository, returned.pack)
    assert bench.git("show", f"{returned.done.snapshot.tree}:made.txt") == "made"


def test_a_parcel_for_another_node_is_not_taken_for_whole(bench, here):
    had = bench.git("rev-parse", "HEAD")
    bench.commit({"words.py": "WORD = 1\n"})
    order = here.order("true")
    assert isinstance(here.attempt(order, here.parcel(order, [had])), MissingObjects)
    assert "def square" in here.run("cat shapes.py").done.exit.output


def test_setup_is_kept_for_its_owner_and_what_home_ignores_is_ignored(bench, here, home):
    (bench.root / ".git/info/exclude").write_text("made/\n")
    (home / "ignore").write_text("*.out\n")
    bench.git("config", "--global", "core.excludesFile", str(home / "ignore"))
    setup = Command("mkdir -p made; echo once >> made/runs", 60)
    assert b"*.out" in repository_info(here.repository).excludes
    assert here.run("touch a.out made/mine", setup=setup).pack == b""
    again = here.run("cat made/runs; ls made", setup=setup).done
    assert (again.exit.output.split(), again.is_fresh) == (["once", "mine", "runs"], False)
    other = here.run("ls made", setup=setup, owner="b").done
    assert (other.exit.output.split(), other.is_fresh) == (["runs"], True)


def test_a_shallow_clone_has_its_history_as_it_is_deepened(bench, tmp_path):
    for number in range(3):
        bench.commit({"n": str(number)})
    clone = tmp_path / "clone"
    bench.git("clone", "-q", "--depth=1", f"file://{bench.root}", str(clone))
    assert Home(clone).run("git rev-list --count HEAD").done.exit.output == "1\n"
    bench.git("-C", str(clone), "fetch", "-q", "--deepen=2")
    assert Home(clone).run("git rev-list --count HEAD").done.exit.output == "3\n"


def check(here, text, head_tree, owner="checks"):
    more = {"is_check": True, "clean": True, "as_commit": True, "caches": ["build"]}
    return here.run(f"mkdir -p build; {text}", owner=owner, head_tree=head_tree, **more).done.exit


def test_what_a_check_built_is_kept_once_its_tree_is_the_head(bench, here):
    base = bench.git("rev-parse", "HEAD^{tree}")
    check(here, "touch build/base", base)
    bench.commit({"a.txt": "refused"})
    check(here, "touch build/refused", base)
    bench.commit({"a.txt": "landed"})
    check(here, "touch build/landed", base)
    head = bench.git("rev-parse", "HEAD^{tree}")

    task = here.run("ls build; touch build/poison", caches=["build"], head_tree=head)
    assert task.done.exit.output.split() == ["base", "landed"]
    assert check(here, "ls build", head, "another session").output.split() == ["base", "landed"]


def mirrors(home):
    return sorted(folder.name for folder in home.glob("state/mirrors/*"))


def use(here, key):
    return mirror.open_mirror(replace(repository_info(here.repository), key=key))


def test_a_mirror_that_has_long_been_idle_goes_with_its_caches(bench, here, home):
    check(here, "touch build/built; chmod 555 build", bench.git("rev-parse", "HEAD^{tree}"))
    (folder,) = home.glob("state/mirrors/*")
    assert list(folder.glob("state/caches/**/built"))
    long_ago = time.time() - mirror.MAX_IDLE_SECONDS - 1
    os.utime(folder, (long_ago, long_ago))
    (folder.with_name("removed-halfway") / "checkout").mkdir(parents=True)

    with use(here, "other"):
        assert mirrors(home) == ["other"] and not list(home.rglob("built"))
    assert "def square" in here.run("cat shapes.py").done.exit.output


def test_the_least_recently_used_mirrors_go_unless_a_job_is_in_them(here, home, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_MIRRORS", 2)
    with use(here, "busy"):
        for age, key in enumerate(("busy", "old", "new", "newest")):
            with use(here, key):
                moment = time.time() - 100 + age
                os.utime(home / "state/mirrors" / key, (moment, moment))
        assert mirrors(home) == ["busy", "new", "newest"]


def test_a_mirror_drops_old_objects_and_keeps_its_worktrees(bench, here, home, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_COMPLETE", 3)
    drafts = [
        here.run(f"mkdir -p build; touch build/{n}; echo {n} > draft").done.snapshot.tree
        for n in range(2)
    ]
    assert len(here.sent) == 1
    done = here.run("ls build; git log --format=%s; echo last > draft").done

    assert done.exit.output.split() == ["0", "1", "Start"] and len(here.sent) == 2
    (checkout,) = home.glob("state/mirrors/*/checkout")
    held = bench.git("-C", str(checkout), "cat-file", "--batch-all-objects", "--batch-check")
    assert done.snapshot.tree in held and not any(tree in held for tree in drafts)


def test_a_missing_program_is_said_to_be_missing_on_the_node(here):
    failed = here.run("true", setup=Command("no-such-installer", 60)).done.ending
    assert "no-such-installer" in failed.output and "the cluster's node" in failed.output
    assert "node" not in here.run("false").done.exit.output
