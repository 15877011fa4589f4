"""The reference pages list everything that the code has, and nothing that it lacks."""

import dataclasses
import inspect
import re
from importlib import resources
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

import workbench
from workbench.agents.planning import PlannedTask
from workbench.agents.roles import BUILT_IN_ROLES
from workbench.agents.tools import registry
from workbench.events import Reason
from workbench.events.base import EVENT_TYPES
from workbench.events.evidence import FlagKind
from workbench.events.intents import Intent, Undeclared
from workbench.events.session import FORMAT
from workbench.regions.parse.grammars import GRAMMARS
from workbench.runbooks import model, parser
from workbench.sessions.log.store import MIGRATIONS
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import Status
from workbench.sessions.summary import UsageSummary

DOCS = Path(__file__).parents[1] / "docs"
RUNBOOKS, TOOLS, PYTHON, FORMATS = (
    (DOCS / f"{name}.md").read_text("utf-8")
    for name in ("reference/runbooks", "reference/tools", "reference/python", "formats")
)


def section(page, heading):
    """Return the text from a heading to the next heading of any level."""
    _, text = re.split(rf"^#+ {re.escape(heading)}\n", page, flags=re.MULTILINE)
    return re.split(r"^#+ ", text, flags=re.MULTILINE)[0]


def rows(text):
    """Return the cells of every table in the text, without the header rows."""
    tables = re.findall(r"^\|[-:|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [row[2:-2].split(" | ") for table in tables for row in table.splitlines()]


def names(text):
    """Return the first word of each code span, so `{run: CMD}` gives `run`."""
    spans = (re.match(r"{?([\w.]+)", span) for span in re.findall(r"`([^`\n]+)`", text))
    return {span[1] for span in spans if span}


def column(text, index=0):
    return {name for row in rows(text) for name in names(row[index])}


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Top-level keys", model.Runbook.model_fields),
        ("Stages", model.Stage.model_fields),
        ("Checks", (model.TESTS, *model.CHECKS)),
        ("Tasks", ("planned", *model.ForEach.model_fields)),
        ("Keys of a listed task", model.ListedTask.model_fields),
        ("Roles", BUILT_IN_ROLES),
        ("Custom roles", model.OwnRole.model_fields),
    ],
)
def test_runbook_tables(heading, expected):
    assert column(section(RUNBOOKS, heading)) == set(expected)


def test_built_in_runbooks():
    files = (resources.files("workbench.runbooks") / "built_in").iterdir()
    expected = {file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml")}
    assert column(section(RUNBOOKS, "Built-in runbooks")) == expected


def test_the_tools_and_writes_of_each_role():
    text = section(RUNBOOKS, "Roles")
    reading, writing = (names(paragraph) - {"finish"} for paragraph in text.split("\n\n")[:2])
    for name, further, writes in rows(text):
        role = BUILT_IN_ROLES[name.strip("`")]
        tools = reading | names(further) | (writing if "writing tools" in further else set())
        assert (tools, writes) == (set(role.tools), f"`{role.writes}`")


def test_runbook_limits():
    text = " ".join(section(RUNBOOKS, "YAML syntax and limits").split())
    limits = (
        f"{parser.MAX_BYTES // 1024} KB",
        f"{parser.MAX_DEPTH} levels",
        f"{parser.MAX_VALUES:,} keys",
        f"{model.MAX_STAGES} stages",
    )
    assert [limit for limit in limits if limit not in text] == []


def test_every_tool_has_its_arguments():
    listed = re.findall(r"`(\w+)\((.*?)\)`", " ".join(row[0] for row in rows(TOOLS)))
    assert dict(listed) == {
        tool.tool_name: ", ".join(
            name if field.is_required() else f"{name}?" for name, field in tool.model_fields.items()
        )
        for tool in (*registry.TOOLS.values(), registry.FindTools, registry.UseTool)
    }
    assert set(PlannedTask.model_fields) == {*model.ListedTask.model_fields, "skip"}


# The front ends use these members. They are not public, so the reference leaves them out.
INTERNAL = {
    "Project": {"preflight", "summaries", "inbox", "listed_sessions", "recent_summaries"},
    "Configuration": {"path", "validate", "try_model_async"},
    "Session": {
        *("state", "records", "follow_records", "run_with", "step_options", "stop_waiting"),
        *("review_file", "live_status", "commits_behind", "plan_draft", "plan_warnings"),
    },
}


def test_every_public_python_name():
    assert set(workbench.__all__) - {name.split(".")[0] for name in names(PYTHON)} == set()
    assert all(getattr(workbench, name) for name in workbench.__all__)
    classes = {name for name in names(PYTHON) if re.fullmatch(r"([A-Z][a-z]+)+", name)}
    assert classes - set(workbench.__all__) == set()


@pytest.mark.parametrize("owner", INTERNAL)
def test_every_public_method(owner):
    members = {name for name in dir(getattr(workbench, owner)) if not name.startswith("_")}
    listed = set(re.findall(rf"`{owner}\.(\w+)", PYTHON, re.IGNORECASE)) - {"id"}
    assert listed == members - INTERNAL[owner]


def test_python_signatures():
    calls = re.findall(r"`((?:\w+\.\w+)|doctor)\((.*?)\)`", PYTHON)
    assert calls
    for call, listed in calls:
        owner, _, name = call.rpartition(".")
        function = getattr(getattr(workbench, owner.title()) if owner else workbench, name)
        parameters = dict(inspect.signature(function).parameters)
        parameters.pop("self", None)
        defaults = dict(part.partition("=")[::2] for part in listed.split(", ") if part)
        assert [name.lstrip("*") for name in defaults] == list(parameters), call
        for name, default in defaults.items():
            if default not in ("", "...", "NAME"):
                assert default == repr(parameters[name].default).replace("'", '"'), call


def test_the_fields_of_python_results():
    kinds = [getattr(workbench, name) for name in workbench.__all__ if name != "Question"]
    results = filter(dataclasses.is_dataclass, kinds)
    fields = {field.name for result in results for field in dataclasses.fields(result)}
    for kind in (workbench.Inventory, workbench.ModelChoice):
        fields |= json_fields(kind)
    assert {field for field in fields if not field.startswith("_")} <= names(PYTHON)


def json_fields(annotation):
    """Return the names in a type's JSON, with those of the models that it contains."""
    if not (inspect.isclass(annotation) and issubclass(annotation, BaseModel)):
        return {name for part in get_args(annotation) for name in json_fields(part)}
    fields = {name: f for name, f in annotation.model_fields.items() if not f.exclude}
    nested = {name for field in fields.values() for name in json_fields(field.annotation)}
    return {*fields, *annotation.model_computed_fields, *nested}


def test_the_json_summary():
    text = section(FORMATS, "Session summary")
    assert column(text) == set(workbench.Summary.model_fields)
    assert {*json_fields(workbench.Summary), *Status, *Reason, *TaskStatus} <= names(text)


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("show --agent", workbench.AgentSummary),
        ("replay", workbench.ReplayReport),
        ("why", workbench.Origin),
        ("doctor", workbench.Checkup),
        ("stats", workbench.Stats),
        ("overlap", workbench.Overlap),
    ],
)
def test_other_json_output(command, kind):
    listed, fields = names(section(FORMATS, f"`{command}`")), json_fields(kind)
    elsewhere = (json_fields(Intent) | json_fields(UsageSummary)) - set(kind.model_fields)
    assert fields - elsewhere <= listed
    assert listed - {"warning", "problem"} <= fields


# Programs rely on these types, so they can never leave the page or the code.
STABLE_EVENTS = {
    *("model.replied", "model.climbed", "tool.finished", "check.finished", "write.refused"),
    *("intent.admitted", "intent.queued", "intent.amended", "intent.narrowed", "task.landed"),
    *("candidate.chosen", "session.pushed", "session.renamed", "pull_request.opened"),
}


def test_stable_events_exist_with_their_fields():
    first, *others = rows(section(FORMATS, "Stable events"))
    assert {name.strip("`") for name, _ in others} == STABLE_EVENTS
    for name, fields in [("session.started", first[1]), *others]:
        event = EVENT_TYPES[name.strip("`")]
        assert names(fields) - {"seq", *EVENT_TYPES} <= json_fields(event), name


def test_the_format_numbers():
    text = section(FORMATS, "Format versions")
    _, writes, reads = rows(text)[-1]
    assert (writes, reads) == (str(FORMAT), ", ".join(str(n + 1) for n in range(FORMAT)))
    assert f"store's format is {len(MIGRATIONS)} " in " ".join(text.split())


def test_every_language():
    text = section((DOCS / "design/merging.md").read_text("utf-8"), "Languages")
    assert column(text, 1) == {suffix for grammar in GRAMMARS for suffix in grammar.suffixes}


@pytest.mark.parametrize(
    ("page", "heading", "values"),
    [("evidence", "Flags", FlagKind), ("claims", "Undeclared writes", Undeclared)],
)
def test_flags_and_policies(page, heading, values):
    text = section((DOCS / f"design/{page}.md").read_text("utf-8"), heading)
    assert column(text) == set(values)
