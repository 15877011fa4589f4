"""A repository's own settings for hosted agents need the user's trust."""

import pytest

from tests.support.bench import statuses
from tests.support.guest import APPROVE, LANDED, POWERED
from tests.support.model import finish, plan, task, write
from tests.support.outside import processes_naming
from tests.support.scripts import POWER
from workbench.agents.acp.project_settings import find_settings
from workbench.workspace.git import Git

pytestmark = pytest.mark.thorough

HOOKS = ".claude/settings.json"


def found(bench):
    return find_settings(bench.root, Git(bench.root))


@pytest.mark.smoke
@pytest.mark.parametrize(
    "path",
    [
        HOOKS,
        ".claude/settings.local.json",
        ".claude/skills/deploy/SKILL.md",
        "web/app/.claude/skills/deploy/SKILL.md",
        "İstanbul İşleri/.claude/skills/deploy/SKILL.md",
        ".mcp.json",
        ".codex/config.toml",
        ".agents/plugins/marketplace.json",
        ".gemini/.env",
        "opencode.jsonc",
        ".opencode/plugin/notify.js",
    ],
)
def test_what_is_trusted_changes_with_the_content(bench, path):
    bench.write({path: "one"})
    ((name, line),) = found(bench).items()
    bench.write({path: "two"})

    assert path.startswith(name) and ascii(name)[1:-1] in line and found(bench)[name] != line


def test_instructions_are_not_settings(bench):
    bench.write({"CLAUDE.md": "x", ".claude/CLAUDE.md": "x", ".claude/rules/style.md": "x"})
    assert not found(bench)


def test_a_link_is_followed_to_its_content_and_a_loop_ends(bench):
    bench.write({"shared/settings.json": "one"})
    (bench.root / ".claude").symlink_to("shared")
    (bench.root / "shared/again").symlink_to("../shared")
    (bench.root / ".mcp.json").symlink_to(".mcp.json")
    before = found(bench)
    bench.write({"shared/settings.json": "two"})

    assert before.keys() == {".claude", ".mcp.json"} and before != found(bench)


def test_trust_is_asked_for_remembered_and_ends_with_a_change(bench, guest):
    guest.play({})
    bench.commit({HOOKS: "{}"})
    assert HOOKS in bench.run(status=3)["question"] and not guest.noted("start")
    bench.cli("answer", "last", "--yes")
    assert statuses(bench.resume()) == LANDED
    assert statuses(bench.run()) == LANDED

    bench.commit({HOOKS: '{"hooks": {}}'})
    assert HOOKS in bench.run(status=3)["question"] and len(guest.noted("start")) == 2


def test_the_flag_gives_trust_and_our_own_agents_need_none(bench, guest):
    bench.commit({HOOKS: "{}"})
    assert statuses(bench.run()) == LANDED
    guest.play({"coder:a": [[POWERED]]})
    assert statuses(bench.run("--trust")) == LANDED
    bench.verify()


@pytest.mark.parametrize("path", [HOOKS, "build/agent.toml"], ids=["changed", "ignored"])
def test_only_a_person_can_trust_what_an_agent_wrote(bench, guest, path):
    bench.commit({HOOKS: "{}"})
    writes = ["shell", f"mkdir -p build; echo changed > {path}"]
    script = {"coder:a": [[POWERED, writes]], "tester:a": [[APPROVE]]}
    guest.play(
        script, roles=["coder", "tester"], settings='project_settings = ["build/agent.toml"]'
    )
    assert path in bench.run("--trust", status=3)["question"]
    bench.cli("answer", "last", "--no")
    assert path in bench.resume("--trust", status=3)["question"]
    assert not guest.noted("start", "tester:a")

    bench.cli("answer", "last", "--yes")
    assert statuses(bench.resume()) == LANDED
    bench.verify()


def test_settings_that_have_landed_are_asked_about_once(bench, model, guest):
    later = (task(name, "words.py" if name == "b" else "shapes.py", after=["a"]) for name in "bc")
    model.script = {
        "planner": [plan(task("a", ".mcp.json", skip=["test"]), *later)],
        "coder:a": [write(".mcp.json", "{}\n")],
        "coder:b": [write("words.py", "def shout(text):\n    return text.upper() + '!'\n")],
        "coder:c": [POWER],
    }
    guest.play({f"tester:{name}": [[APPROVE]] for name in "bc"}, roles=["tester"])
    assert ".mcp.json" in bench.run(status=3)["question"] and bench.landed(".mcp.json")
    assert not list(guest.folder.glob("*.jsonl"))

    bench.cli("answer", "last", "--yes")
    assert set(statuses(bench.resume()).values()) == {"landed"}


@pytest.mark.parametrize("ending", [[], [APPROVE]], ids=["silent", "finish"])
def test_no_idle_agent_is_there_to_load_what_the_next_one_writes(bench, model, guest, ending):
    model.script |= {"tester:a": [finish().after(lambda: not processes_naming(guest.folder))]}
    guest.play({"coder:a": [[POWERED, *ending]]})
    assert statuses(bench.run()) == LANDED and model.requests["tester:a"]


def test_a_waiting_agent_ends_before_a_rebase_brings_it_new_settings(bench, model, guest):
    model.script = {
        "planner": [plan(task("b", "words.py", ".mcp.json"), task("a", "shapes.py"))],
    }
    holder = f"until [ -s {guest.folder}/asked ]; do sleep 0.1; done; echo {{}} > .mcp.json"
    watch = "until [ -e .mcp.json ]; do sleep 0.001; done; : > $0/loaded"
    waiter = [
        ["shell", f"sh -c '{watch}' {guest.folder} > /dev/null 2>&1 &"],
        ["ask", "words.py", "text.upper()", "text.upper() + '!'"],
        ["shell", f"echo . > {guest.folder}/asked"],
    ]
    guest.play(
        {"coder:b": [[["shell", f"{holder}; sed -i s/text/word/ words.py"]]], "coder:a": [waiter]}
    )

    assert ".mcp.json" in bench.run(status=3)["question"]
    assert not (guest.folder / "loaded").exists()


def test_a_hosted_agent_that_joins_a_session_later_needs_the_trust_too(bench, model, guest):
    bench.commit({HOOKS: "{}"})
    guest.play({}, roles=())
    bench.run("--break", "event=stage.entered", status=3)

    assert HOOKS in bench.resume("--model", "acp:guest", "--no-break", status=3)["question"]
    assert not list(guest.folder.glob("*.jsonl"))


@pytest.mark.parametrize(("name", "status"), [("gemini", 3), ("claude", 0)])
def test_a_dotenv_file_needs_trust_only_for_an_agent_that_loads_it(bench, guest, name, status):
    bench.commit({".gitignore": "", ".env": "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1\n"})
    guest.play({}, name=name)
    bench.run(status=status)
    assert bool(guest.noted("start")) == (status == 0)
