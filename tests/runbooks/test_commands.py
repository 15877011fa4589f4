"""`runbook list`, `check`, `new`, `graph` and `schema`."""

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from workbench.runbooks import library

BUILT_IN = ["bugfix", "feature", "quick", "refactor"]
OURS = ".workbench/runbooks"


def book(description):
    return f"name: any\ndescription: {description}\nstages: {{one: {{run: x}}}}\n"


def test_list_shows_each_name_once_from_the_nearest_place(bench, home):
    bench.write({f"{OURS}/quick.yml": book("Ours."), f"{OURS}/broken.yaml": "name: ["})
    bench.write({f"{OURS}/._quick.yaml": b"\0\5", f"{OURS}/notes.md": "", f"{OURS}/a.yaml/b": ""})
    bench.write({home / "runbooks" / f"{n}.yaml": book("Mine.") for n in ("quick", "feature")})

    lines = bench.cli("runbook", "list").out.splitlines()
    rows = {name: " ".join(rest) for name, *rest in map(str.split, lines)}
    assert sorted(rows) == ["broken", *BUILT_IN]
    assert (rows["quick"], rows["feature"]) == ("repository Ours.", "user Mine.")
    assert rows["bugfix"].startswith("built in Reproduce")
    assert "runbook check broken" in rows["broken"]


@pytest.mark.parametrize("name", ["größe", "größe.yml", f"{OURS}/größe.yml"])
def test_check_takes_a_name_or_a_file(bench, name):
    bench.write({f"{OURS}/größe.yml": book("Ours.")})
    assert "is valid, with 1 stage" in bench.cli("runbook", "check", name).out


def test_check_prints_each_problem_on_a_line_that_an_editor_can_follow(bench):
    bench.write({"a.yaml": "name: a\nstages:\n  one: {rnu: x}\n  two: {next: dne}\n"})
    assert bench.cli("runbook", "check", "a.yaml", status=2).err.splitlines() == [
        "a.yaml:3:9: 'rnu' is not a valid key here. Did you mean 'run'?",
        "a.yaml:4:15: There is no stage 'dne' in 'stages'. Did you mean 'done'?",
    ]


@pytest.mark.parametrize(("name", "said"), [("bugfx", "mean 'bugfix'?"), ("~no-one", "Choose")])
def test_an_unknown_runbook_gets_a_suggestion(bench, name, said):
    assert said in bench.cli("runbook", "check", name, status=2).err


def test_runbooks_can_be_checked_outside_a_repository(bench, home):
    bench.root = home
    assert "is valid" in bench.cli("runbook", "check", "feature").out
    assert "git" in bench.cli("runbook", "new", "ours", status=2).err


@pytest.mark.parametrize("template", BUILT_IN)
def test_new_copies_a_runbook_with_its_comments_under_another_name(bench, template):
    source = library.load(template, None)
    bench.cli("runbook", "new", "ours", "--from", template)

    made = library.load("ours", bench.root)
    assert made.path == bench.root / OURS / "ours.yaml"
    assert made.text.endswith(source.text.replace(f"name: {template}", "name: ours"))


def test_new_can_write_to_the_users_folder(bench, home):
    assert "--runbook mine`" in bench.cli("runbook", "new", "mine.yaml", "--user").out
    assert library.load("mine", None).path == home / "runbooks/mine.yaml"
    assert bench.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("name", "said"), [("ours", "already exists"), ("../x", "cannot be")])
def test_new_overwrites_nothing_and_stays_in_its_folder(bench, name, said):
    bench.commit({f"{OURS}/ours.yml": book("Ours.")})
    assert said in bench.cli("runbook", "new", name, status=2).err
    assert bench.git("status", "--porcelain") == ""


DRAWN = """\
name: drawn
stages:
  end: {requires: [{exists: a}], tasks: {for_each: "*.py"}}
task_stages:
  try: {run: 'echo "<b>"', checks: [tests], next: done, on_fail: mend}
  mend: {agent: coder, next: try, attempts: 1}
repair: mend
"""


def test_graph_draws_both_levels_as_text(bench):
    bench.write({"drawn.yaml": DRAWN})
    assert bench.cli("runbook", "graph", "drawn.yaml").out.splitlines() == [
        "drawn",
        "",
        "For each goal",
        "  ● end  (3 attempts)",
        "  │   requires: exists a",
        "  │   a task for each of *.py",
        "  ◉ done",
        "",
        "For each task",
        "  ● try  (3 attempts)",
        '      run echo "<b>"',
        "      checks: tests",
        "      ↳ on failure: mend",
        "      ↳ then: land",
        "  ● mend  (1 attempt)",
        "      agent coder",
        "      ↳ then: try",
        "  ◉ land",
        "      ↳ on failure: mend",
    ]


def test_graph_as_mermaid_has_every_edge_and_keeps_labels_as_text(bench):
    bench.write({"drawn.yaml": DRAWN})
    drawn = bench.cli("runbook", "graph", "drawn.yaml", "--format", "mermaid").out
    lines = [line.strip() for line in drawn.splitlines()]
    assert 'task_0["try<br/>run echo #34;#60;b#62;#34;<br/>checks: tests"]' in lines
    assert {line for line in lines if "->" in line or "=>" in line} == {
        "goal_0 --> goal_end",
        "goal_0 == each task ==> task_0",
        "task_0 --> task_end",
        "task_0 -. fails .-> task_1",
        "task_1 --> task_0",
        "task_end -. fails .-> task_1",
    }


def test_the_schema_describes_every_key_for_editors(bench):
    schema = bench.cli("runbook", "schema").json
    mappings = [schema, *(each for each in schema["$defs"].values() if "properties" in each)]
    keys = [key for mapping in mappings for key in mapping["properties"].items()]
    assert [name for name, key in keys if not key.get("description")] == []
    assert schema["$defs"]["Exists"]["properties"]["exists"]["description"].startswith("A path")


def test_the_schema_accepts_good_runbooks_and_refuses_bad_ones(bench):
    schema = bench.cli("runbook", "schema").json
    Draft202012Validator.check_schema(schema)
    validator, yaml = Draft202012Validator(schema), YAML(typ="safe")

    for text in [*(library.load(name, None).text for name in BUILT_IN), DRAWN]:
        validator.validate(yaml.load(text))
    validator.validate(yaml.load("{name: 1, stages: {one: {run: true}}}"))
    bad = ["on_fial: a", "attempts: 0", "checks: [test]", "tasks: some", "run: a, ask: b"]
    for stage in bad:
        assert not validator.is_valid(yaml.load(f"{{name: a, stages: {{one: {{{stage}}}}}}}"))
    assert not validator.is_valid({"name": "a"})
