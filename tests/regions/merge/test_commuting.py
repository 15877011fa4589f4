"""Any two changes that are admitted together merge, in either order, with nothing lost."""

from copy import deepcopy
from dataclasses import dataclass, field

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.second_opinion import faults
from tests.support.regions import merged
from workbench.events.intents import exclusive
from workbench.regions.diff import touches

pytestmark = pytest.mark.thorough

anywhere = st.integers(0, 11)


def assume_admitted(path, base, ours, theirs):
    mine, other = (
        exclusive(touches(path, base.encode(), side.encode())) for side in (ours, theirs)
    )
    assume(not any(first.conflicts(second) for first in mine for second in other))


def both_ways(path, base, ours, theirs):
    results = merged(path, base, ours, theirs), merged(path, base, theirs, ours)
    assert all(isinstance(result, str) for result in results), results
    return results


@dataclass
class Definition:
    form: str
    name: str
    value: str = "0"
    members: list = field(default_factory=list)

    def text(self):
        if self.form != "class":
            return self.form.format(self.name, self.value)
        body = "\n".join([f'"""{self.value}"""\n', *(member.text() for member in self.members)])
        indented = (f"    {line}" if line.strip() else line for line in body.splitlines(True))
        return f"class {self.name}:\n{''.join(indented)}"


FORMS = [
    "{} = {}\n",
    "def {}():\n    return {}\n",
    "# Remembered.\n@cache\ndef {}():\n    x = 1\n\n    return {}\n",
    "class",
]
PYTHON_VERBS = ["add", "add", "change", "remove", "import", "unimport", "export", "unexport"]
python_edits = st.lists(
    st.tuples(st.sampled_from(PYTHON_VERBS), anywhere, anywhere, st.sampled_from(FORMS)),
    min_size=1,
    max_size=4,
)


@dataclass
class Module:
    definitions: list
    tall: bool
    guarded: bool
    imports: dict = field(default_factory=lambda: {"": ["os"], "lib": ["i1", "i4"]})
    exports: list = field(default_factory=lambda: ["e1", "e4"])

    def text(self):
        imports = [f"import {name}\n" for name in self.imports[""]] + [
            f"from {source} import {self.listed(names, '({})' if self.tall else '{}')}\n"
            for source, names in self.imports.items()
            if source and names
        ]
        exports = f"__all__ = {self.listed(map(repr, self.exports), '[{}]')}\n"
        guard = ['if __name__ == "__main__":\n    main()\n'] * self.guarded
        definitions = [definition.text() for definition in self.definitions]
        return "\n\n".join(['"""Doc."""\n', "".join(imports), exports, *definitions, *guard])

    def listed(self, names, frame):
        if self.tall:
            return frame.format("\n" + "".join(f"    {name},\n" for name in names))
        return frame.format(", ".join(names))

    def edited(self, side, edits):
        module = deepcopy(self)
        for number, edit in enumerate(edits):
            module.edit(f"{side}{number}", *edit)
        return module

    def edit(self, fresh, verb, where, index, form):
        scopes = [self.definitions, *(d.members for d in self.definitions if d.form == "class")]
        scope, source = scopes[where % len(scopes)], ["", "lib", "more"][where % 3]
        names = self.exports if "export" in verb else self.imports.setdefault(source, [])
        listed = f"e{index % 6}" if "export" in verb else f"{source[:1]}i{index % 6}"
        if verb == "add":
            scope.insert(index % (len(scope) + 1), Definition(form, fresh))
        elif verb == "change" and scope:
            scope[index % len(scope)].value = repr(fresh)
        elif verb == "remove" and scope:
            del scope[index % len(scope)]
        elif verb in ("import", "export") and listed not in names:
            names.insert(index % (len(names) + 1), listed)
        elif verb in ("unimport", "unexport") and names:
            del names[index % len(names)]


@st.composite
def modules(draw):
    def scope(prefix, forms):
        drawn = draw(st.lists(st.sampled_from(forms), min_size=1, max_size=3))
        return [
            Definition(
                form, f"{prefix}{n}", members=scope("m", FORMS[:3]) if form == "class" else []
            )
            for n, form in enumerate(drawn)
        ]

    return Module(scope("d", FORMS), tall=draw(st.booleans()), guarded=draw(st.booleans()))


@settings(max_examples=200)
@given(modules(), python_edits, python_edits)
def test_python_changes_that_are_admitted_together_merge(module, our_edits, their_edits):
    versions = module, module.edited("a", our_edits), module.edited("b", their_edits)
    sources = [version.text() for version in versions]
    assume_admitted("m.py", *sources)
    for result in both_ways("m.py", *sources):
        assert list(faults("m.py", *sources, result)) == []


# What opens a file, an import, what opens the definitions, a definition, and what closes them.
LANGUAGES = {
    "m.c": ("", "#include <NAME.h>\n", "", "/* It. */\nint NAME() {\n  return VALUE;\n}\n", ""),
    "m.cpp": ("", "#include <NAME>\n", "namespace n {\n", "int NAME() {\n  VALUE;\n}\n", "}\n"),
    "m.cs": ("", "using NAME;\n", "class M {\n", "  int NAME() {\n    return VALUE;\n  }\n", "}\n"),
    "m.go": ("package m\n", 'import "NAME"\n', "", "// It.\nfunc NAME() {\n\tVALUE()\n}\n", ""),
    "m.java": ("", "import p.NAME;\n", "class M {\n", "  int NAME() {\n    VALUE();\n  }\n", "}\n"),
    "m.js": ("", "import NAME from 'NAME';\n", "", "function NAME() {\n  VALUE();\n}\n", ""),
    "m.md": ("# Title\n", "", "", "## NAME\n\nVALUE\n", ""),
    "m.rb": ("", "require 'NAME'\n", "class M\n", "  def NAME\n    VALUE\n  end\n", "end\n"),
    "m.rs": ("", "use p::NAME;\n", "", "#[inline]\nfn NAME() {\n    VALUE();\n}\n", ""),
    "m.tsx": ("", "import { NAME } from 'NAME';\n", "", "const NAME = () => <p>VALUE</p>;\n", ""),
}
edits = st.lists(
    st.tuples(st.sampled_from(["add", "add", "change", "remove", "import"]), anywhere),
    min_size=1,
    max_size=4,
)


def edited(side, edits):
    imports, definitions = ["i0"], [(f"d{n}", "old") for n in range(3)]
    for number, (verb, index) in enumerate(edits):
        if verb == "add":
            definitions.insert(index % (len(definitions) + 1), (f"{side}{number}", "added"))
        elif verb == "import" and f"i{index % 4}" not in imports:
            imports.insert(index % (len(imports) + 1), f"i{index % 4}")
        elif verb == "change" and definitions:
            at = index % len(definitions)
            definitions[at] = definitions[at][0], f"by_{side}"
        elif verb == "remove" and definitions:
            del definitions[index % len(definitions)]
    return imports, definitions


def written(path, imports, definitions):
    opening, an_import, middle, definition, closing = LANGUAGES[path]
    texts = (definition.replace("NAME", n).replace("VALUE", v) for n, v in definitions)
    listed = "".join(an_import.replace("NAME", name) for name in imports)
    return "\n".join(filter(None, (opening, listed, middle, *texts, closing)))


@pytest.mark.parametrize("path", LANGUAGES)
@settings(max_examples=20)
@given(edits, edits)
def test_changes_that_are_admitted_together_merge_in_every_language(path, our_edits, their_edits):
    versions = edited("", []), edited("a", our_edits), edited("b", their_edits)
    sources = [written(path, *version) for version in versions]
    assume_admitted(path, *sources)
    before, mine, other = (set(definitions) for _, definitions in versions)
    wanted = (mine & other) | ((mine | other) - before)
    imported = {name for imports, _ in versions for name in imports}
    for result in both_ways(path, *sources):
        definitions = sorted(wanted, key=lambda definition: result.find(definition[0]))
        expected = written(path, sorted(imported, key=result.find), definitions)
        assert list(filter(None, result.split("\n"))) == list(filter(None, expected.split("\n")))
        for _, own in versions[1:]:
            assert [d for d in definitions if d in own] == [d for d in own if d in wanted]
