"""Each promise that replay checks is broken in a log whose chain is valid, and is caught."""

import pytest

from workbench.audit.replay import Replay

SMUGGLED = "def shout(text):\n    return 'smuggled'\n"


def the_edit(forgery):
    return forgery.find("tool.finished", "change", agent="coder:a")


def the_command(forgery):
    return forgery.find("tool.finished", "change", agent="coder:b")


def the_landing(forgery, task="b"):
    landed = forgery.find("task.landed", task=task)
    return landed, forgery.events[landed["data"]["checks"][0] - 1]


def assert_says(problems, *reasons):
    assert len(problems) == len(reasons), problems
    for problem, reason in zip(problems, reasons, strict=True):
        assert reason in problem


def test_an_honest_log_verifies_and_the_report_counts_what_was_checked(recorded):
    report, summary = recorded.verify(), recorded.json("show", "last")
    counts = ("changes_checked", "edits_applied", "landings", "untested_landings")
    assert [report[name] for name in counts] == [3, 2, 2, 0]
    assert report["hash"] == recorded.events()[-1]["hash"]
    for name in ("session", "status", "base", "head"):
        assert report[name] == summary[name]
    assert report["flags"] == []

    printed = recorded.cli("replay", "last").out
    assert "changed shapes.py" in printed
    assert "VERIFIED" in printed and "2 of 2 landings passed" in printed
    assert all(limit in printed for limit in report["unproven"])


def test_a_log_rewritten_together_with_its_commits_verifies_as_replay_admits(forgery):
    forgery.find("goal.added")["data"]["text"] = "Another goal"
    report = forgery.replay().report
    assert report.ok and report.hash != forgery.events[-1]["hash"]
    assert any("rewrote the whole log" in limit for limit in report.unproven)


def test_a_log_rewritten_without_its_commits_is_given_away_by_a_trailer(forgery):
    forgery.find("goal.added")["data"]["text"] = "Another goal"
    landed = forgery.find("task.landed")
    assert_says(forgery.problems(landed, commits_too=False), "the log was rewritten")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda lines: [lines[0].replace('"at":"2', '"at":"3'), *lines[1:]], "hash does not match"),
        (lambda lines: lines[1:], "event 8 is in its place"),
        (lambda lines: [lines[1], lines[0], *lines[2:]], "event 8 is in its place"),
        (lambda lines: [lines[0][:40]], "not a well-formed event"),
    ],
    ids=["altered", "removed", "swapped", "torn"],
)
def test_a_broken_chain_is_named_at_its_first_bad_event(forgery, damage, reason):
    lines, replay = forgery.lines(), Replay(forgery.objects)
    replay.run([*lines[:6], *damage(lines[6:])])
    (problem,) = replay.report.problems
    assert (problem.seq, replay.report.events) == (7, 6)
    assert reason in problem.message


def test_a_start_from_another_tree_than_its_commits(forgery):
    started = forgery.events[0]
    started["data"]["head_tree"] = the_edit(forgery)["data"]["change"]["tree"]
    assert_says(forgery.problems(started), "does not have the recorded starting tree")


def test_a_start_that_has_commits_which_its_base_lacks(forgery):
    start = forgery.events[0]["data"]
    start["head"] = forgery.objects.write_commit(start["head_tree"], [start["base"]], "Unseen")
    assert_says(forgery.problems(forgery.events[0]), "but its base is")

    start["parents"] = ["one", "other"]
    report = forgery.replay(forgery.events[0]).report
    assert report.ok and report.merged == ("one", "other")
    assert any("Replay one and other" in limit for limit in report.unproven)


def test_a_sync_that_brings_more_than_its_commit(forgery):
    start, added = forgery.events[0]["data"], forgery.find("tasks.added")
    tree = forgery.with_file(start["head_tree"], "words.py", SMUGGLED)
    chore = {"kind": "sync", "base": start["base"], "parent": start["base"], "tree": tree}
    added["data"]["tasks"][0]["graft"] = chore
    assert_says(forgery.problems(added), "is not the tree of the commit")


def test_an_edit_that_is_not_what_the_model_asked_for(forgery):
    asked = forgery.find("model.replied", agent="coder:a")["data"]["calls"][0]
    asked["arguments"] = asked["arguments"].replace("side**2", "side**3")
    assert_says(forgery.problems(the_edit(forgery)), "Applying this edit_file of shapes.py again")


def test_a_write_to_another_file_than_the_model_named(forgery):
    asked = forgery.find("model.replied", agent="tester:a")["data"]["calls"][0]
    asked["arguments"] = asked["arguments"].replace("test_more", "test_less")
    written = forgery.find("tool.finished", "change", agent="tester:a")
    assert_says(forgery.problems(written), "Applying this write_file of tests/test_less.py again")


def test_a_change_that_hides_a_path(forgery):
    the_command(forgery)["data"]["change"]["paths"] = []
    assert_says(
        forgery.problems(the_command(forgery)),
        "The step changed words.py, but the log records no change",
    )


def test_a_change_by_a_tool_that_only_reads(forgery):
    asked = forgery.find("model.replied", agent="coder:b")["data"]["calls"][0]
    asked.update(name="list_files", arguments="{}")
    assert_says(forgery.problems(the_command(forgery)), "list_files call cannot change files")


def test_a_change_that_the_role_may_not_make(forgery):
    forgery.find("agent.briefed", agent="coder:a")["data"]["writes"] = "tests"
    assert_says(forgery.problems(the_edit(forgery)), "shapes.py, which its role may not")


def test_a_change_outside_the_intent_even_if_the_event_claims_less(forgery):
    intent = forgery.find("intent.admitted", task="a")["data"]["intent"]
    intent["writes"] = the_edit(forgery)["data"]["change"]["claims"] = [
        {"resource": "shapes.py::rectangle"}
    ]
    assert_says(forgery.problems(the_edit(forgery)), "shapes.py::square, outside its intent")


def test_a_change_after_the_claims_were_given_up(forgery):
    started = forgery.find("command.started", task="b")
    started.update(type="intent.yielded", agent=None, data={"cause": "lease"})
    assert_says(forgery.problems(the_command(forgery)), "while it held no claims")


@pytest.mark.parametrize("resource", ["shapes.py::square", "shapes.py", "*.py", "./"])
def test_an_admission_in_conflict_with_a_held_claim(forgery, resource):
    admitted = forgery.find("intent.admitted", task="b")
    admitted["data"]["intent"]["writes"].append({"resource": resource})
    assert_says(
        forgery.problems(admitted), "conflicting claim while task a holds shapes.py::square"
    )


def test_an_amendment_in_conflict_with_a_held_claim(forgery):
    amended = forgery.find("intent.amended", task="a")
    amended["data"]["added"].append({"resource": "words.py::shout"})
    assert_says(forgery.problems(amended), "conflicting claim while task b holds words.py")


def test_a_fencing_token_that_does_not_rise(forgery):
    admitted = forgery.find("intent.admitted", task="b")
    admitted["data"]["token"] = forgery.find("intent.admitted", task="a")["data"]["token"]
    assert_says(forgery.problems(admitted), "fencing token")


def test_a_move_to_a_commit_that_never_was_the_head(forgery):
    moved = forgery.find("task.moved")["data"]
    moved["base"] = forgery.objects.write_commit(moved["tree"], [], "From elsewhere")
    assert_says(forgery.problems(forgery.find("task.moved")), "was never the head")


def test_a_move_that_a_landing_overtook_is_honest(forgery):
    moved, own = forgery.find("task.moved"), the_command(forgery)["data"]["change"]["tree"]
    moved["data"].update(base=forgery.events[0]["data"]["head"], tree=own)
    assert forgery.problems(moved) == []


def test_a_move_that_brings_a_change_which_no_step_made(forgery):
    moved = forgery.find("task.moved")
    moved["data"]["tree"] = forgery.with_file(moved["data"]["tree"], "words.py", SMUGGLED)
    assert_says(forgery.problems(moved), "is not task b rebased onto the head")


def test_a_merge_onto_another_commit_than_the_head(forgery):
    prepared = forgery.find("landing.prepared", task="b")
    prepared["data"]["head"] = forgery.events[0]["data"]["head"]
    assert_says(forgery.problems(prepared), "which is not the head")


def test_a_merge_that_brings_a_change_which_no_step_made(forgery):
    prepared = forgery.find("landing.prepared", task="b")
    prepared["data"]["tree"] = forgery.with_file(prepared["data"]["tree"], "words.py", SMUGGLED)
    assert_says(forgery.problems(prepared), "is not task b merged onto the head")


def test_a_landing_of_another_tree_than_was_prepared_and_tested(forgery):
    landed, check = the_landing(forgery)
    tree = forgery.with_file(landed["data"]["tree"], "words.py", SMUGGLED)
    landed["data"]["tree"] = check["data"]["tree"] = tree
    forgery.recommit(landed, tree=tree)
    assert_says(forgery.problems(landed), "landed a tree that was not prepared")


def test_a_landing_that_changes_the_tree_with_no_commit(forgery):
    landed, _ = the_landing(forgery)
    del landed["data"]["commit"]
    assert_says(forgery.problems(landed), "landed no commit")


@pytest.mark.parametrize("part", ["tree", "parents"])
def test_a_commit_that_is_not_the_landed_tree_on_the_head(forgery, part):
    landed, _ = the_landing(forgery)
    others = {
        "tree": forgery.with_file(landed["data"]["tree"], "words.py", SMUGGLED),
        "parents": [forgery.events[0]["data"]["head"]],
    }
    forgery.recommit(landed, **{part: others[part]})
    assert_says(forgery.problems(landed), "is not the landed tree on top of the head")


@pytest.mark.parametrize(
    ("trailers", "reason"),
    [
        ("", "does not name this session and task"),
        ("Session: other\nTask: b\nLog: {seq} 0", "does not name this session and task"),
        ("Session: {session}\nTask: a\nLog: {seq} 0", "does not name this session and task"),
        ("Session: {session}\nTask: b\nLog: 1 0", "not part of its landing"),
        ("Session: {session}\nTask: b\nLog: {seq} 0\nTested: no", "whether the commit was tested"),
    ],
)
def test_a_commit_with_false_trailers(forgery, trailers, reason):
    landed, _ = the_landing(forgery)
    lines = trailers.format(session=forgery.events[0]["data"]["session"], seq=landed["seq"] - 1)
    message = "Do b\n\n" + "".join(f"Workbench-{line}\n" for line in lines.splitlines())
    forgery.recommit(landed, message=message)
    assert_says(forgery.problems(landed), reason)


@pytest.mark.parametrize(
    "flaw",
    [
        {"passed": False, "status": 1},
        {"clean": False},
        {"command": "true"},
        {"must_fail": True, "status": 1},
    ],
    ids=["failed", "in a used worktree", "of another command", "meant to fail"],
)
def test_a_landing_whose_check_is_no_evidence(forgery, flaw):
    landed, check = the_landing(forgery)
    check["data"].update(flaw)
    assert_says(forgery.problems(landed), "has no passing check", "had to land tested")


def test_a_landing_with_no_check_or_that_of_another_tree(forgery):
    landed, _ = the_landing(forgery)
    for checks in ([], [1], [the_landing(forgery, "a")[1]["seq"]]):
        landed["data"]["checks"] = checks
        assert_says(forgery.problems(landed), "has no passing check", "had to land tested")


def test_a_landing_that_skips_a_further_check(forgery):
    forgery.events[0]["data"]["settings"]["checks"] = ["make lint"]
    assert_says(forgery.problems(forgery.find("task.landed")), "no passing check of `make lint`")


def test_a_landing_called_tested_in_a_session_with_no_tests(forgery):
    del forgery.events[0]["data"]["settings"]["test"]
    assert_says(forgery.problems(forgery.find("task.landed")), "had to land tested")


@pytest.mark.parametrize("status", [1, None])
def test_a_check_called_passing_that_failed_or_timed_out(forgery, status):
    _, check = the_landing(forgery)
    check["data"]["status"] = status
    assert_says(forgery.problems(check), "is recorded as passing")


def test_a_failure_excused_though_the_head_passes(forgery):
    _, check = the_landing(forgery)
    check["data"].update(passed=False, status=1, excused=True)
    assert_says(forgery.problems(check), "does not fail the same way on the head")


def test_a_tree_that_is_not_there(forgery):
    check = forgery.find("check.finished")
    check["data"]["tree"] = "1" * 40
    assert_says(forgery.problems(check), f"the object {'1' * 40} is missing")


def test_a_result_of_a_call_that_was_never_made(forgery):
    finished = forgery.find("tool.finished")
    finished["data"]["call"] = "another"
    assert_says(forgery.problems(finished), "is inconsistent with the events before it")


def test_times_that_no_clock_gives(forgery):
    replied = forgery.find("model.replied")
    replied["data"]["seconds"] = float("inf")
    assert_says(forgery.problems(replied), "is damaged")
    forgery.events[1]["at"] = "2026-01-01T00:00:00"
    assert_says(forgery.problems(forgery.events[1]), "is damaged")


def test_under_the_rules_of_another_release_files_are_still_checked(forgery):
    forgery.find("session.resumed")["data"]["drive"]["regions"] = 999
    report = forgery.replay().report
    assert report.ok and any("another release" in limit for limit in report.unproven)

    prepared = forgery.find("landing.prepared", task="b")
    prepared["data"]["tree"] = forgery.with_file(prepared["data"]["tree"], "check.py", "")
    assert_says(forgery.problems(prepared), "is not task b merged onto the head")

    change = the_command(forgery)["data"]["change"]
    change["tree"] = forgery.with_file(change["tree"], "check.py", "")
    change["paths"] = ["check.py", "words.py"]
    assert_says(forgery.problems(the_command(forgery)), "outside its intent")


def test_a_run_with_no_sandbox_is_named_among_the_limits(forgery):
    for sandboxed in (True, False):
        forgery.find("session.resumed")["data"]["drive"]["sandboxed"] = sandboxed
        limits = forgery.replay().report.unproven
        assert any("no sandbox" in limit for limit in limits) != sandboxed


def test_a_claim_cannot_be_given_up_while_its_change_stands(forgery):
    edit = the_edit(forgery)
    removed = {"version": 2, "removed": [{"resource": "shapes.py::square"}]}
    following = forgery.events[edit["seq"]]
    following |= {"type": "intent.narrowed", "task": "a", "agent": None, "data": removed}
    assert_says(forgery.problems(following), "released its claim on shapes.py::square")


def test_a_task_cannot_skip_a_stage_that_is_not_optional(forgery):
    added = forgery.find("tasks.added")
    added["data"]["tasks"][0]["skip"] = ["code"]
    assert_says(forgery.problems(added), "skips code")


def test_a_task_cannot_run_calls_that_were_not_approved(forgery):
    briefed = forgery.find("agent.briefed", agent="coder:a")
    briefed["data"]["parent"]["runs_calls"] = True
    assert_says(forgery.problems(briefed), "not approved with its plan")
