"""Runbooks as people type them and editors save them."""

import json
from unicodedata import normalize

import pytest

from workbench.errors import WorkbenchError
from workbench.runbooks import library
from workbench.runbooks.model import MAX_STAGES, input_variable
from workbench.runbooks.parser import MAX_DEPTH, MAX_VALUES
from workbench.runbooks.source import MAX_BYTES
from workbench.runbooks.validate import check

TEXT = """\
name: größe
stages:
  prüfen:
    run: |
      echo one
      echo two
    on_fail: prüfen
"""
START = "name: book\nstages:\n  one:\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "book.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return library.load(str(path), None).runbook

    return load


SAVED = {
    "BOM": TEXT.encode("utf-8-sig"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": f"\ufeff{TEXT}".encode("utf-16-be"),
    "UTF-16 with no BOM": TEXT.encode("utf-16-le"),
    "comments": f"# Größe\n{TEXT}  # the end\n",
    "markers": f"%YAML 1.1\n---\n{TEXT}...\n",
    "a marker at the end": f"---\n{TEXT}---\n",
    "an accent in two parts": TEXT.replace(": prüfen", normalize("NFD", ": prüfen")),
    "a key's accent in two parts": TEXT.replace("prüfen:", normalize("NFD", "prüfen:")),
    "blank keys": f"{TEXT}    checks:\n    # - tests\ndescription:\ninputs:\npractices:\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_the_way_a_file_was_saved_makes_no_difference(load, content):
    assert load(content).model_dump() == load(TEXT).model_dump()
    assert load(content).stages["prüfen"].run == "echo one\necho two\n"


def test_values_are_read_as_they_were_typed(load):
    book = load(
        "name: 1.10\ninputs: {version: 3.10, mode: 0755, day: 2025-01-02, needed: null}\n"
        "stages:\n  no: {run: true, next: on}\n  on: {run: false, on_fail: no}\n"
    )
    assert book.name == "1.10"
    assert book.inputs == {"version": "3.10", "mode": "0755", "day": "2025-01-02", "needed": None}
    assert (book.stages["no"].run, book.stages["no"].next) == ("true", "on")
    assert (book.stages["on"].run, book.stages["on"].on_fail) == ("false", "no")


def test_aliases_and_merges_work(load):
    book = load(f"{START}    &a {{run: x, attempts: 5}}\n  two: {{<<: *a, run: y}}\n  three: *a\n")
    assert [(s.run, s.attempts) for s in book.all_stages] == [("x", 5), ("y", 5), ("x", 5)]


def test_json_is_read_with_its_escapes(load):
    assert load(json.dumps({"name": "🚀", "stages": {"one": {}}})).name == "🚀"


def test_an_input_with_accents_gets_a_variable_that_a_shell_can_read():
    assert input_variable("año-base") == "WORKBENCH_INPUT_ANO_BASE"


REFUSED = [
    ("# nothing yet\n", "1:1", "The file is empty"),
    (TEXT.encode("latin-1"), "1:9", "Save the file as UTF-8"),
    (f"```yaml\n{TEXT}```\n", "1:1", "Markdown fence"),
    (f"{TEXT}---\n{TEXT}", "9:1", "A second document"),
    (f"{START}\trun: x\n", "4:1", "a tab"),
    (f"{START}\xa0\xa0\xa0\xa0run: x\n", "4:1", "no-break"),
    (f"{START}    run:\xa0x\n    next: done\n", "4:9", "no-break"),
    (f"{START}    run:\xa0x\n", "4:5", "no-break"),
    (f"{START}    run: “make lint”\n", "4:10", "Curly quotes"),
    (f"{START}    run: ! grep TODO notes.txt\n", "4:10", "a leading '!'"),
    (f"{START}    tasks: {{for_each: *.py}}\n", "4:23", "a leading '*'"),
    (f"{START}    ask: Really: all of it?\n", "4:16", "quote the value"),
    (f'{START}    run: "$A" b\n', "4:15", "whole value in quotes"),
    (f'{START}    run: "grep \\d"\n', "4:10", "Use single quotes"),
    (f'{START}    run: "\\UFFFFFFFF"\n', "4:11", "version or escape is not valid"),
    (f'{START}    run: "make\n    next: done\n', "4:10", "not closed"),
    (f"{START}    checks: [{{run: echo ${{A}}}}]\n", "4:26", "needs quotes"),
    (f"{START}    run: \x1b[0m\n", "4:10", "does not allow this character"),
    (f"{START}    run: a\n<<<<<<< ours\n    next: done\n", "5:1", "merge conflict"),
    (f"%YAML 1.3\n---\n{TEXT}", "1:1", "version or escape is not valid"),
]


@pytest.mark.parametrize(("content", "place", "cause"), REFUSED, ids=[row[2] for row in REFUSED])
def test_what_cannot_be_read_is_refused_with_its_cause(load, content, place, cause):
    with pytest.raises(WorkbenchError) as refused:
        load(content)
    assert f"book.yaml:{place}: " in str(refused.value)
    assert cause in str(refused.value)


LAUGHS = "".join(f"- &l{n} [{f'*l{n - 1},' * 9}]\n" for n in range(1, 15))
# A tab follows those that parsing must not get to the end of.
TOO_MUCH = {
    "bytes": ("#" * MAX_BYTES + "\n\t", "over 256 KB"),
    "depth": ("name: " + "[\n" * 5000 + "\t", f"over {MAX_DEPTH} levels"),
    "an alias of itself": ("&all {name: book, stages: *all}", f"over {MAX_DEPTH} levels"),
    "values": ("- a\n" * (MAX_VALUES + 9) + "\t", f"over {MAX_VALUES:,} keys and values"),
    "aliases of aliases": (f"- &l0 [a]\n{LAUGHS}", f"over {MAX_VALUES:,} keys and values"),
    "aliases of a long text": (f"- &a {'x' * 9000}\n" + "- *a\n" * 30, "expanded, the file is"),
    "stages": (
        "name: book\nstages:\n" + "".join(f"  s{n}: {{}}\n" for n in range(MAX_STAGES + 1)),
        f"{MAX_STAGES} entries at most",
    ),
}


@pytest.mark.parametrize(("text", "limit"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_reading_stops_at_a_limit_and_names_it(text, limit):
    (problem,) = check(text).problems
    assert limit in problem.message


def test_a_file_at_the_size_limit_is_read_and_one_byte_more_is_not(load):
    full = TEXT.encode().ljust(MAX_BYTES, b"#")
    assert load(full).name == "größe"
    with pytest.raises(WorkbenchError, match="over 256 KB"):
        load(full + b"#")
