"""A node's side of a job, which needs no Ray."""

import pytest

from workbench.cluster.messages import JobReply, JobRequest, MissingObjects
from workbench.cluster.node import work
from workbench.cluster.packs import pack_for, repository_info, unpack_work
from workbench.workspace.jobs import Job, Printed
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command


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
