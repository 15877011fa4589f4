import codecs
import subprocess
import sys

import pytest

from tests.support.regions import Sample
from workbench.regions.data import changed_keys, is_data, keys
from workbench.regions.lockfiles import is_lockfile

JSON = Sample(
    "tsconfig.json",
    """\
{
  // The name.
  "name": "http://a", /* short */
  "deps": {
    "@types/node": 1e+3,
    "a.b\\\\c": [{"inner": 1}]
  },
  "empty": {},
  "line": {"x": 1, "y": 2}
}
""",
)
TOML = Sample(
    "pyproject.toml",
    """\
# About the file.

title = "a"

# About ruff.
[tool.ruff]
lint.select = ["E"]
"x.y" = {a = 1}
# off = true

[[bin]]
name = "a"
[bin.extra]
[[bin]]
""",
)
YAML = Sample(
    "ci.yml",
    """\
---
on: [push]
jobs:
  test: &test
    run: |
      # Not a comment.
    # os: mac

  # About lint.
  'lint':
    <<: *test
    role: !Ref Role
env:
""",
)


def spans(path, source):
    return ", ".join(f"{key.name} {key.start + 1}-{key.end}" for key in keys(path, source))


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            JSON,
            r"name 2-3, deps 4-7, deps.@types/node 5-5, deps.a\.b\\c 6-6, empty 8-8, "
            "line 9-9, line.x 9-9, line.y 9-9",
        ),
        (
            TOML,
            "title 3-3, tool 5-9, tool.ruff 5-9, tool.ruff.lint 7-7, tool.ruff.lint.select 7-7, "
            r"tool.ruff.x\.y 8-9, tool.ruff.x\.y.a 8-8, bin 11-14",
        ),
        (
            YAML,
            "on 2-2, jobs 3-12, jobs.test 4-7, jobs.test.run 5-7, jobs.lint 9-12, "
            "jobs.lint.<< 11-11, jobs.lint.role 12-12, env 13-13",
        ),
    ],
)
def test_keys_take_in_their_comments_in_any_encoding(sample, expected):
    source = sample.source.encode()
    for variant in (source, source.replace(b"\n", b"\r\n"), codecs.BOM_UTF8 + source, source[:-1]):
        assert spans(sample.path, variant) == expected


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.json", b""),
        ("a.json", b"[1]"),
        ("a.json", b"{,}"),
        ("a.json", b'{"a": 1} /* open'),
        ("a.json", b'{"a": [{"b": 1, "\\u0062": 2}]}'),
        ("a.json", b'{"\\ud800": 1}'),
        ("a.json", b'{"a": "\xff"}'),
        pytest.param("a.json", b'{"a":' * 5000 + b"1" + b"}" * 5000, id="deep"),
        pytest.param("a.json", b'{"a": "' + b"x" * 2**20 + b'"}', id="large"),
        ("a.toml", b"a = 1\na = 2\n"),
        pytest.param("a.toml", b"a." * 50_000 + b"a = 1\n", id="dotted"),
        ("a.yaml", b"on: 1\n'on': 2\n"),
        ("a.yaml", b"16: a\n0x10: b\n"),
        ("a.yaml", b"a: 1\n---\nb: 2\n"),
        ("a.yaml", b"a: *missing\n"),
        ("a.yaml", b"a: &a [*a]\n"),
        ("a.yaml", b"a: {{ .Values.a }}\n"),
        ("a.yaml", b"just text\n"),
        pytest.param(
            "a.yaml",
            b"a0: &a0 [x]\n"
            + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(60)),
            id="aliases",
        ),
        ("package-lock.json", b'{"a": 1}'),
    ],
)
def test_a_file_that_is_no_readable_mapping_has_no_keys(path, source):
    assert keys(path, source) is None
    assert changed_keys(path, source, source + b"\n") is None


@pytest.mark.parametrize(
    ("sample", "change", "expected"),
    [
        (JSON, ("1e+3", "2"), {"deps.@types/node": "edited"}),
        (JSON, ('"inner": 1', '"inner": 2'), {r"deps.a\.b\\c": "edited"}),
        (JSON, ("1}]", '…,\n    "new": {"a": 1}'), {"deps.new": "added"}),
        (JSON, (',\n  "line": {"x": 1, "y": 2}', ""), {"line": "removed"}),
        (JSON, ("{}", '{\n    "a": 1\n  }'), {"empty.a": "added"}),
        (JSON, ('"x"', '"w": 0, …'), {"line.w": "added"}),
        (JSON, ('"x": 1, "y": 2', '"y": 2, "x": 1'), {"line": "edited"}),
        (JSON, ("The name", "A name"), {"name": "edited"}),
        (JSON, ("short", "long"), {"name": "edited"}),
        (JSON, ('  "empty"', "\n…"), {"empty": "edited"}),
        (JSON, ("2}\n}\n", "2}\n}"), {"(top)": "edited"}),
        (TOML, ("the file", "it"), {"(top)": "edited"}),
        (TOML, ("About ruff", "Ruff"), {"tool.ruff": "edited"}),
        (TOML, ("off = true", "off = 1"), {r"tool.ruff.x\.y": "edited"}),
        (TOML, ("# About ruff", "[a]\nb = 1\n[a.c]\n\n…"), {"a": "added"}),
        (TOML, ("# About ruff", "[tool]\n\n…"), {"tool": "edited"}),
        (TOML, ("[bin.extra]", "…\nx = 1"), {"bin": "edited"}),
        (TOML, ("{a = 1}", "{a = 1, b = 2}"), {r"tool.ruff.x\.y.b": "added"}),
        (YAML, ("jobs:\n", "…  docs:\n    os: mac\n\n"), {"jobs.docs": "added"}),
        (YAML, ("Not a", "No"), {"jobs.test.run": "edited"}),
        (YAML, ("env:\n", "…  A: 1\n"), {"env.A": "added"}),
        (YAML, ("jobs:", "… # All."), {"jobs": "edited"}),
        (YAML, ("---\n", ""), {"(top)": "edited"}),
        (YAML, (), {}),
    ],
)
def test_a_change_touches_the_narrowest_keys(sample, change, expected):
    changes = changed_keys(sample.path, sample.source.encode(), sample.changed(*change).encode())
    assert {name: change.value for name, change in changes.items()} == expected


@pytest.mark.parametrize(
    "path",
    [
        *("package-lock.json", "web/pnpm-lock.yaml", "npm-shrinkwrap.json", "Cargo.lock"),
        *("packages.lock.json", "pylock.dev.toml", "go.sum", ".terraform.lock.hcl", "bun.lockb"),
        *("conda-lock.yml", "Manifest.toml", "Package.resolved", "gradle.lockfile"),
    ],
)
def test_a_lockfile_is_not_data(path):
    assert is_lockfile(path)
    assert not is_data(path)


def test_data_files_are_known_by_their_suffix():
    assert all(map(is_data, ["a/clock.json", "a.jsonc", "A.TOML", "a.lock/b.yml", "block.yaml"]))
    assert not any(map(is_data, ["a.ipynb", "a.jsonl", "json", "a.json/b", "a.py"]))


def test_importing_the_package_loads_no_parser():
    code = "import sys, workbench.regions.data; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"ruamel.yaml", b"tomllib", b"tree_sitter"} & set(modules.split())
