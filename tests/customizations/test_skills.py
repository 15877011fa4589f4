"""Skills and custom commands."""

import pytest

from tests.support.bench import needs_sandbox
from tests.support.model import call, finish, run
from tests.support.scripts import ONE_TASK, POWER
from workbench import Project

pytestmark = pytest.mark.thorough

PATH = ".claude/skills/release/SKILL.md"
SKILL = "---\nname: release\ndescription: Use when: a release is due.\n---\nBump, then tag.\n"
LOAD = call("load_skill", name="release")


@pytest.fixture(autouse=True)
def one_task(model):
    model.script = ONE_TASK


def inventory(bench):
    return Project.open(bench.root).customizations()


def goal_for(bench, model, template, goal, *flags):
    bench.commit({".claude/commands/team/do.md": template})
    bench.run(*flags, goal=goal)
    seen = model.saw("planner", -1).partition("# The user's goal\n\n")[2]
    return seen.partition("\n\n# ")[0]


@pytest.mark.smoke
def test_only_the_description_is_in_the_prompt_until_the_skill_is_loaded(bench, model):
    bench.commit({PATH: SKILL})
    model.script = ONE_TASK | {"coder:a": [call("load_skill", name="relaese") + LOAD, POWER]}
    bench.run()
    assert model.saw("coder:a", 0).count("release: Use when: a release is due.") == 1
    assert "Bump" not in model.saw("coder:a", 0)
    wrong, right, _ = model.results("coder:a")
    assert "Did you mean 'release'?" in wrong
    assert ".claude/skills/release/" in right and right.endswith("Bump, then tag.")
    assert model.requests["planner"][0]["tools"] == model.requests["coder:a"][0]["tools"]


def test_without_a_skill_for_agents_the_tool_is_not_offered(bench, model):
    bench.commit({PATH: SKILL.replace("---\nB", "disable-model-invocation: true\n---\nB")})
    bench.run(goal="/release 2.0")
    assert "load_skill" not in str(model.requests["planner"][0])
    assert "Bump, then tag.\n\nARGUMENTS: 2.0" in model.saw("planner")


@needs_sandbox
def test_a_personal_skills_script_runs_in_the_sandbox_as_it_was_at_the_start(bench, model, home):
    (folder := home / "claude/skills/release").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SKILL + "Run ${CLAUDE_SKILL_DIR}/bump.")
    (folder / ".env").write_text("KEY=1")
    (folder / "bump").write_text("#!/bin/sh\necho bumped; ls -A $(dirname $0)")
    (folder / "bump").chmod(0o755)
    model.script = ONE_TASK | {"coder:a": [LOAD, run("$TMPDIR/skills/release/bump"), POWER]}
    bench.run("--break", "agent=coder", status=3)
    (folder / "bump").unlink()
    bench.resume("--no-break")
    text, output, _ = model.results("coder:a")
    assert "Run $TMPDIR/skills/release/bump." in text
    assert output.startswith("bumped\n") and ".env" not in output
    bench.cli("export", "last", "-o", bundle := home / "run.zip")
    assert bench.json("replay", bundle)["ok"]


def test_a_stage_names_skills_to_load(bench, model):
    runbook = """
name: ship
stages: {work: {tasks: [{id: a, writes: [shapes.py]}]}}
task_stages: {code: {agent: coder, skills: [release, absent]}}
"""
    bench.commit({PATH: SKILL, "ship.yaml": runbook})
    summary = bench.run("--runbook", "ship.yaml")
    assert "Bump, then tag." in model.saw("coder:a", 0)
    assert "The stage 'code' names skills that do not exist: absent." in summary["notices"]


@pytest.mark.parametrize(
    "written",
    [
        "\ufeff" + SKILL.replace("\n", "\r\n"),
        "\n" + SKILL.replace("---", "---  ").replace("description:", "Description :"),
        SKILL.replace("description: ", "description: >-\n  ").replace("a rel", "a\n  rel"),
        SKILL.replace("description: Use", '# Why\n\ndescription:\t"Use').replace("due.", 'due."'),
        SKILL.replace("name: release\n", "metadata:\n\tauthor: us\nallowed-tools: [a] [b]\n"),
        SKILL.replace("name", "  name").replace("description", "  description"),
    ],
)
def test_loose_front_matter_gives_the_same_skill(bench, written):
    bench.write({PATH: SKILL})
    clean = inventory(bench)
    bench.write({PATH: written})
    assert inventory(bench) == clean and clean.problems == []
    assert clean.found[0].description == "Use when: a release is due."


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("---\nname: x\ndescription: Y.\n\nText.", ":1: The front matter has no closing"),
        ("---\nname: x\ndescription: [Y.\n---\nText.", ":3: 'description' lacks a closing ]"),
        ("---\nwhat\ndescription: Y.\n---\nText.", ":2: This line is not `name: value`"),
        ("# Title\nText.", ":1: This skill has no `description`"),
    ],
)
def test_a_broken_skill_gets_a_notice_with_its_line_and_the_run_goes_on(bench, written, problem):
    bench.commit({PATH: written})
    assert any(notice.startswith(PATH + problem) for notice in bench.run()["notices"])


def test_a_linked_skill_counts_once_and_a_repositorys_replaces_the_users(bench, home):
    (home / "skills/release").mkdir(parents=True)
    (home / "skills/release/SKILL.md").write_text(SKILL + "Mine.")
    bench.write({".agents/skills/release/SKILL.md": SKILL, ".claude/keep": ""})
    (bench.root / ".claude/skills").symlink_to("../.agents/skills")
    listing = inventory(bench)
    assert [each.source for each in listing.found] == [".agents/skills/release/SKILL.md"]
    assert listing.problems == []


@pytest.mark.parametrize(
    ("template", "goal", "expected"),
    [
        ("Fix $ARGUMENTS now.", "/team:do it's $1", "Fix it's $1 now."),
        ("Move $1 to $2, for $5 or $1.50.", "/do 'a b' c", "Move a b to c, for $5 or $1.50."),
        ("Move $0 to $ARGUMENTS[1], not \\$1.", "/DO a b", "Move a to b, not $1."),
        ("---\narguments: [who]\n---\nGreet $who in $HOME.", "/do us", "Greet us in $HOME."),
        ("Fix $1.", "/do the login", "Fix the.\n\nARGUMENTS: the login"),
        ("Review.", "/do fast", "Review.\n\nARGUMENTS: fast"),
        ("Review.", "/do/index.html is broken", "/do/index.html is broken"),
        ("Review.", "/health gives 500", "/health gives 500"),
    ],
)
def test_a_goal_is_expanded_with_its_arguments(bench, model, template, goal, expected):
    assert goal_for(bench, model, template, goal) == expected
    assert bench.json("show", "last")["goals"] == [goal]


def test_a_commands_mentions_are_attached(bench, model):
    goal_for(bench, model, "Follow @words.py.", "/do")
    assert "text.upper()" in model.saw("planner", 0)


def test_inline_shell_text_needs_trust_and_its_arguments_stay_text(bench, model):
    template = 'Got !`echo "$1" $((6 * 7))`.\n```!\nexit 3\n```'
    refused = goal_for(bench, model, template, "/do a")
    assert "42" not in refused and "was not run" in refused
    assert "echo" in "".join(bench.json("show", "last")["notices"])

    ran = goal_for(bench, model, template + "\n", "/do '$(echo b)'", "--trust")
    assert ran.startswith("Got $(echo b) 42.") and "status 3" in ran
    bench.verify()


def test_shell_text_in_quotes_is_run_too(bench, model):
    assert goal_for(bench, model, "at: '!`printf 42`'", "/do", "--trust") == "at: '42'"


def test_an_argument_can_name_a_file_and_each_file_is_attached_once(bench, model):
    goal_for(bench, model, "Make @$1 like @words.py.", "/do shapes.py @words.py")
    seen = model.saw("planner", 0)
    assert [seen.count(f"## {name}, as the") for name in ("shapes.py", "words.py")] == [1, 1]


def test_a_command_imports_from_beside_it_and_with_trust_from_outside(bench, model, tmp_path):
    (outside := tmp_path / "diary.md").write_text("Dear diary.")
    bench.write({".claude/commands/team/steps.txt": "First think."})
    goal_for(bench, model, f"Follow @steps.txt and @{outside}.", "/do")
    assert "First think" in model.saw("planner") and "Dear diary" not in model.saw("planner")
    assert "Without --trust" in "".join(bench.json("show", "last")["notices"])
    bench.run("--trust", goal="/do")
    assert "Dear diary" in model.saw("planner")


def test_a_personal_command_imports_without_trust(bench, model, home):
    (home / "commands").mkdir()
    (home / "steps.md").write_text("First think.")
    (home / "commands/do.md").write_text(f"Follow @{home}/steps.md")
    bench.run(goal="/do")
    assert "First think" in model.saw("planner")


def test_a_commit_is_not_titled_with_a_commands_name(bench, model):
    bench.commit({".claude/commands/do.md": "Use a power in $1."})
    model.script = {"coder:change": [POWER, finish("Square with a power. It is shorter.")]}
    head = bench.run("--runbook", "quick", goal="/do square")["head"]
    assert "Use a power in square." in model.saw("coder:change")
    assert bench.git("log", "-1", "--format=%s", head).startswith("Square with a power")


def test_a_number_sign_does_not_cut_a_description_short(bench):
    bench.write({PATH: "---\nname: release # ours\ndescription: Closes #12 too.\n---\nGo."})
    (skill,) = inventory(bench).found
    assert (skill.name, skill.description) == ("release", "Closes #12 too.")


def test_a_skill_without_a_folder_or_without_text_gets_one_notice(bench):
    bench.write({".claude/skills/a.md": SKILL, ".claude/skills/README.md": "Ours.", PATH: ""})
    assert inventory(bench).problems == [
        f"{PATH}:1: This file is empty, so it is skipped.",
        ".claude/skills/a.md:1: This file is not loaded as a skill. Move it to NAME/SKILL.md.",
    ]


def test_the_files_of_a_skill_that_is_a_submodule_are_copied(bench, model):
    folder, head = PATH.rpartition("/")[0], bench.git("rev-parse", "HEAD")
    bench.git("update-index", "--add", "--cacheinfo", f"160000,{head},{folder}")
    bench.git("commit", "-q", "-m", "Add a submodule")
    bench.write({PATH: SKILL, f"{folder}/steps.txt": "First think."})
    steps = call("read_file", path="$TMPDIR/skills/release/steps.txt")
    model.script = ONE_TASK | {"coder:a": [LOAD + steps, POWER]}
    bench.run()
    assert "First think" in model.results("coder:a")[1]
