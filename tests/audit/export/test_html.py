"""The page that `replay --html` writes."""

from html.parser import HTMLParser

import pytest

from tests.support.first_calls import NOTE, SMALL_JOB
from tests.support.model import Turn, edit, finish, plan, run, task, write
from tests.support.scripts import ONE_TASK, POWER
from workbench.audit.export.html import page

pytestmark = pytest.mark.thorough

HOSTILE = "\"'></pre><script>alert(1)</script><img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    def bars(self, kind):
        """Where each starts and ends, in hundredths of the lane."""
        styles = (a["style"] for _, a in self.tags if a.get("class") == f"bar {kind}")
        sizes = ([float(p.split(":")[1][:-1]) for p in style.split(";")] for style in styles)
        return [(left, left + width) for left, width in sizes]


def written(bench):
    bench.cli("replay", "last", "--html", "audit.html")
    return Page((bench.root / "audit.html").read_text("utf-8"))


@pytest.mark.smoke
def test_it_has_the_verdict_lanes_claims_diffs_and_cost_and_needs_nothing_else(recorded):
    shown, replies = written(recorded), recorded.events("model.replied")
    for text in ("Verified", "coder:a", "tester:b", "shapes.py::square", "+    return side**2"):
        assert text in shown.text
    assert f"${0.25 * len(replies):.2f}" in shown.text
    assert len(shown.bars("model")) == len(replies)
    assert shown.values("src") == []
    assert {link.removeprefix("#") for link in shown.values("href")} <= set(shown.values("id"))


def test_a_wait_ends_where_the_holders_claim_does(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "shapes.py"))],
        "coder:a": [POWER],
        "coder:b": [edit("shapes.py", "side**2", "pow(side, 2)")],
    }
    bench.run()
    shown = written(bench)
    (first, second), (wait,) = shown.bars("hold"), shown.bars("wait")
    assert first[0] <= wait[0] < first[1] <= second[0] + 0.02
    assert wait[1] == pytest.approx(second[0], abs=0.02)


def test_outside_text_stays_text_and_hides_nothing(bench, model):
    name = "<img src=x onerror=alert(1)>.txt"
    content = f"{HOSTILE}\nshown\x1b]0;hidden\x07\rsame line\n--- not a header\n"
    model.script = {
        "planner": [plan(task("a", name, title=HOSTILE))],
        "coder:a": [Turn((*write(name, content).calls, (HOSTILE, "{}")), HOSTILE), finish(HOSTILE)],
    }
    bench.run(goal=HOSTILE)
    shown = written(bench)
    assert not {"script", "img"} & {tag for tag, _ in shown.tags}
    assert shown.values("onerror") == []
    assert shown.text.count(HOSTILE) >= 5
    assert "+shown␛]0;hidden\ufffd␍same line" in shown.text
    assert "+--- not a header" in shown.text


def test_a_log_that_does_not_verify_says_so_first(forgery):
    check = forgery.find("check.finished")
    check["data"]["status"] = 1
    text = Page(page(forgery.replay())).text
    assert text.index("Not verified") < text.index(f"Event {check['seq']}: ") < text.index("Goal")


def test_an_empty_log_still_has_a_page(forgery):
    forgery.events = []
    assert "the log is empty" in Page(page(forgery.replay())).text


def test_a_note_is_shown_as_text(bench, model):
    model.script = SMALL_JOB
    bench.run()
    shown = written(bench)
    assert f"Note from coder:a: {NOTE}" in shown.text
    assert "script" not in {tag for tag, _ in shown.tags}


def test_a_claim_that_is_given_up_ends_before_the_landing(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("rm words.py"), run("git checkout words.py"), POWER]}
    bench.run()
    (_, shapes), (_, words) = written(bench).bars("hold")
    assert words < shapes
