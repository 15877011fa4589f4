"""`export --format atif`, read back with the format's published models."""

import itertools
import json
from dataclasses import replace

import pytest

from tests.support.first_calls import replanned
from tests.support.model import call, finish, run
from tests.support.scripts import ONE_TASK, POWER
from tests.support.traces import CODER, briefed_coder, exported, extended, reply, result
from tests.support.waiting import until
from workbench import events
from workbench.audit.export.atif import atif
from workbench.events.messages import Usage
from workbench.sessions.log.journal import read

pytestmark = pytest.mark.thorough

models = pytest.importorskip("nat.atif", reason="nvidia-nat-atif needs Python 3.13 or older")


def validated(text):
    return models.Trajectory.model_validate_json(text, strict=True)


def trajectory(bench, session="last"):
    return validated(exported(bench, "atif", session))


def agents(root):
    return {embedded.trajectory_id: embedded for embedded in root.subagent_trajectories}


def own_steps(agent):
    return [step for step in agent.steps if "inherited_from" not in step.extra]


def results(step):
    return step.observation.results if step.observation else []


def context(steps):
    """What the model was sent after `steps`, by the specification's rules, as roles and texts."""
    messages = []
    for step in steps:
        boundary = step.extra.get("context_management", {}).get("boundary")
        if boundary == "replace":
            messages = [(part.extra["role"], part.content) for part in results(step)]
        elif not boundary and not step.extra.get("unsent"):
            messages.append((step.source.replace("agent", "assistant"), step.message))
            messages += [("tool", part.content) for part in results(step)]
    return messages


def contexts(agent):
    return [context(agent.steps[:n]) for n, step in enumerate(agent.steps) if step.metrics]


def sent(request):
    return [(message["role"], message.get("content") or "") for message in request["messages"]]


@pytest.mark.smoke
def test_every_agent_is_embedded_and_the_root_refers_to_it(recorded):
    root, summary = trajectory(recorded), recorded.json("show", "last")

    assert set(agents(root)) == {"planner", "coder:a", "tester:a", "coder:b", "tester:b"}
    references = [part.subagent_trajectory_ref for step in root.steps for part in results(step)]
    assert {ref[0].trajectory_id for ref in references if ref} == set(agents(root))
    assert [step.message for step in root.steps if step.source == "user"] == ["Improve it"]
    assert (root.session_id, root.extra["head"]) == (summary["session"], summary["head"])

    edit = next(step for step in own_steps(agents(root)["coder:a"]) if step.source == "agent")
    assert edit.tool_calls[0].arguments["new"] == "side**2"
    assert results(edit)[0].extra["changed"] == ["shapes.py"]


def test_tokens_and_cost_add_up_to_the_sessions(recorded):
    root, usage = trajectory(recorded), recorded.json("show", "last")["usage"]
    calls = [s.metrics for agent in agents(root).values() for s in agent.steps if s.metrics]

    assert [metrics.cost_usd for metrics in calls] == [0.25] * usage["calls"]
    assert root.final_metrics.total_cost_usd == usage["cost_usd"]
    assert root.final_metrics.total_prompt_tokens == usage["input_tokens"]
    assert root.final_metrics.total_completion_tokens == usage["output_tokens"]
    shares = [agent.final_metrics.total_cost_usd for agent in agents(root).values()]
    assert sum(shares) == usage["cost_usd"]


def test_one_log_gives_the_same_bytes_in_another_process(recorded, tmp_path):
    recorded.spawn("export", "last", "--format", "atif", "-o", tmp_path / "out.json").wait()
    assert (tmp_path / "out.json").read_text() == exported(recorded, "atif")


def test_a_log_that_ends_at_any_event_is_valid_and_loses_no_result(recorded):
    records = list(read(recorded.cli("log", "last", "--json").out.splitlines()))
    for end in range(1, len(records) + 1):
        root = validated(atif(records[:end]))
        steps = [step for agent in agents(root).values() for step in own_steps(agent)]
        finished = [r.seq for r in records[:end] if isinstance(r.event, events.ToolFinished)]
        assert sorted(part.extra["seq"] for step in steps for part in results(step)) == finished
        assert root.steps and all(agent.steps for agent in agents(root).values())


def test_steps_are_in_the_order_in_which_the_model_got_them(bench, model):
    model.script = ONE_TASK | {"coder:a": [call("list_files").after("told"), POWER]}
    engine = bench.start()
    until(model.asked("coder:a"))
    bench.cli("say", "last", "Keep the name.", "--agent", "coder:a")
    model.release("told")
    engine.wait()
    root = trajectory(bench)

    for name, agent in agents(root).items():
        assert contexts(agent) == [sent(request) for request in model.requests[name]]
    authors = [step.extra.get("by", step.source) for step in own_steps(agents(root)["coder:a"])]
    assert authors[:4] == ["workbench", "agent", "user", "agent"]
    assert "Keep the name." in [step.message for step in root.steps if step.source == "user"]


def test_a_summary_replaces_the_context_and_is_paid_for(bench, model):
    bench.commit({"big.txt": "".join(f"Line {n} of a file that is long.\n" for n in range(99))})
    look = replace(call("read_file", path="big.txt", end=40), text="I will read on. " * 60)
    looks = (look + call("search", pattern=f"Line {n}0") for n in range(25))
    turns = itertools.chain(looks, [POWER], itertools.repeat(finish()))
    model.window, model.cost = 9000, 0.5
    model.script = ONE_TASK | {
        "coder:a": lambda request: next(turns) if len(request["tools"]) > 1 else finish("Notes.")
    }
    usage = bench.run("--context-window", "9000")["usage"]
    root = trajectory(bench)
    coder = agents(root)["coder:a"]

    kinds = [step.extra.get("context_management", {}).get("type") for step in coder.steps]
    assert "pruning" in kinds
    summary = coder.steps[kinds.index("compaction")]
    assert "Notes." in results(summary)[1].content and summary.extra["metrics"]["cost_usd"] == 0.5
    assert any(step.is_copied_context and step.tool_calls for step in coder.steps)
    assert root.final_metrics.total_cost_usd == usage["cost_usd"]
    requests = [request for request in model.requests["coder:a"] if len(request["tools"]) > 1]
    after = sum(bool(step.metrics) for step in coder.steps[: summary.step_id])
    assert contexts(coder)[after] == sent(requests[after])


def test_a_fork_holds_its_parents_steps_as_copies(recorded):
    parent = trajectory(recorded)
    at = recorded.events("model.replied", agent="coder:a")[0]["seq"]
    fork = recorded.json("fork", "last", "--at", at)["session"]
    recorded.resume("--api-base", recorded.model.url, session=fork)
    root = trajectory(recorded, fork)

    assert (root.session_id, root.extra["parents"]) == (fork, [parent.session_id])
    assert set(agents(root)) == set(agents(parent))
    steps = own_steps(agents(root)["coder:a"])
    assert [step.is_copied_context for step in steps] == [True, True, None]
    assert context(steps[:2]) == context(own_steps(agents(parent)["coder:a"])[:2])


def test_a_session_paused_before_a_call_has_the_call_and_no_result(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER + run("true")]}
    bench.run("--break", "tool=run", status=3)
    bench.cli("say", "last", "Stop there.", "--agent", "coder:a")
    root = trajectory(bench)
    *_, turn, word = agents(root)["coder:a"].steps

    assert [made.function_name for made in turn.tool_calls] == ["edit_file", "run"]
    assert [part.source_call_id for part in results(turn)] == [turn.tool_calls[0].tool_call_id]
    assert word.message.endswith("Stop there.") and word.extra["unsent"]
    assert (root.extra["status"], root.extra["reason"]) == ("paused", "breakpoint")


def test_what_was_not_counted_or_priced_is_left_out(bench):
    bench.model.cost = 0.25
    records = briefed_coder(bench)
    unpriced = Usage(input_tokens=7, output_tokens=2, cached_tokens=5)
    replies = reply(records), reply(records, usage=unpriced)
    root = json.loads(atif(extended(records, *replies)))
    planner, coder = root["subagent_trajectories"]

    counted = {"prompt_tokens": 7, "completion_tokens": 2, "cached_tokens": 5}
    assert [step.get("metrics") for step in coder["steps"][-2:]] == [None, counted]
    assert planner["final_metrics"]["total_cost_usd"] == 0.25
    assert "total_cost_usd" not in root["final_metrics"] | coder["final_metrics"]


def test_any_tool_and_any_arguments_make_a_valid_document(bench):
    records = briefed_coder(bench)
    deep = '{"a":' * 300 + "1" + "}" * 300
    unreadable = ['{"path": ', "[1]", '{"n": NaN}', '{"n": [1e999]}', deep]
    calls = [("Read File", '{"half": "\\ud800", "none": null}'), *(("x", a) for a in unreadable)]
    more = (
        reply(records, *calls, opaque={"reasoning_content": "Hm."}),
        events.CallEdited(call="c0", arguments="{}", **CODER),
        result("c0", "Read File", "No such file.", ok=False),
        result("c1", "x", "Skipped.", by="user"),
    )
    step = agents(validated(atif(extended(records, *more))))["coder:a"].steps[-1]
    first, *rest = step.tool_calls
    edited, skipped = (part.extra for part in results(step))

    assert (first.function_name, first.arguments) == ("Read File", {"half": "?", "none": None})
    assert [made.extra["raw_arguments"] for made in rest] == unreadable
    assert (edited["ok"], edited["edited_arguments"]) == (False, "{}")
    assert skipped["by"] == "user" and "edited_arguments" not in skipped
    assert (step.model_name, step.reasoning_content) == ("other/model", "Hm.")


def test_first_calls_have_their_results_in_the_coders_copy_of_the_reply(bench, model):
    model.cost = 0.25
    replanned(bench)
    root = trajectory(bench)
    planner, coder = agents(root)["planner"], agents(root)["coder:a"]
    original, copy = (
        next(step for step in agent.steps if step.message == "One edit will do.")
        for agent in (planner, coder)
    )

    assert original.extra["calls_passed_to"] == "coder:a"
    assert [part.extra.get("passed_on") for part in results(original)] == [None, True, True]
    assert copy.is_copied_context and copy.extra["inherited_from"] == "planner"
    assert [r.source_call_id for r in results(copy)] == [c.tool_call_id for c in copy.tool_calls]
    assert results(copy)[1].extra["changed"] == ["shapes.py"]
    assert not any(step.metrics for step in coder.steps)
    assert root.final_metrics.total_cost_usd == planner.final_metrics.total_cost_usd == 0.75
    records = list(read(bench.cli("log", "last", "--json").out.splitlines()))
    assert all(validated(atif(records[:end])).steps for end in range(1, len(records)))
