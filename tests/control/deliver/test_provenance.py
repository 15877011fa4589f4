"""`apply` delivers the session's own changes, whatever the user has done to their history."""

import pytest

from tests.support.bench import FILES
from tests.support.model import finish, plan, task, write
from tests.support.scripts import FLIPPED, LOUDER, ONE_TASK, POWER

pytestmark = pytest.mark.thorough

MISTAKE = {"feature.txt": "work\n", "customers.txt": "private\n"}
TWO_GOALS = ONE_TASK | {
    "planner": [plan(task("a", "shapes.py", "extra.txt")), plan(task("b", "words.py"))],
    "coder:a": [POWER + write("extra.txt", "unwanted\n")],
    "coder:b": [LOUDER],
}


def amend(bench):
    bench.git("rm", "-q", "customers.txt")
    bench.git("commit", "-q", "--amend", "-m", "Add the feature")


def reset(bench):
    bench.git("reset", "-q", "--hard", "HEAD^")


def rebase(bench):
    bench.commit({"later.txt": "later\n"})
    bench.git("rebase", "-q", "--onto", "HEAD~2", "HEAD^")


def switch(bench):
    bench.git("checkout", "-q", "-b", "other", "HEAD^")


def detach(bench):
    bench.git("checkout", "-q", "--detach", "HEAD^")


def applied(bench, *arguments, session="last"):
    """Apply a session, and return the paths that this changed."""
    before = bench.git("rev-parse", "HEAD")
    bench.cli("apply", session, *arguments)
    assert bench.git("status", "--porcelain") == ""
    return bench.git("diff", "--name-only", "--no-renames", before, "HEAD").split()


def has_ever_had(bench, path):
    return bool(bench.git("log", "--full-history", "--format=%H", "HEAD", "--", path))


@pytest.fixture
def mistaken(bench, model):
    """A session that started from a commit which the user is about to regret."""
    bench.commit(MISTAKE)
    model.script = ONE_TASK
    return bench.run()


@pytest.mark.parametrize("flags", [[], ["--squash"]])
@pytest.mark.parametrize("rewrite", [amend, reset, rebase, switch, detach])
def test_a_commit_that_the_branch_no_longer_has_does_not_return(bench, mistaken, rewrite, flags):
    rewrite(bench)
    assert applied(bench, *flags) == ["shapes.py"]
    assert not has_ever_had(bench, "customers.txt")
    assert applied(bench, *flags) == []


@pytest.mark.smoke
def test_it_names_what_it_left_out_and_why_still_works(bench, mistaken):
    switch(bench)
    assert "started on main from 1 commit" in bench.cli("apply", "last").err
    assert bench.json("why", "shapes.py:5")["agent"] == "coder:a"


def test_an_amended_root_commit_shares_no_history_and_still_receives_the_work(bench, model):
    model.script = ONE_TASK
    bench.run()
    bench.git("rm", "-q", "CHANGELOG.md")
    bench.git("commit", "-q", "--amend", "--no-edit")
    assert applied(bench) == ["shapes.py"]


def test_work_that_needs_a_missing_commit_changes_nothing(bench, model):
    bench.commit(MISTAKE)
    turn = POWER + write("feature.txt", "more work\n")
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [turn]}
    bench.run()
    switch(bench)
    head = bench.git("rev-parse", "HEAD")

    refusal = bench.cli("apply", "last", status=1).err
    assert "feature.txt" in refusal and "Check out the branch" in refusal
    assert (bench.git("rev-parse", "HEAD"), bench.git("status", "--porcelain")) == (head, "")


@pytest.mark.parametrize("rewrite", [amend, reset, rebase])
def test_sync_takes_a_rewritten_commit_out_of_the_session(bench, mistaken, rewrite):
    rewrite(bench)
    bench.cli("sync", "last")
    head = bench.resume()["head"]

    assert bench.landed("customers.txt") is None
    assert "nothing to sync" in (again := bench.cli("sync", "last")).out + again.err
    assert applied(bench) == ["shapes.py"] and bench.git("diff", "HEAD", head) == ""
    assert not has_ever_had(bench, "customers.txt")
    bench.verify()


@pytest.mark.parametrize("syncs_again", [False, True])
def test_a_commit_that_the_user_has_restored_stays(bench, mistaken, syncs_again):
    reset(bench)
    bench.cli("sync", "last")
    bench.resume()
    bench.git("reset", "-q", "--hard", mistaken["base"])
    if syncs_again:
        bench.cli("sync", "last")
        bench.resume()
        assert bench.landed("customers.txt") == "private\n"
    assert applied(bench) == ["shapes.py"]


def test_a_synced_commit_that_is_amended_afterwards_does_not_return(bench, model):
    model.script = ONE_TASK
    bench.run()
    bench.commit(MISTAKE)
    bench.cli("sync", "last")
    bench.resume()
    amend(bench)
    assert applied(bench) == ["shapes.py"] and not has_ever_had(bench, "customers.txt")


def test_what_sync_onto_brought_in_is_delivered(bench, mistaken):
    bench.git("checkout", "-q", "-b", "library", "HEAD^")
    bench.commit({"library.txt": "shared\n"})
    bench.git("checkout", "-q", "main")
    bench.cli("sync", "last", "--onto", "library")
    bench.resume()
    amend(bench)
    assert applied(bench) == ["library.txt", "shapes.py"]
    assert not has_ever_had(bench, "customers.txt")


def test_on_the_branch_that_it_synced_onto_the_first_branch_stays_out(bench, mistaken):
    switch(bench)
    bench.commit({"library.txt": "shared\n"})
    bench.cli("sync", "last", "--onto", "other")
    bench.resume()
    bench.commit({"library.txt": "changed since\n"})
    assert applied(bench) == ["shapes.py"]


def test_the_uncommitted_changes_are_delivered_without_the_commit_below_them(bench, model):
    bench.commit(MISTAKE)
    bench.write({"draft.txt": "mine\n"})
    model.script = ONE_TASK
    bench.run("--include-uncommitted")
    bench.git("stash", "-u", "-q")
    amend(bench)
    assert applied(bench) == ["draft.txt", "shapes.py"]


def test_a_fork_and_a_merge_deliver_the_work_of_their_parents(bench, model, mistaken):
    model.script = {"planner": [plan(task("b", "words.py"))], "coder:b": [LOUDER]}
    second = bench.run()
    bench.json("merge", mistaken["session"], second["session"], "--yes")
    bench.cli("fork", "last", "--at", len(bench.events()))
    amend(bench)
    assert applied(bench) == ["shapes.py", "words.py"]
    assert not has_ever_had(bench, "customers.txt")


def test_more_work_arrives_after_an_apply_to_a_rewritten_branch(bench, model):
    bench.commit(MISTAKE)
    model.script = TWO_GOALS
    bench.run()
    amend(bench)
    assert applied(bench) == ["extra.txt", "shapes.py"]
    bench.git("rm", "-q", "extra.txt")
    bench.commit({})
    bench.json("run", "More", "--in", "last", "--yes")
    assert applied(bench) == ["words.py"]


@pytest.mark.parametrize("message", [["--no-edit"], ["-m", "My own words"]])
@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_what_the_user_amended_out_of_applied_work_does_not_return(bench, model, message, flags):
    model.script = TWO_GOALS
    bench.run()
    bench.cli("apply", "last", *flags)
    bench.git("rm", "-q", "extra.txt")
    bench.git("commit", "-q", "--amend", *message)
    bench.json("run", "More", "--in", "last", "--yes")
    assert applied(bench) == ["words.py"] and not has_ever_had(bench, "extra.txt")


@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_applying_syncing_and_rebasing_in_turn_brings_each_change_once(bench, model, flags):
    model.script = TWO_GOALS
    base = bench.run()["base"]
    bench.cli("apply", "last", *flags)
    bench.commit({"extra.txt": "mine now\n"})
    bench.cli("sync", "last")
    bench.json("run", "More", "--in", "last", "--yes")
    bench.git("checkout", "-q", "-b", "upstream", base)
    bench.commit({"upstream.txt": "theirs\n"})
    bench.git("rebase", "-q", "upstream", "main")

    assert applied(bench, *flags) == ["words.py"]
    assert bench.git("rev-list", "--count", "HEAD") == "5"


def test_after_a_reset_the_work_can_be_applied_again(bench, mistaken):
    bench.cli("apply", "last")
    reset(bench)
    assert applied(bench) == ["shapes.py"]


@pytest.mark.parametrize(
    ("picked", "rest"), [("^", ["words.py"]), ("", ["extra.txt", "shapes.py"])]
)
def test_after_a_cherry_pick_the_rest_arrives(bench, model, picked, rest):
    model.script = TWO_GOALS
    bench.run()
    head = bench.json("run", "More", "--in", "last", "--yes")["head"]
    bench.commit({"notes.txt": "Mine.\n"})
    bench.git("cherry-pick", head + picked)
    assert applied(bench) == rest


def test_work_that_cannot_be_separated_from_another_branch_is_refused(bench, model):
    model.script = ONE_TASK | {
        "planner": [plan(task("a", "shapes.py")), plan(task("b", "shapes.py"))],
        "coder:b": [FLIPPED],
    }
    base = bench.run()["base"]
    bench.cli("apply", "last")
    bench.commit({"notes.txt": "Mine.\n"})
    bench.cli("sync", "last")
    bench.json("run", "More", "--in", "last", "--yes")
    bench.git("checkout", "-q", "-b", "release", base)
    assert "lacks that part" in bench.cli("apply", "last", status=1).err


def test_a_conflict_with_an_amended_commit_is_resolved_by_sync(bench, model):
    resolved = FILES["shapes.py"].replace("side * side", "pow(side, 2)")
    bench.commit(MISTAKE)
    model.script = ONE_TASK | {"coder:sync": [finish(), write("shapes.py", resolved)]}
    bench.run()
    bench.write({"shapes.py": FILES["shapes.py"].replace("side * side", "1 * side * side")})
    bench.git("add", "shapes.py")
    amend(bench)
    assert "workbench sync" in bench.cli("apply", "last", status=1).err
    bench.cli("sync", "last")
    bench.resume()

    assert applied(bench) == ["shapes.py"] and not has_ever_had(bench, "customers.txt")
    assert (bench.root / "shapes.py").read_text() == resolved


def test_an_edit_follows_a_file_that_the_user_has_renamed(bench, mistaken):
    bench.git("mv", "shapes.py", "areas.py")
    bench.commit({})
    assert applied(bench) == ["areas.py"]
    assert "side**2" in (bench.root / "areas.py").read_text()


@pytest.mark.parametrize(
    ("mine", "reason"),
    [
        ({"New.bat": "mine\n"}, "only in case"),
        ({".gitattributes": "*.bat filter=crypt\n"}, "crypt"),
    ],
)
def test_a_result_that_breaks_gits_rules_changes_nothing(bench, model, mine, reason):
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [write("new.bat", "x\n")]}
    bench.run()
    head = bench.commit(mine)
    assert reason in bench.cli("apply", "last", status=1).err
    assert bench.git("rev-parse", "HEAD") == head


def test_nothing_is_written_into_a_nested_repository(bench, model):
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [write("lab/new.txt", "x\n")]}
    bench.run()
    bench.git("init", "-q", "lab")
    assert "lab/new.txt" in bench.cli("apply", "last", status=1).err
