"""Agents that the user brings, under the same gates as our own."""

import json
import subprocess
import sys

import pytest

from tests.support import sharing
from tests.support.bench import FILES, TEST, needs_sandbox, statuses
from tests.support.guest import APPROVE, LANDED, POWERED, SQUARE, STRAY
from tests.support.model import edit, plan, task
from tests.support.outside import processes_naming
from tests.support.scripts import POWER
from tests.support.waiting import until
from workbench.workspace.files import replacing

pytestmark = pytest.mark.thorough


def test_hosted_agents_plan_code_and_test_with_no_model_of_ours(bench, model, guest, monkeypatch):
    monkeypatch.delenv("WORKBENCH_API_BASE")
    bad, good = ({"tasks": [found]} for found in (task("a", "../x"), SQUARE))
    script = {
        "planner": [[["call", "submit_plan", bad], ["call", "submit_plan", good], ["spend", 0.5]]],
        "coder:a": [
            [["say", "Looking."], POWERED, ["report", "sed"], ["say", "Did it."], ["spend", 1]]
        ],
        "tester:a": [[["spend", 0.25], APPROVE]],
    }
    guest.play(script, roles=())
    summary = bench.run("--model", "acp:guest")

    assert statuses(summary) == LANDED and summary["tasks"][0]["tested"] and not model.requests
    assert summary["usage"] == {
        "calls": 3,
        "input_tokens": 300,
        "output_tokens": 30,
        "cost_usd": 1.75,
    }
    assert guest.noted("tools", "planner")[0] == ["ask_user", "submit_plan", "finish"]
    assert "outside the repository" in guest.noted("result", "planner")[0]
    assert "Did it." in bench.git("log", "-1", summary["head"])
    assert "acp_execute" in bench.json("why", "shapes.py:5", "--session", "last")["step"]
    assert bench.git("status", "-s") == ""
    trajectory = bench.cli("export", "last", "--format", "atif", "-o", "-").json
    assert trajectory["final_metrics"]["total_cost_usd"] == 1.75
    bench.verify()


@pytest.mark.parametrize(
    "after", [[], [["report", "sed"], ["until_cancelled"]]], ids=["silent", "reported"]
)
def test_a_write_outside_the_claim_is_undone_kept_and_named(bench, guest, after):
    guest.play({"coder:a": [[STRAY, *after], [["shell", "ls"], POWERED]]})
    assert statuses(bench.run("--undeclared", "deny")) == LANDED

    assert "stray.txt" in guest.noted("prompt")[1] and len(guest.noted("start")) == 1
    assert "stray.txt" not in guest.noted("output")[1]
    assert bench.landed("stray.txt") is None and "side**2" in bench.landed("shapes.py")
    (refused,) = bench.events("write.refused")
    assert bench.git("show", refused["data"]["change"]["tree"] + ":stray.txt") == "x"
    bench.verify()


def test_writes_and_permissions_are_answered_from_the_claim_plane(bench, guest):
    changed = FILES["shapes.py"].replace("(side)", "(side=1)")
    turn = [
        ["write", "shapes.py", changed],
        ["write", "words.py", "pass\n"],
        ["write", "../outside.py", "pass\n"],
        ["ask", "shapes.py", "side * side", "side**2"],
        ["ask", "shapes.py", "width * height", "0"],
        ["ask", "words.py"],
    ]
    guest.play({"coder:a": [turn]})
    summary = bench.run("--undeclared", "deny")

    done, undeclared, outside = guest.noted("write")
    assert (
        done == '"""Areas."""\n'
        and "outside the intent" in undeclared
        and "outside the repo" in outside
    )
    assert guest.noted("permission") == ["allow_once", "reject_once", "reject_once"]
    assert "shapes.py::rectangle" in guest.noted("prompt")[1]
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "shapes.py"
    assert bench.landed("shapes.py") == changed.replace("side * side", "side**2")
    bench.verify()


def test_a_contested_write_waits_and_the_next_prompt_shows_what_changed(bench, model, guest):
    holder = [POWERED, ["shell", f"until [ -s {guest.folder}/asked ]; do sleep 0.1; done"]]
    model.script = {"planner": [plan(task("b", "shapes.py::square"), task("a", "words.py"))]}
    contested = [
        ["ask", "shapes.py", "(side)", "(side=1)"],
        ["shell", f"echo . > {guest.folder}/asked"],
    ]
    again = [["ask", "shapes.py", "(side)", "(side=1)"], ["shell", "git diff --stat"]]
    guest.play({"coder:b": [holder], "coder:a": [contested, again]})
    assert statuses(bench.run()) == {"a": "landed", "b": "landed"}

    assert guest.noted("permission") == ["reject_once", "allow_once"]
    assert all(text in guest.noted("prompt")[1] for text in ("task b holds", "+    return side**2"))
    assert "1 insertion(+), 1 deletion(-)" in guest.noted("output")[-1]
    assert "(side=1):\n    return side**2" in bench.landed("shapes.py")
    bench.verify()


def test_it_can_ask_the_user_and_gets_the_record_after_a_pause(bench, guest):
    asking = [POWERED, ["call", "ask_user", {"question": "Which way?"}], ["until_cancelled"]]
    guest.play({"coder:a": [asking]})
    assert bench.run(status=3)["question"] == "Which way?"
    bench.cli("answer", "last", "With a power.")

    assert statuses(bench.resume()) == LANDED
    assert all(
        text in guest.noted("prompt")[1] for text in ("Do a.", "Which way?", "With a power.")
    )
    assert "side**2" in bench.landed("shapes.py")


def test_a_hosted_tester_writes_only_tests_and_can_object(bench, model, guest):
    model.script |= {"coder:a": [POWER]}
    objection = ["call", "finish", {"summary": "It lacks a docstring.", "passed": False}]
    guest.play({"tester:a": [[STRAY], [objection, STRAY], [APPROVE]]}, roles=["tester"])
    assert statuses(bench.run()) == LANDED

    assert "test files only" in guest.noted("prompt", "tester:a")[1]
    assert "It lacks a docstring." in model.saw("coder:a")
    assert bench.landed("stray.txt") is None
    bench.verify()


@pytest.mark.smoke
def test_a_fork_has_its_files_and_can_go_on_with_a_model(bench, model, guest):
    guest.play({"coder:a": [[["say", "Squaring."], POWERED, ["report", "sed"]]]})
    bench.run()
    seq = bench.events("tool.finished", agent="coder:a")[0]["seq"]
    model.script |= {"coder:a": [POWER, edit("shapes.py", "side**2", "pow(side, 2)")]}
    bench.cli("fork", "last", "--at", seq, "--model", "openai/scripted")

    assert statuses(bench.resume()) == LANDED
    assert "Squaring." in model.saw("coder:a") and "pow(side, 2)" in bench.landed("shapes.py")
    bench.verify()


def test_one_that_dies_loses_its_lease_and_its_work_is_kept(bench, guest):
    guest.play({"coder:a": [[POWERED, ["die"]]]})
    assert statuses(bench.run()) == LANDED

    assert "Out of memory" in bench.events("intent.yielded")[0]["data"]["detail"]
    assert "side**2" in bench.landed("shapes.py")


def test_one_that_keeps_dying_fails_only_its_own_task(bench, model, guest):
    model.script = {"planner": [plan(SQUARE, task("b", "words.py"))]}
    guest.play({"coder:a": [[["die"]]] * 2})
    summary = bench.run(status=1)

    assert statuses(summary) == {"a": "failed", "b": "landed"}
    assert "The agent's process ended" in summary["tasks"][0]["failure"]


def test_one_that_falls_silent_loses_its_lease(bench, guest, monkeypatch):
    from workbench.agents.acp.connection import AcpConnection

    prompt = AcpConnection.prompt

    def impatient(connection, *arguments):
        connection._silence = 0.2  # the setting would also bound its start, which takes longer
        return prompt(connection, *arguments)

    monkeypatch.setattr(AcpConnection, "prompt", impatient)
    guest.play({"coder:a": [[["hang"]]]})
    summary = bench.run("--break", "event=intent.yielded", status=3)
    assert summary["reason"] == "breakpoint"
    assert "sent nothing" in bench.events("intent.yielded")[0]["data"]["detail"]


def test_a_login_that_is_needed_holds_up_only_that_task(bench, guest):
    guest.play({"coder:a": [[POWERED]]}, settings='login = "guest login"')
    (guest.folder / "logged-out").touch()
    assert "`guest login`" in bench.run(status=3)["question"]

    (guest.folder / "logged-out").unlink()
    bench.cli("answer", "last", "--yes")
    assert statuses(bench.resume()) == LANDED


@pytest.mark.parametrize(
    ("script", "run", "said"),
    [
        ({"version": 99}, None, "version 99"),
        ({}, '["sh", "-c", "echo Welcome!"]', "not ACP: Welcome!"),
        ({}, '["sh", "-c", "echo Bad flag >&2; exit 2"]', "Bad flag"),
    ],
)
def test_a_program_that_does_not_speak_our_protocol_fails_its_task(bench, guest, script, run, said):
    guest.play(script, run=run)
    assert said in bench.run(status=1)["tasks"][0]["failure"]


@pytest.mark.parametrize(
    ("name", "said"),
    [("acp:guest", "no program 'absent'"), ("acp:claud", "Did you mean 'claude'?")],
)
def test_a_missing_command_is_refused_at_the_start(bench, guest, name, said):
    guest.play({}, run='["absent"]', roles=())
    assert said in bench.cli("run", "Go", "--model", name, status=2).err


@pytest.mark.parametrize("sandbox", [pytest.param("require", marks=needs_sandbox), "off"])
def test_it_ends_with_a_killed_engine_and_its_files_are_kept(bench, guest, sandbox):
    guest.play({"coder:a": [[STRAY, ["hang"]], [POWERED]]})
    engine = bench.start("--sandbox", sandbox)
    until(lambda: guest.noted("output"))
    engine.popen.kill()
    until(lambda: not processes_naming(guest.folder))

    assert statuses(bench.resume()) == LANDED
    assert bench.events("write.refused")[0]["data"]["change"]["paths"] == ["stray.txt"]


@needs_sandbox
def test_it_has_its_keys_and_own_folder_and_can_write_nowhere_else(bench, guest, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    probe = ["shell", "echo $ANTHROPIC_API_KEY; touch /var/tmp/workbench-probe"]
    guest.play({"coder:a": [[probe, ["call", "finish", {"summary": "I saw sk-ant-0123456789"}]]]})
    bench.run()
    assert "sk-ant" not in json.dumps(bench.events())
    (output,) = guest.noted("output")
    assert "sk-ant-0123456789" in output and "Read-only file system" in output


@needs_sandbox
def test_it_gets_a_new_folder_in_home_but_no_login_saved_later(bench, guest, home, visible_home):
    login, own = visible_home / ".git-credentials", visible_home / ".guest"
    login.write_text("Secret one")
    script = "cd; touch .guest/up; until test -e .guest/go; do sleep 0.05; done; cat .git* .guest/*"
    guest.play({"coder:a": [[["shell", script], ["call", "finish", {"summary": "Done."}]]]})
    config = home / "config.toml"
    config.write_text(config.read_text().replace("folders = [", 'folders = ["~/.guest", '))
    engine = bench.start()
    until((own / "up").exists)

    with replacing(login) as file:
        file.write(b"Secret two")
    with replacing(own / "go") as file:
        file.write(b"Public")
    engine.wait()

    (output,) = guest.noted("output")
    assert "Public" in output and "Secret" not in output


def test_a_hosted_agent_that_the_repository_names_needs_trust(bench, guest):
    guest.play({}, roles=())
    bench.commit({".workbench/config.toml": '[models]\ncoder = "acp:guest"\n'})
    assert "acp:guest" in bench.run(status=3)["question"]
    assert not guest.noted("start")


def test_the_sdks_load_only_when_used(bench):
    command = [sys.executable, "-X", "importtime", "-m", "workbench", "run", "Go", "--test", TEST]
    done = subprocess.run(command, cwd=bench.root, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "httpx" in loaded and not loaded & {"acp", "mcp", "litellm", "textual"}


def test_one_that_is_refused_in_every_turn_fails_soon(bench, guest):
    guest.play({"coder:a": [[["write", "words.py", f"# {n}\n"]] for n in range(20)]})
    assert "words.py" in bench.run("--undeclared", "deny", status=1)["tasks"][0]["failure"]
    assert len(guest.noted("prompt")) == 6


@pytest.mark.parametrize("answer", ["--yes", "--no"])
def test_an_answer_about_retrying_answers_nothing_else(bench, model, guest, answer, tmp_path):
    book = tmp_path / "twice.yaml"
    book.write_text(
        "name: twice\nstages: {build: {tasks: [{id: a, writes: []}]}}\n"
        "task_stages: {code: {agent: coder, on_fail: code}}\n"
    )
    guest.play({"coder:a": [[["call", "ask_user", {"question": "Which shape?"}]]]})
    (guest.folder / "logged-out").touch()
    assert "Try again?" in bench.run("--runbook", book, status=3)["question"]
    (guest.folder / "logged-out").unlink()
    bench.cli("answer", "last", answer)

    assert bench.resume(status=3)["question"] == "Which shape?"


def test_it_keeps_its_key_and_cannot_write_the_mask_by_any_route(bench, guest, monkeypatch):
    monkeypatch.setenv("GUEST_API_KEY", key := "Zq9f8e7d6c5b4a39281706")
    mask = "[secret GUEST_API_KEY]"
    attempts = [
        ["shell", "echo $GUEST_API_KEY"],
        ["write", "key.txt", mask],
        ["ask", "shapes.py", "side * side", f"side * side  # {mask}"],
        ["shell", f"echo '{mask}' > key.txt"],
    ]
    guest.play({"coder:a": [attempts, [POWERED]]})
    assert statuses(bench.run()) == LANDED

    assert guest.noted("output")[0] == f"{key}\n" and guest.noted("permission") == ["reject_once"]
    assert guest.noted("prompt")[1].count("only stands in") == 3
    assert bench.landed("key.txt") is None and mask not in bench.landed("shapes.py")
    bench.verify()


def test_it_is_told_why_its_text_cannot_go_into_a_file_that_is_not_utf_8(bench, guest):
    bench.commit({"old.txt": "# 用户账号信息\nx = 1\n".encode("gbk")})
    attempts = [["write", "old.txt", "# 密码\n"], ["ask", "old.txt", "x = 1", "x = '密码'"]]
    guest.play({"coder:a": [attempts, [POWERED]]})
    summary = bench.run()

    assert "not UTF-8" in guest.noted("write")[0] and "not UTF-8" in guest.noted("prompt")[1]
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "shapes.py"


def test_gits_attributes_hold_for_what_it_writes(bench, guest):
    bench.commit({".gitattributes": "*.bat text\n*.key filter=crypt\n"})
    filtered = [["shell", "echo plain > a.key"], ["report", "echo"]]
    crlf = [["shell", r"printf 'a\r\n' > a.bat"], ["report", "printf"]]
    guest.play({"coder:a": [filtered, crlf]})
    bench.run()

    assert "filter 'crypt'" in guest.noted("prompt")[1]
    assert (bench.landed("a.key"), bench.landed("a.bat")) == (None, "a\n")
    bench.verify()


def test_a_hosted_agent_repairs_a_conflict(bench, model, guest):
    bench.commit(sharing.FILES)
    model.script = {"planner": [plan(*(task(name, shares=[sharing.INIT]) for name in "ab"))]}
    arguments = {"path": "client.py", "conflict": 1, "text": sharing.BOTH}
    repair = [["call", "resolve_conflict", arguments], ["shell", "! grep '<<<' client.py"]]
    changes = {"a": "s/http:/https:/", "b": "s/+ host/+ host.lower()/"}
    first = {n: [["shell", f"sed -i '{changes[n]}' client.py"]] for n in "ab"}
    guest.play({f"coder:{n}": [first[n], repair, [APPROVE]] for n in "ab"})
    assert statuses(bench.run()) == {"a": "landed", "b": "landed"}

    assert bench.landed("client.py").endswith(sharing.BOTH)
    bench.verify()
