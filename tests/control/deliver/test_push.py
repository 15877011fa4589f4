"""Publishing a session's work to a bare repository, with a stand-in for `gh`."""

import shutil

import pytest

from tests.support.model import plan, run, task
from tests.support.remotes import executable
from tests.support.scripts import ONE_TASK, POWER, TWO_TASKS
from workbench import Failed, Project, WorkbenchError
from workbench.workspace import remotes

pytestmark = pytest.mark.thorough


@pytest.fixture
def session(bench, model, remote):
    model.script = TWO_TASKS
    bench.run(goal="Tidy the café's shapes!")
    return Project.open(bench.root).session("last")


def land_more(bench):
    bench.model.script = {"planner": [plan(task("c", "c.txt"))], "coder:c": [run("touch c.txt")]}
    bench.model.script["planner"] *= 2
    return bench.run("--in", "last")


def add_commit(remote, branch):
    commit = remote("commit-tree", f"{branch}^{{tree}}", "-p", branch, "-m", "By a colleague")
    remote("update-ref", f"refs/heads/{branch}", commit)
    return commit


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_one_branch_is_published_and_nothing_local_changes(bench, session, remote, flags):
    bench.git("tag", "-a", "-m", "One", "v1")
    bench.git("config", "push.followTags", "true")
    bench.git("config", "remote.origin.mirror", "true")
    bench.write({"shapes.py": "uncommitted"})

    def local():
        refs = bench.git("for-each-ref", "refs/heads", "refs/remotes", "refs/tags")
        return refs, bench.git("config", "--list"), bench.git("diff"), bench.git("status")

    before = local()
    assert "tidy-the-cafes-shapes on origin is now at" in bench.cli("push", "last", *flags).out
    assert "was already at" in bench.cli("push", "last", *flags).out

    assert local() == before
    names = remote("for-each-ref", "--format=%(refname:short)").split()
    assert names == ["main", "tidy-the-cafes-shapes"]
    assert remote("rev-parse", f"{names[1]}^{{tree}}") == session.state().head_tree
    assert remote("rev-list", "--count", f"main..{names[1]}") == ("1" if flags else "2")
    assert session.summary().pushed == f"origin/{names[1]}"
    session.export(bench.root.parent / "audit.zip")
    bench.verify(bench.root.parent / "audit.zip")


def test_a_second_push_updates_the_branch_and_finds_the_pull_request(
    bench, session, remote, pull_requests
):
    assert "Opened https://" in bench.cli("push", "last", "--squash", "--draft").out
    (opened,) = pull_requests()
    assert (opened["title"], opened["base"]) == ("Tidy the café's shapes!", "main")
    assert opened["draft"] and opened["body"].startswith("## Tasks")

    assert land_more(bench)["pushed"] is None
    assert f"is {opened['url']}" in bench.cli("push", "last", "--squash", "--pr").out
    assert pull_requests() == [opened]
    assert "c.txt" in remote("ls-tree", opened["head"])

    pushed = session.push(pr=True, title="Better", body="Shorter.")
    assert pull_requests() == [opened | {"title": "Better", "body": "Shorter."}]
    assert pushed.pull_request == session.summary().pull_request == opened["url"]


def test_somebody_elses_commits_are_never_overwritten(bench, session, remote):
    session.push(branch="work")
    theirs = add_commit(remote, "work")
    for flags in ((), ("--squash",)):
        assert "--onto origin/work" in bench.cli("push", "last", *flags, status=1).err
    assert remote("rev-parse", "work") == theirs

    bench.git("fetch", "-q")
    session.sync("origin/work")
    bench.resume()
    session.push()
    bench.commit({"new.txt": "new\n"})
    session.sync()
    bench.resume()
    bench.cli("push", "last", "--squash", status=1)
    remote("merge-base", "--is-ancestor", theirs, session.push().commit)


@pytest.mark.smoke
def test_a_commit_that_arrives_during_the_push_is_kept(session, remote, monkeypatch):
    session.push(branch="work")
    seen = {"work": remote("rev-parse", "work")}
    theirs = add_commit(remote, "work")
    monkeypatch.setattr(remotes.Remote, "branches", lambda _: seen)
    with pytest.raises(Failed, match="stale info"):
        session.push(squash=True)
    assert remote("rev-parse", "work") == theirs


def test_a_fork_gets_its_own_branch(session, remote):
    first = session.push()
    fork = session.fork()
    assert fork.push(squash=True).branch == f"{first.branch}-{fork.id}"
    with pytest.raises(Failed, match="did not push"):
        fork.push(branch=first.branch, squash=True)


def test_messages_are_reworded_and_remembered(bench, session, remote):
    first, second = session.delivery().commits
    assert "Workbench-" not in first.message
    pushed = session.push(messages={first.id: "Say it better\n\nAnd why."})
    subjects = remote("log", "--reverse", "--format=%s", f"main..{pushed.branch}").split("\n")
    assert subjects == ["Say it better", second.subject]
    assert "And why.\n\nWorkbench-Session:" in remote("log", "--format=%B", pushed.branch)
    assert session.delivery().commits[0].subject == "Say it better"
    assert not session.push().is_changed

    squashed = session.push(squash=True, title="All of it", body="In one.")
    assert remote("log", "-1", "--format=%B", squashed.branch).startswith("All of it\n\nIn one.\n")
    bench.git("merge", "-q", squashed.commit)
    assert session.summary().applied


def test_delivery_says_what_apply_and_push_would_do(bench, session):
    before = session.delivery()
    assert (before.target, before.remote, before.base_branch) == ("main", "origin", "main")
    assert before.size == before.unapplied
    assert (before.size.paths, before.size.added) == (["shapes.py", "words.py"], 2)
    session.apply(squash=True)
    land_more(bench)
    session.rename("Main")
    after = session.delivery()
    assert [commit.is_applied for commit in after.commits] == [True, True, False]
    assert (after.unapplied.paths, len(after.size.paths)) == (["c.txt"], 3)
    assert (after.title, after.branch) == ("Main", f"main-{session.id}")


def test_commits_that_the_user_took_out_are_not_published(bench, model, remote):
    model.script = ONE_TASK
    mistake = bench.commit({"private.txt": "oops\n"})
    bench.run()
    bench.git("reset", "-q", "--hard", "HEAD~")
    bench.cli("sync", "last")
    bench.resume()
    assert "squashed" in bench.cli("push", "last", "--branch", "work").err
    assert mistake not in remote("rev-list", "work")
    assert remote("diff", "--name-only", "main", "work") == "shapes.py"


def test_it_says_when_the_users_own_work_goes_along(bench, model, remote):
    model.script = ONE_TASK
    bench.commit({"mine.txt": "mine\n"})
    bench.write({"draft.txt": "draft\n"})
    bench.run("--include-uncommitted")
    said = bench.cli("push", "last").err
    assert "1 commit that you had not pushed" in said and "had not committed" in said


def test_a_secret_is_not_published(bench, model, remote):
    bench.write({".env": "SHOP_API_KEY=k9Xq2LmZ8pRt4Vw7\n"})
    leak = run("printf '%s%s\\n' k9Xq2LmZ 8pRt4Vw7 > key.txt")
    model.script = {"planner": [plan(task("a", "shapes.py", "key.txt"))], "coder:a": [POWER, leak]}
    bench.run()
    assert "SHOP_API_KEY" in bench.cli("push", "last", "--squash", status=1).err
    bench.cli("reject", "last", "key.txt:1")
    bench.resume()
    bench.cli("push", "last", status=1)
    bench.cli("push", "last", "--squash")


@pytest.mark.parametrize("hook", ["remote.git/hooks/pre-receive", "project/.git/hooks/pre-push"])
def test_a_refusal_is_passed_on(bench, session, tmp_path, hook):
    executable(tmp_path / hook, "echo Not on Fridays >&2; exit 1")
    said = bench.cli("push", "last", status=1).err
    assert "Not on Fridays" in said and "push again" in said
    assert session.summary().pushed is None


@pytest.mark.parametrize("wait", ["read answer < /dev/tty || exit 1", "sleep 600"])
def test_a_prompt_does_not_hang_it(session, tmp_path, monkeypatch, wait):
    executable(tmp_path / "project/.git/hooks/pre-push", wait)
    monkeypatch.setattr(remotes, "TIME_LIMIT", 2)
    with pytest.raises(Failed, match="Could not push"):
        session.push()


def test_without_gh_the_branch_is_still_pushed(bench, session, remote, tmp_path, monkeypatch):
    (folder := tmp_path / "only-git").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    said = bench.cli("push", "last", "--pr", "--branch", "work", status=1).err
    assert "`gh` is not installed" in said and "--format pr" in said
    assert remote("rev-parse", "work") == session.summary().head


def test_a_refusal_by_gh_can_be_tried_again(bench, session, pull_requests, monkeypatch):
    monkeypatch.setenv("GH_REFUSAL", "To get started, run: gh auth login")
    assert "gh auth login" in bench.cli("push", "last", "--pr", status=1).err
    monkeypatch.delenv("GH_REFUSAL")
    assert session.push(pr=True).is_new_pull_request


def test_bad_requests_change_nothing(bench, session, remote):
    for arguments in (
        *({"branch": name} for name in ("", "a..b", "-f", "a:b", "refs/tags/v1", "@{-1}", "HEAD")),
        {"remote": "upstream"},
        {"title": " "},
        {"messages": {"main": "Other"}},
    ):
        with pytest.raises(WorkbenchError) as raised:
            session.push(**arguments)
        assert raised.value.exit_status == 2
    with pytest.raises(Failed, match="nothing to push"):
        session.fork(at=2).push()
    assert remote("for-each-ref", "--format=%(refname:short)") == "main"
    bench.git("remote", "remove", "origin")
    assert "git remote add" in bench.cli("push", session.id, status=2).err
