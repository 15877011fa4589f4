"""`gc` and `delete` free disk, and never break a session that remains."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import workbench
from tests.support.model import plan, run, task
from tests.support.scripts import LOUDER, ONE_TASK, POWER
from tests.support.waiting import files_named, until
from workbench.sessions.log.store import Store

pytestmark = pytest.mark.thorough


@pytest.fixture(autouse=True)
def one_task(model):
    model.script = ONE_TASK


def collect_all(bench):
    bench.cli("gc")
    bench.git("reflog", "expire", "--expire=now", "--all")
    bench.git("gc", "-q", "--prune=now")


def refs(bench):
    return bench.git("for-each-ref", "--format=%(refname)").split()


def worktrees(home):
    return list(home.glob("state/repositories/*/worktrees/*/*"))


def start_a_long_command(bench, model, home):
    command = run("echo precious > draft.txt; sleep 600")
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [command]}
    engine = bench.start()
    until(lambda: any(file.stat().st_size for file in files_named("draft.txt", home)))
    return engine


@pytest.mark.smoke
def test_gc_removes_worktrees_and_a_paused_session_goes_on(bench, model, home):
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER, run("true")]}
    bench.run("--break", "tool=run", status=3)
    count = len(worktrees(home))
    assert count and f"Removed {count} worktree" in bench.cli("gc").out
    assert worktrees(home) == []

    collect_all(bench)
    bench.resume("--no-break")
    assert "side**2" in bench.landed("shapes.py")
    bench.verify()


BUILDS = "ls build; mkdir -p build; head -c 1000000 /dev/zero > build/built"


def stores(home):
    return list(home.glob("state/repositories/*/*caches"))


def with_caches(bench):
    bench.commit({".workbench/config.toml": 'caches = ["build"]\n'})
    return "--test", BUILDS


def test_gc_reports_and_frees_caches_even_if_they_are_read_only(bench, home, visible_home):
    bench.run(*with_caches(bench))
    (built,) = stores(home)[0].rglob("built")
    (built.parent / "modules").mkdir()
    (built.parent / "modules/one").write_bytes(bytes(500_000))
    (built.parent / "modules").chmod(0)
    built.parent.chmod(0o555)

    assert float(re.findall(r"([\d.]+) MB were caches", bench.cli("gc").out)[0]) >= 1.5
    assert stores(home) == []
    assert "caches" not in bench.cli("gc").out


def test_gc_frees_the_caches_that_doctor_left(bench, home):
    bench.cli("doctor", *with_caches(bench))
    freed = workbench.Project.open(bench.root).gc()
    assert freed.bytes == freed.caches >= 1_000_000 and stores(home) == []


def test_gc_frees_the_caches_from_before_a_move_and_of_a_gc_that_was_killed(bench, home):
    bench.run(*with_caches(bench))
    (store,) = stores(home)
    shutil.copytree(store, store.with_name("removed-caches"))
    move(bench)
    freed = workbench.Project.open(bench.root).gc()
    assert freed.bytes > freed.caches >= 2_000_000 and stores(home) == []


def test_a_running_session_fills_the_caches_again_after_gc(bench, model, home):
    model.script = ONE_TASK | {"coder:a": [run("ls build").after("go"), POWER]}
    engine = bench.start(*with_caches(bench))
    bench.wait_for("check.finished")
    assert "were caches" in bench.cli("gc").out
    model.release("go")

    assert engine.wait().json["status"] == "done"
    assert "built" not in model.results("coder:a")[0]
    assert list(stores(home)[0].rglob("built"))


def test_a_refused_change_outlives_gc(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [LOUDER]}
    bench.run("--undeclared", "deny")
    collect_all(bench)
    tree = bench.events("write.refused")[0]["data"]["change"]["tree"]
    assert '"!"' in bench.git("show", f"{tree}:words.py")


def test_gc_keeps_what_an_interrupted_command_wrote(bench, model, home):
    engine = start_a_long_command(bench, model, home)
    bench.cli("pause", "last", "--now")
    engine.wait(3)
    collect_all(bench)
    bench.resume()
    tree = bench.events("write.refused")[0]["data"]["change"]["tree"]
    assert bench.git("show", f"{tree}:draft.txt") == "precious"


def test_a_running_session_is_not_disturbed_and_cannot_be_deleted(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("mkdir build"), run("rmdir build").after("go")]}
    engine = bench.start()
    until(model.asked("coder:a", 2))
    assert "Still running" in bench.cli("gc").out
    assert "is busy" in bench.cli("delete", "last", status=2).err
    model.release("go")
    engine.wait()
    assert all(event["data"]["ok"] for event in bench.events("tool.finished"))


def test_forks_outlive_their_ancestors_and_git_gc(bench):
    parent = bench.run()
    edited = bench.events("tool.finished", agent="coder:a")[0]["seq"]
    child = bench.json("fork", "last", "--at", parent["seq"])["session"]
    grandchild = bench.json("fork", child, "--at", edited)["session"]
    logs = {session: bench.events(session=session) for session in (child, grandchild)}

    for doomed in (parent["session"], child):
        logs.pop(doomed, None)
        bench.cli("delete", doomed)
        bench.git("branch", "-D", f"workbench/{doomed}")
        collect_all(bench)
        for session, log in logs.items():
            assert bench.events(session=session) == log
            bench.verify(session)
            bench.cli("export", session, "-o", bench.root.parent / "whole.zip")

    assert [summary["session"] for summary in bench.json("sessions")] == [grandchild]
    bench.cli("sessions")
    bench.resume(session=grandchild)
    assert "side**2" in bench.landed("shapes.py", grandchild)


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_deleting_an_applied_session_leaves_nothing_of_it(bench, home, flags):
    session = bench.run()["session"]
    bench.cli("apply", session, *flags)
    assert bench.cli("delete", session).out == f"Deleted session {session}.\n"
    assert "no session" in bench.cli("show", session, status=2).err
    bench.cli("gc")
    assert (refs(bench), worktrees(home)) == (["refs/heads/main"], [])
    files = (bench.root / ".git/workbench").glob("sessions.db*")
    assert not any(b"Improve it" in file.read_bytes() for file in files)


def test_work_that_is_not_applied_keeps_its_branch(bench):
    summary = bench.run()
    assert f"git branch -D {summary['branch']}" in bench.cli("delete", "last").out
    collect_all(bench)
    assert bench.git("rev-parse", summary["branch"]) == summary["head"]


def test_work_with_no_branch_is_named_before_it_is_lost(bench):
    summary = bench.run()
    bench.git("branch", "-D", summary["branch"])
    assert f"git branch NAME {summary['head']}" in bench.cli("delete", "last").out


def test_a_branch_that_the_user_is_on_stays(bench):
    branch = bench.run()["branch"]
    bench.git("switch", "-q", branch)
    assert "Its branch was kept" in bench.cli("delete", "last").out
    assert f"refs/heads/{branch}" in refs(bench)


def test_a_damaged_session_can_be_deleted(bench):
    bench.run()
    with closing(sqlite3.connect(bench.root / ".git/workbench/sessions.db")) as db, db:
        db.execute("update events set line = 'torn' where seq = 3")
    assert "Its branch was kept" in bench.cli("delete", "last").out
    assert bench.json("sessions") == []


def test_gc_finishes_a_delete_that_was_cut_short(bench):
    session = bench.run()["session"]
    with closing(Store(bench.root / ".git/workbench")) as store:
        store.delete(session)
    assert f"refs/workbench/kept/{session}" in refs(bench)
    bench.cli("gc")
    assert f"refs/workbench/kept/{session}" not in refs(bench)


def test_gc_keeps_the_objects_of_a_store_that_was_moved_aside(bench, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    summary = bench.run()
    bench.git("branch", "-D", summary["branch"])
    folder = bench.root / ".git/workbench"
    aside = folder.rename(bench.root.parent / "aside")
    Store(folder).close()
    collect_all(bench)
    shutil.rmtree(folder)
    aside.rename(folder)
    bench.verify(summary["session"])


def test_gc_makes_no_store_where_there_is_none(bench):
    assert "Removed 0 worktrees" in bench.cli("gc").out
    assert not (bench.root / ".git/workbench").exists()


def interrupt_a_command(bench, model, home):
    engine = start_a_long_command(bench, model, home)
    engine.popen.kill()
    engine.popen.wait()


def move(bench):
    old, bench.root = bench.root, bench.root.rename(bench.root.with_name("moved"))
    return old


def test_gc_frees_the_worktrees_from_before_a_move(bench, model, home):
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER, run("true")]}
    bench.run("--break", "tool=run", status=3)
    move(bench)
    bench.cli("gc")
    assert worktrees(home) == []
    bench.resume("--no-break")
    bench.verify()


@pytest.mark.parametrize("collects", [False, True])
def test_what_an_interrupted_command_wrote_follows_a_move(bench, model, home, collects):
    interrupt_a_command(bench, model, home)
    bench.git("clone", "-q", ".", move(bench))  # another repository takes its place
    if collects:
        bench.cli("gc")
    bench.resume()
    tree = bench.events("write.refused")[0]["data"]["change"]["tree"]
    assert bench.git("show", f"{tree}:draft.txt") == "precious"


def test_a_copy_leaves_the_worktrees_of_the_original_alone(bench, model, home):
    interrupt_a_command(bench, model, home)
    before = worktrees(home)
    bench.root = shutil.copytree(bench.root, bench.root.with_name("copy"))
    bench.cli("gc")
    bench.cli("delete", "last")
    assert worktrees(home) == before


def test_a_move_stops_a_running_session_which_then_resumes(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER, run("true").after("moved")]}
    engine = bench.start()
    until(model.asked("coder:a", 2))
    old = move(bench)
    assert "has been moved" in engine.wait(3).err
    assert not old.exists()
    model.release("moved")
    bench.resume()
    assert "side**2" in bench.landed("shapes.py")
    bench.verify()


def test_a_delete_and_several_gcs_at_once_all_succeed(bench, home):
    bench.commit({f"many/{number}.txt": "" for number in range(300)})
    bench.run()
    for process in [bench.spawn(*words) for words in (["gc"], ["delete", "last"], ["gc"], ["gc"])]:
        assert process.wait().err == ""
    assert worktrees(home) == []
