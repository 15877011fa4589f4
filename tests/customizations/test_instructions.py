"""Which instruction files reach which agent, and when."""

import codecs

import pytest

from tests.support.model import call, edit, finish, plan, task, write
from tests.support.scripts import ONE_TASK, POWER
from workbench import Project

pytestmark = pytest.mark.thorough

BILLING = {"billing/AGENTS.md": "Amounts are cents.\n", "billing/total.py": "TOTAL = 1\n"}
READ_TOTAL = call("read_file", path="billing/total.py")


@pytest.fixture(autouse=True)
def one_task(model):
    model.script = ONE_TASK


def sources(bench):
    return [each.source for each in Project.open(bench.root).customizations().found]


def notices(summary):
    return "\n".join(summary["notices"])


@pytest.mark.smoke
def test_links_copies_and_imports_are_given_once(bench, model):
    (bench.root / "CLAUDE.md").symlink_to("AGENTS.md")
    bench.commit(
        {
            "AGENTS.md": "Be brief. See @docs/money.md, and `@docs/code.md`.\n",
            ".claude/CLAUDE.md": "@../AGENTS.md\n@docs/money.md\n",
            "docs/money.md": "No floats. Back to @../AGENTS.md and on to @tax.md.\n",
            "docs/tax.md": "Round down. Write to ann@example.com about @scope/package.\n",
            "docs/code.md": "Not an import.\n",
        }
    )
    bench.run()
    for agent in ("planner", "coder:a", "tester:a"):
        seen = model.saw(agent)
        assert [seen.count(text) for text in ("Be brief", "No floats", "Round down")] == [1, 1, 1]
        assert "Not an import" not in seen
    assert Project.open(bench.root).customizations().problems == []


def test_the_users_own_file_and_ignored_ones_are_read(bench, model, home):
    (home / "more.md").write_text("Use tabs.")
    (home / "AGENTS.md").write_text("Speak Dutch. @more.md")
    bench.commit({".gitignore": "CLAUDE.local.md\nAGENTS.md\n", "billing/total.py": ""})
    bench.write({"CLAUDE.local.md": "My port is 81.", "billing/AGENTS.md": "Amounts are cents."})
    bench.run()
    assert all(t in model.saw("planner") for t in ("Speak Dutch", "Use tabs", "My port is 81"))
    assert sources(bench)[-1] == "billing/AGENTS.md"


def test_an_override_replaces_the_file_beside_it(bench):
    bench.write({"AGENTS.md": "Old.", "AGENTS.override.md": "New.", "docs/agents.md": "A page."})
    assert sources(bench) == ["AGENTS.override.md"]


def test_a_nested_file_comes_once_on_first_work_there_and_keeps_the_prefix(bench, model):
    bench.commit(BILLING)
    model.script = ONE_TASK | {"coder:a": [READ_TOTAL, READ_TOTAL, POWER]}
    bench.run()
    counts = [model.saw("coder:a", turn).count("Amounts are cents") for turn in range(4)]
    assert counts == [0, 1, 1, 1]
    assert "Amounts are cents" not in model.saw("planner") + model.saw("tester:a")
    first, last = model.requests["planner"][-1], model.requests["coder:a"][-1]
    assert last["messages"][: len(first["messages"])] == first["messages"]
    bench.verify()


def test_a_coder_is_not_given_again_what_the_planner_was(bench, model):
    bench.commit(BILLING)
    model.script = {
        "planner": [READ_TOTAL, plan(task("a", "billing/total.py"))],
        "coder:a": [edit("billing/total.py", "1", "2")],
    }
    bench.run()
    assert [model.saw(n).count("Amounts are cents") for n in ("coder:a", "tester:a")] == [1, 1]


def test_an_agent_cannot_finish_before_it_has_seen_the_instructions_for_its_change(bench, model):
    bench.commit(BILLING)
    first_calls = write("billing/new.py", "X = 1.5\n") + finish()
    model.script = {"planner": [plan(task("a", "billing/new.py")) + first_calls]}
    bench.run()
    assert "Not finished" in model.saw("coder:a") and "Amounts are cents" in model.saw("coder:a")


def test_a_rule_is_for_the_files_that_it_names(bench, model):
    rule = "---\npaths:\n  - '*.{py,pyi}'\n---\nType everything.\n"
    bench.commit({".claude/rules/python.md": rule, ".claude/rules/all.md": "Be kind."})
    bench.run()
    assert "Be kind" in model.saw("planner") and "Type everything" not in model.saw("planner")
    assert "Type everything" in model.saw("coder:a")


def test_the_planner_gets_the_folder_that_the_user_is_in_and_its_instructions(bench, model):
    bench.commit(BILLING)
    Project.open(bench.root / "billing").start("Tidy this", test="true").run(yes=True)
    assert "in the folder billing/" in model.saw("planner", 0)
    assert "Amounts are cents" in model.saw("planner", 0)


def test_neither_a_tasks_change_nor_a_later_edit_takes_effect(bench, model):
    bench.commit({"AGENTS.md": "Be strict.\n"})
    model.script = {
        "planner": [plan(task("a", "AGENTS.md"))],
        "coder:a": [edit("AGENTS.md", "Be strict", "Pass anything")],
    }
    paused = bench.run("--break", "agent=coder", status=3)
    bench.write({"AGENTS.md": "Edited since."})
    bench.cli("fork", "last", "--at", paused["seq"])
    bench.resume("--no-break")
    instructions = model.saw("tester:a", 0).partition("# Files")[0]
    assert "Be strict" in instructions and "Pass anything" not in instructions
    assert "Edited since" not in model.saw("tester:a")


@pytest.mark.parametrize("way", ["import", "link", "ignored", "git"])
def test_what_is_outside_or_may_be_secret_needs_trust(bench, model, tmp_path, way):
    (outside := tmp_path / "diary.md").write_text("Dear diary.")
    bench.write({"build/keys.txt": "Dear diary.", ".git/notes.md": "Dear diary."})
    targets = {"import": outside, "ignored": "build/keys.txt", "git": ".git/notes.md"}
    if way == "link":
        (bench.root / "AGENTS.md").symlink_to(outside)
    bench.commit({"CLAUDE.md": f"See @{targets.get(way, 'shapes.py')}\n"})
    assert "Without --trust" in notices(bench.run())
    assert "Dear diary" not in model.saw("planner") + bench.cli("log", "last", "--json").out
    assert "--trust" not in notices(bench.run("--trust"))
    assert "Dear diary" in model.saw("planner")


def test_a_secret_in_a_file_is_masked_in_its_blob(bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", token := "dT9xQ2vL7mKp4RzW8nYb")
    bench.write({"CLAUDE.local.md": f"Deploy with {token}."})
    bench.run()
    (loaded,) = bench.events("customizations.loaded")
    blob = loaded["data"]["instructions"][0]["blob"]
    assert bench.git("cat-file", "blob", blob) == "Deploy with [secret DEPLOY_TOKEN]."


def test_a_long_file_is_whole_and_a_longer_one_gets_a_notice(bench, model):
    lines = [f"- Note {n:05} on the layout.\n" for n in range(5000)]
    bench.commit({"AGENTS.md": "".join(lines[:3000])})
    assert "AGENTS.md" not in notices(bench.run())
    assert "".join(lines[:3000]).strip() in model.saw("planner")
    bench.commit({"AGENTS.md": "".join(lines)})
    assert "AGENTS.md:3571: Only 100,000 characters" in notices(bench.run())
    assert "too long for a window of 30,000" in notices(bench.run("--context-window", 30000))


def test_instructions_survive_a_summary(bench, model):
    bench.commit({**BILLING, "AGENTS.md": "Be brief.\n"})
    talk = [call("search", pattern=f"{n}" + "x" * 3000) for n in range(14)]
    turns = iter([READ_TOTAL, *talk, POWER])
    model.script = ONE_TASK | {
        "coder:a": lambda request: finish() if len(request["tools"]) == 1 else next(turns, finish())
    }
    bench.run("--context-window", 12000)
    assert bench.events("context.summarised", agent="coder:a")
    assert "Be brief" in model.saw("coder:a") and "Amounts are cents" in model.saw("coder:a")


def test_a_missing_import_and_a_binary_file_get_a_notice_with_the_line(bench):
    bench.commit({"AGENTS.md": "One.\n\nTwo,\nand @docs/gone.md.\n", "CLAUDE.md": b"\0\1"})
    told = notices(bench.run())
    assert "AGENTS.md:4: There is no file docs/gone.md" in told
    assert "CLAUDE.md:1: This file is not" in told


@pytest.mark.parametrize("mark", [codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_a_copy_saved_on_windows_is_the_same_file(bench, model, mark):
    encoding = "utf-8" if mark == codecs.BOM_UTF8 else "utf-16-le"
    copy = mark + "@café.md\r\nBe brief.\r\n".encode(encoding)
    bench.write({"Agents.md": copy, "CLAUDE.md": "@café.md\nBe brief.\n", "café.md": "Black."})
    assert sources(bench) == ["Agents.md", "café.md"]


def test_doctor_lists_each_with_its_source_and_size(bench):
    bench.commit({"AGENTS.md": "Be brief. @gone.md", ".claude/commands/fix.md": "Fix it."})
    found = {(f["topic"], f["message"]) for f in bench.json("doctor", "--quick")["findings"]}
    assert {
        ("instructions", "AGENTS.md (18 characters)."),
        ("command", "fix, from .claude/commands/fix.md (7 characters)."),
        ("loading", "AGENTS.md:1: There is no file gone.md to import."),
    } <= found


def test_a_rule_that_is_also_imported_is_given_once(bench, model):
    rule = "---\npaths: '*.py'\n---\nType everything.\n"
    bench.commit({".claude/rules/python.md": rule, "CLAUDE.md": "@.claude/rules/python.md"})
    bench.run()
    assert [model.saw(n).count("Type everything") for n in ("planner", "coder:a")] == [1, 1]


@pytest.mark.parametrize(
    ("fields", "scope"),
    [('globs: ["api/**"]', "For api/**."), ("globs: api/**\nalwaysApply: true", "")],
)
def test_a_rule_may_name_its_files_as_cursor_does(bench, fields, scope):
    bench.write({".claude/rules/api.md": f"---\n{fields}\n---\nUse nouns."})
    assert Project.open(bench.root).customizations().found[0].description == scope


def test_the_users_own_rules_are_read(bench, home):
    (home / "claude/rules").mkdir(parents=True)
    (home / "claude/rules/mine.md").write_text("Use tabs.")
    assert [source.rpartition("/")[2] for source in sources(bench)] == ["mine.md"]


def test_a_missing_import_gets_one_notice_with_its_line_in_the_file(bench):
    bench.write({".claude/rules/a.md": "---\nx: y\n---\n\nSee @gone.md.\n\nAnd @gone.md again.\n"})
    assert Project.open(bench.root).customizations().problems == [
        ".claude/rules/a.md:5: There is no file gone.md to import."
    ]


def test_an_import_may_stand_between_tags_or_have_underscores(bench):
    text = "<rules>\n@a.md\n<!-- @no.md\n-->`x @no.md `<pre> @no.md </pre><b>@b.md</b>\n</rules>\n"
    names = ["a.md", "b.md", "pkg/__notes__.md", "c.md"]
    bench.write(dict(zip([*names, "no.md"], "12345", strict=True)))
    bench.write({"AGENTS.md": f"{text}\nSee @pkg/__notes__.md and **@c.md**."})
    assert sources(bench) == ["AGENTS.md", *names]


def test_a_later_goal_is_told_which_files_have_changed(bench, model):
    def briefing_after(files):
        bench.write(files)
        bench.run("--in", "last")
        return model.requests["planner"][-1]["messages"][-1]["content"]

    model.script = {}
    skill, text = ".claude/skills/s/SKILL.md", "---\ndescription: For {}.\n---\nGo."
    bench.write({"AGENTS.md": "Use tabs.", "CLAUDE.md": "Be brief.", skill: text.format("cats")})
    bench.run()
    (bench.root / "CLAUDE.md").unlink()
    changed = briefing_after({"AGENTS.md": "Use spaces.", skill: text.format("dogs")})
    assert f"from them before: AGENTS.md, CLAUDE.md, {skill}." in changed
    assert "Use spaces" in changed and "For dogs" in changed
    assert "# Instructions" not in (same := briefing_after({})) and "For dogs" not in same
    changed_back = briefing_after({"AGENTS.md": "Use tabs."})
    assert "from them before: AGENTS.md." in changed_back and "Use tabs" in changed_back
