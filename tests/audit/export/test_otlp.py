"""`export --format otlp`, read back with OpenTelemetry's protobuf classes."""

import json
from base64 import b64encode
from collections import Counter

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tests.support.bench import PYTHON
from tests.support.first_calls import replanned
from tests.support.model import call, finish, run
from tests.support.scripts import LOUDER, ONE_TASK, POWER, WRONG
from tests.support.traces import CODER, briefed_coder, exported, extended, reply, result
from workbench import events
from workbench.audit.export.otlp import otlp
from workbench.events.messages import Usage
from workbench.sessions.log.journal import read

pytestmark = pytest.mark.thorough

SECOND = 10**9


def with_base64_ids(fields):
    """OTLP/JSON has hex where protobuf's JSON has base64. Hex parses as base64, and wrongly."""
    for name in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[name] = b64encode(bytes.fromhex(fields[name])).decode()
    assert isinstance(fields.get("kind", 0), int) and isinstance(fields.get("code", 0), int)
    return fields


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


class Trace:
    """A parsed export. Making one checks what must hold of every trace."""

    def __init__(self, text):
        fields = json.loads(text, object_hook=with_base64_ids)
        (resource,) = ParseDict(fields, ExportTraceServiceRequest()).resource_spans
        self.spans = list(resource.scope_spans[0].spans)
        self.by_id = {span.span_id: span for span in self.spans}
        (self.root,) = [span for span in self.spans if not span.parent_span_id]
        assert len(self.by_id) == len(self.spans) and len(self.root.trace_id) == 16
        for span in self.spans:
            parent = self.root if span is self.root else self.by_id[span.parent_span_id]
            assert span.trace_id == self.root.trace_id and len(span.span_id) == 8
            assert parent.start_time_unix_nano <= span.start_time_unix_nano
            assert span.start_time_unix_nano <= span.end_time_unix_nano <= parent.end_time_unix_nano
            is_error = span.status.code == Status.STATUS_CODE_ERROR
            assert is_error == ("error.type" in attributes(span))

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def path(self, span):
        """The names from below the root down to `span`."""
        parent = self.by_id.get(span.parent_span_id)
        return (*self.path(parent), span.name) if parent else ()

    def having(self, key):
        """The name of each span with that attribute, and the value."""
        return [
            (span.name, attributes(span)[key]) for span in self.spans if key in attributes(span)
        ]


def trace_of(bench, session="last"):
    return Trace(exported(bench, "otlp", session))


def lasted(span):
    return (span.end_time_unix_nano - span.start_time_unix_nano) / SECOND


@pytest.mark.smoke
def test_each_step_has_one_span_in_its_place(recorded):
    trace, logged = trace_of(recorded), Counter(event["type"] for event in recorded.events())
    paths = set(map(trace.path, trace.spans))

    assert trace.root.name == "invoke_workflow feature"
    assert paths >= {
        ("check baseline",),
        ("goal 1", "invoke_agent planner", "chat scripted"),
        ("goal 1", "task a", "invoke_agent coder:a", "execute_tool edit_file"),
        ("goal 1", "task a", "check stage"),
        ("goal 1", "task b", "invoke_agent coder:b", "execute_tool run"),
        ("goal 1", "task b", "landing"),
    }
    types = {
        "invoke_agent": "agent.briefed",
        "chat": "model.replied",
        "execute_tool": "tool.finished",
        "check": "check.finished",
        "landing": "task.landed",
    }
    assert {n: len(trace.named(n)) for n in types} == {n: logged[t] for n, t in types.items()}
    assert trace.having("error.type") == trace.having("workbench.unfinished") == []
    commits = [event["data"]["commit"] for event in recorded.events("task.landed")]
    assert trace.having("workbench.commit") == [("landing", commit) for commit in commits]


def test_model_calls_follow_the_conventions_and_add_up(recorded):
    trace, summary = trace_of(recorded), recorded.json("show", "last")
    chat = trace.named("chat")[0]
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.agent.name": "planner",
        "gen_ai.conversation.id": summary["session"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
    }
    assert {key: attributes(chat)[key] for key in expected} == expected
    assert chat.kind == Span.SPAN_KIND_CLIENT
    totals = {"gen_ai.usage.input_tokens": "input_tokens", "workbench.cost_usd": "cost_usd"}
    for key, total in totals.items():
        assert sum(value for _, value in trace.having(key)) == summary["usage"][total]


def test_messages_arguments_and_results_stay_out(recorded):
    text = exported(recorded, "otlp")
    assert [word for word in ("Improve it", "side**2", "VOLUME") if word in text] == []


def test_one_log_gives_the_same_line_in_another_process_and_after_apply(recorded, tmp_path):
    recorded.spawn("export", "last", "--format", "otlp", "-o", tmp_path / "out.json").wait()
    recorded.cli("apply", "last")
    assert (tmp_path / "out.json").read_text().splitlines(True) == [exported(recorded, "otlp")]


def test_a_span_keeps_its_id_and_its_place_as_the_log_grows(recorded):
    records = list(read(recorded.cli("log", "last", "--json").out.splitlines()))
    whole = Trace(otlp(records))
    for end in range(1, len(records)):
        part = Trace(otlp(records[:end]))
        assert attributes(part.root)["workbench.unfinished"]
        for span in part.spans:
            assert part.path(span) == whole.path(whole.by_id[span.span_id])


def test_a_fork_is_another_trace_that_links_to_its_parents(recorded):
    parent = trace_of(recorded)
    at = recorded.events("model.replied", agent="coder:a")[0]["seq"]
    recorded.resume(
        "--api-base",
        recorded.model.url,
        session=recorded.json("fork", "last", "--at", at)["session"],
    )
    fork = trace_of(recorded)

    (link,) = fork.root.links
    assert (link.trace_id, link.span_id) == (parent.root.trace_id, parent.root.span_id)
    assert fork.root.trace_id != parent.root.trace_id
    chats = [attributes(span) for span in fork.named("chat")]
    inherited = [chat["workbench.seq"] for chat in chats if "workbench.inherited" in chat]
    assert inherited == [e["seq"] for e in recorded.events("model.replied") if e["seq"] <= at]
    assert len(inherited) < len(chats)


def test_a_failure_marks_the_spans_that_failed(bench, model):
    turns = [call("read_file", path="gone.py"), WRONG + finish(), finish("Too hard.", passed=False)]
    model.script = ONE_TASK | {"coder:a": turns}
    bench.run(status=1)
    trace = trace_of(bench)

    assert trace.having("error.type")[:6] == [
        ("invoke_workflow feature", "session_failed"),
        ("goal 1", "goal_failed"),
        ("task a", "task_failed"),
        ("execute_tool read_file", "tool_error"),
        ("check stage", "check_failed"),
        ("invoke_agent coder:a", "not_passed"),
    ]
    assert trace.named("invoke_agent coder:a")[1].status.message == "Too hard."


def test_a_refused_landing_is_an_error_though_its_task_then_lands(bench, model):
    lint = f"{PYTHON} -c \"assert '**' in open('shapes.py').read()\""
    bench.commit({".workbench/config.toml": f"checks = [{json.dumps(lint)}]\n"})
    model.script = ONE_TASK | {"coder:a": [LOUDER + finish(), POWER]}
    bench.run("--trust")
    trace = trace_of(bench)

    errors = [("landing", "landing_refused"), ("check landing", "check_failed")]
    assert trace.having("error.type") == errors
    assert [span.status.code for span in trace.named("landing")] == [Status.STATUS_CODE_ERROR, 0]
    assert ("goal 1", "task a", "landing", "check landing") in map(trace.path, trace.spans)


def test_a_provider_that_does_not_answer_leaves_a_failed_call(bench, model):
    model.failures = [(401, {})]
    bench.run(status=3)
    assert trace_of(bench).having("error.type") == [("chat scripted", "provider_error")]


def test_a_paused_call_is_unfinished_and_stays_so_if_its_task_is_dropped(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER + run("true")]}
    bench.run("--break", "tool=run", status=3)
    inner = ["invoke_agent coder:a", "execute_tool run"]
    unfinished = [name for name, _ in trace_of(bench).having("workbench.unfinished")]
    assert unfinished == ["invoke_workflow feature", "goal 1", "task a", *inner]

    bench.cli("drop", "last", "a")
    bench.resume("--no-break", status=None)
    trace = trace_of(bench)
    assert [name for name, _ in trace.having("workbench.unfinished")] == inner
    assert ("task a", "dropped") in trace.having("workbench.status")


def test_a_reopened_task_gets_a_second_span(recorded):
    recorded.cli("say", "last", "Look again.", "--agent", "coder:a")
    recorded.resume("--api-base", recorded.model.url)
    trace = trace_of(recorded)
    assert list(map(trace.path, trace.named("task a"))) == [("goal 1", "task a"), ("task a",)]
    assert trace.having("workbench.unfinished") == []


def test_any_tool_and_provider_is_traced_and_the_unknown_is_left_out(bench):
    records = briefed_coder(bench)
    more = (
        reply(records, ("Read\nFile", "{"), ("Bash", "{}")),
        result("c0", "Read\nFile", "Fine."),
        result("c1", "Bash", "No \x1b[31mway.\nSecond line.", ok=False, seconds=0.25),
        reply(records, model="gemini/pro", usage=Usage(input_tokens=7), truncated=True),
        events.ContextSummarised(text="So far.", kept=0, limit=9, usage=Usage(), **CODER),
    )
    trace = Trace(otlp(extended(records, *more)))
    hosted, read_file, bash, gemini, summary = trace.spans[-5:]

    assert [lasted(span) for span in trace.spans[-5:]] == [0.5, 1, 0.25, 0.5, 1]
    assert (hosted.name, attributes(hosted)["gen_ai.provider.name"]) == ("chat model", "other")
    assert not [key for key in attributes(hosted) if "usage" in key]
    assert trace.having("workbench.cost_usd") == []
    assert (read_file.name, bash.status.message) == ("execute_tool Read File", "No way.")
    assert attributes(gemini)["gen_ai.provider.name"] == "gcp.gemini"
    assert attributes(gemini)["gen_ai.response.finish_reasons"].values[0].string_value == "length"
    assert attributes(summary)["workbench.summary"]


def test_a_clock_that_was_set_back_makes_no_span_end_before_it_starts(bench):
    records = briefed_coder(bench)
    more = reply(records, ("Bash", "{}")), result("c0", "Bash", "Fine.")
    trace = Trace(otlp(extended(records, *more, seconds_apart=-3600)))
    assert [lasted(span) for span in trace.spans[-2:]] == [0, 0]


def test_a_first_call_has_one_span_which_is_the_coders(bench):
    replanned(bench)
    trace = trace_of(bench)

    (edit,) = trace.named("execute_tool edit_file")
    assert trace.path(edit)[1:3] == ("task a", "invoke_agent coder:a") and lasted(edit) > 0
    assert trace.having("workbench.continues") == [("invoke_agent coder:a", "planner")]
    assert [attributes(span)["gen_ai.agent.name"] for span in trace.named("chat")] == [
        "planner"
    ] * 3
    assert trace.having("error.type") == trace.having("workbench.unfinished") == []
