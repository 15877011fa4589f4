"""A model's usual mistakes are refused or warned of, and honest edits are left alone."""

import json

import pytest

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_checks import Edit
from workbench.sessions.state.wording import describe_exit
from workbench.text import clip

STEPS = "".join(f"step {n}\n" for n in range(10))
CELL = {"cell_type": "code", "metadata": {}, "outputs": [], "source": ["print(1)"]}
NOTEBOOK = json.dumps({"cells": [CELL], "metadata": {}, "nbformat": 4}, indent=1)


def rewrite(path, before, after):
    return Edit(path, before.encode(), after.encode(), after)


def warning(path, before, after):
    return " ".join(rewrite(path, before, after).warnings("git show 1234 > f"))


@pytest.mark.parametrize(
    "note",
    [
        clip("x" * 5000, 10),
        "[1 more line left out.]",
        "[1,200 more lines left out. Give start=7 to read on.]",
        "[3 more files match too.]",
        "[and 12 more]",
        "[Only the first 10,485,760 of its 11,200,000 bytes can be read this way.]",
        *(f"[The command {describe_exit(status, 5)}.]" for status in (0, -9, None)),
    ],
)
def test_a_note_of_ours_is_refused_unless_the_file_had_it(note):
    with pytest.raises(ToolError, match="note from workbench"):
        rewrite("f", "a\n", f"a\n{note}\n").refuse_copied_notes()
    rewrite("f", f"a\n{note}\n", f"{note}\nb\n{note}\n").refuse_copied_notes()


def test_a_file_that_has_one_note_cannot_gain_another():
    own = "[… 5 characters left out …]\n"
    rewrite("f", own, own.replace("5", "6") + "He said […] x[and 2 more]").refuse_copied_notes()
    with pytest.raises(ToolError, match="4,990 characters"):
        rewrite("f", own, own + clip("x" * 5000, 10)).refuse_copied_notes()


@pytest.mark.parametrize(
    "placeholder",
    [
        "// ... rest of the file unchanged ...",
        "# existing code here",
        "# ... existing code ...",
        "    # Rest of the function remains the same",
        "/* other methods unchanged */",
        "function f() { /* ... */ }",
        "pass  # same as before",
        "<!-- remaining sections omitted for brevity -->",
        "{/* … previous content … */}",
        "-- keep existing code",
        "; rest of file",
        "% (unchanged)",
        "(* the rest is unchanged *)",
        "REM rest of the script unchanged",
        "' existing code goes here",
        "{# other routes as before #}",
        "[Rest of the document unchanged]",
        "... (remaining lines) ...",
        '"""... rest unchanged ..."""',
        "// no changes below",
        "# ...",
    ],
)
def test_a_placeholder_for_removed_lines_is_warned_of(placeholder):
    said = warning("f", STEPS, f"step 0\n{placeholder}\nstep 9\n")
    assert said.startswith("Warning:") and "line 2" in said
    assert "8 lines went" in said and "git show 1234 > f" in said


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "# ... existing code ...\n"),
        (STEPS, STEPS + "# ... existing code ...\n"),
        (STEPS, "# existing code here\n" + STEPS[:14]),
        ("# rest unchanged\n" + STEPS, "# rest unchanged\n"),
        ("# existing code here\n" + STEPS, "# ... existing code ...\n" + STEPS),
        (STEPS, "# Skip the rest of the file when the header is missing.\n"),
        (STEPS, "call(...rest)\n...rest,\n[first, ...other]\n...\n"),
        (STEPS, '"unchanged",\nprint("# loading ...")\n'),
    ],
)
def test_other_comments_are_not_placeholders(before, after):
    assert not warning("f", before, after)


@pytest.mark.parametrize(
    ("path", "before", "after", "line"),
    [
        ("app.yaml", "a: 1\nb: 2\n", "1\ta: 1\n2\tb: 3\n", 1),
        ("f.py", "a = 1\nb = 2\n", "a = 1\n2\tb = 3\n", 2),
        ("copy.md", "", "Intro\n41\tone\n42\ttwo\n", 2),
        ("t.tsv", "id\tx\n7\ty\n", "1\tid\tx\n2\t7\tz\n", 1),
        ("f", "a\r\nb\r\n", "     1\ta\r\n     2\tc\r\n", 1),
    ],
)
def test_copied_line_numbers_are_warned_of(path, before, after, line):
    said = warning(path, before, after)
    assert said.count("Warning:") == 1 and "line numbers" in said and f"line {line}," in said


def test_a_table_may_number_its_rows():
    assert not warning("t.tsv", "", "1\tone\n2\ttwo\n")
    assert not warning("t.txt", "1\tone\n", "1\tone\n2\ttwo\n3\tthree\n")


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        ("a.json", "{}", '{\n"a": 1\n"b": 2}', "JSON at line 3: Expecting ',' delimiter"),
        ("a.json", "", '{"a": ', "JSON at line 1"),
        ("a.json", "{}", "", "JSON at line 1"),
        ("a.json", "{}", '{"NaN":\nNaN}', "line 2: NaN"),
        ("package.json", "{}", "{\n// why\n}", "JSON at line 2"),
        ("a.json", "// why\n{}", "// why\n{", "JSON at line 2"),
        ("tsconfig.json", "{}", '/* a\nb */ {"a" 1}', "JSON at line 2"),
        ("a.jsonl", "{}\n", "{}\n{\n", "JSON Lines at line 2"),
        ("a.toml", "a = 1\n", "a = 1\na = 2\n", "TOML at line 2: Cannot overwrite"),
        ("a.toml", "", "a = 1\nb = [", "TOML at line 2"),
        ("a.yaml", "a: 1\n", "a: 1\n  b: 2\n", "YAML at line 2: mapping values"),
        ("a.yml", "a: 1\n", "a: 1\nb: [c]\na: 2\n", "line 3: the key 'a' is repeated"),
        ("a.yml", "", "a: &x 1\n---\nb: *x\n", "line 3: the alias *x"),
        ("a.yml", "a: 1\na: 2\n", "a: 1\na: [2\n", "not valid YAML"),
        ("a.yml", "", "a: 1\nb: \x01\n", "YAML at line 2"),
        ("ci.yml", "", "a: ${{ b }}\n  c: d\n", "YAML at line 2"),
        ("a.ipynb", NOTEBOOK, NOTEBOOK.replace("(1)", '("one")'), "JSON at line 8"),
        ("a.ipynb", NOTEBOOK, NOTEBOOK.replace("source", "code"), "cell 1 needs"),
        ("a.ipynb", "", "{}", "a list of `cells`"),
        ("a.py", "a = 1\n", "a = (\n", "syntax error near line 1"),
    ],
)
def test_a_file_that_becomes_invalid_is_warned_of(path, before, after, said):
    assert said in warning(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("web/tsconfig.app.json", "{}", '{\n// why\n"a": ["http://b", /* c */],\n}'),
        (".vscode/settings.json", "", "// why\n{}"),
        ("a.json", "// why\n{}", '// why\n{"a": 1,}'),
        ("a.json", "{", "{{"),
        ("a.json", "", "\ufeff" + "9" * 5000),
        ("a.json", "", ""),
        ("a.yaml", "", "a: 1\n---\na: !Ref b\n1: x\n'1': !!python/name:os.system\n"),
        ("a.yaml", "", "a: &a {b: 1}\nc:\n  <<: *a\n  <<: *a\n  b: [b, b, b]\n"),
        ("a.yaml", "{% if a %}\nb: 1\n", "{% if a %}\nb: 2\n"),
        ("a.yaml", "a: 1\n", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n"),
        ("a.toml", "", "name = {{ cookiecutter.name }}\n"),
        ("a.ipynb", "", NOTEBOOK),
    ],
)
def test_dialects_and_templates_are_not_warned_of(path, before, after):
    assert not warning(path, before, after)


HOSTILE = {
    "aliases.yaml": "a0: &a0 x\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60)),
    "deep.yaml": "[" * 100_000 + "]" * 100_000,
    "deep.json": "[" * 400_000 + "]" * 400_000,
    "deep.toml": "a = " + "[" * 50_000 + "]" * 50_000,
    "dotted.toml": "a." * 100_000 + "a = 1",
    "version.yaml": "%YAML 1.9\n---\na: 1\n",
}


@pytest.mark.thorough
@pytest.mark.parametrize("path", HOSTILE)
def test_a_file_that_is_costly_to_parse_is_given_up_on(path):
    assert not warning(path, "", HOSTILE[path])
