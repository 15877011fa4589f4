import pytest

from tests.support.regions import Sample

SOURCE = """\
#!/usr/bin/env node
'use strict';

import fs, { read } from 'fs';
const { join } = require('path');

const LIMIT = 3, SPARE = 4;
const { port } = config;

/** Adds. */
export function add(a, b) {
  const twice = (x) => {
    return 2 * x;
  };
  return a + b;
}

class Stack {
  size = 0;

  get top() {}
  set top(item) {}

  @bound pop() {}
}

Stack.prototype.peek = function () {};

describe('sums', () => {
  it('adds', () => {
    add(1, 2);
  });
});

export { Stack };
module.exports = { add };
"""
FILE = Sample("m.js", SOURCE)


def test_outline():
    assert FILE.outline() == (
        "LIMIT 7-7, port 8-8, add 10-16, add.twice 12-14, Stack 18-25, Stack.size 19-19, "
        "Stack.top 21-21, Stack.top 22-22, Stack.pop 24-24, Stack.peek 27-27, sums 29-33, "
        "sums.adds 30-32, exports 35-35, exports 36-36"
    )


@pytest.mark.parametrize(
    ("old", "new", "regions"),
    [
        ("a + b", "b + a", {"add"}),
        ("2 * x", "x + x", {"add.twice"}),
        ("Adds.", "Sums.", {"add"}),
        ("{ port }", "{ port, host }", {"port", "host"}),
        ("class Stack", "… extends List", {"Stack.(body)"}),
        ("add(1, 2)", "add(2, 1)", {"sums.adds"}),
        ("{ read }", "{ read, write as put }", {"put+"}),
        ("{ join }", "{ join, sep: slash }", {"slash+"}),
        ("{ add }", "{ add, LIMIT }", {"exports.LIMIT+"}),
        ("fs, { read }", "read, { fs }", {"fs", "read"}),
        ("'fs';\n", "…import './a.css';\n", {"<./a.css>+"}),
        ("{ Stack };\n", "…export * as b from 'b';\n", {"b+"}),
        ("{ Stack };\n", "…export default () => 1;\n", {"default"}),
    ],
)
def test_a_change_claims_the_difference_it_makes(old, new, regions):
    assert FILE.touched(old, new) == regions


@pytest.mark.parametrize(
    ("spot", "ours", "theirs", "both"),
    [
        ("{ read }", "{ read, write }", "{ read, open }", "{ read, open, write }"),
        ("{ join }", "{ join, sep }", "{ join, parse }", "{ join, parse, sep }"),
        ("{ Stack }", "{ Stack, port }", "{ Stack, LIMIT }", "{ Stack, LIMIT, port }"),
        ("{ add }", "{ add, port }", "{ add, max: LIMIT }", "{ add, max: LIMIT, port }"),
        (
            "'fs';\n",
            "…import { b } from 'x';\n",
            "…import { a } from 'x';\n",
            "…import { a, b } from 'x';\n",
        ),
        (
            "'fs';\n",
            "…import a from 'x';\n",
            "…import { b } from 'x';\n",
            "…import a from 'x';\nimport { b } from 'x';\n",
        ),
        (
            "'path');\n",
            "…const a = require('a');\n",
            "…const b = require('b');\n",
            "…const a = require('a');\nconst b = require('b');\n",
        ),
        (
            "{ Stack };\n",
            "…export * from './a';\n",
            "…export * from './b';\n",
            "…export * from './a';\nexport * from './b';\n",
        ),
        (
            "pop() {}\n",
            "…\n  one() {}\n",
            "…\n  // Two.\n  two() {}\n",
            "…\n  one() {}\n\n  // Two.\n  two() {}\n",
        ),
        (
            "config;\n",
            "…\nfunction one() {\n}\n",
            "…\nfunction two() {\n}\n",
            "…\nfunction one() {\n}\n\nfunction two() {\n}\n",
        ),
        (
            "2);\n  });\n",
            "…\n  it('a', () => {\n  });\n",
            "…\n  it.skip('b', () => {\n  });\n",
            "…\n  it('a', () => {\n  });\n\n  it.skip('b', () => {\n  });\n",
        ),
    ],
)
def test_additions_at_one_spot_merge_byte_for_byte(spot, ours, theirs, both):
    FILE.assert_merges(spot, ours, theirs, both)


@pytest.mark.parametrize(
    ("ours", "theirs", "contested"),
    [
        (("'fs';\n", "…import n from 'x';\n"), ("'path');\n", "…import { n } from 'x';\n"), "n"),
        (("{ port }", "{ port, n }"), ("{ Stack };\n", "…function n() {}\n"), "n"),
        (("{ add }", "{ add, ...more }"), ("{ add }", "{ add, port }"), "exports"),
        ((", { read }", ""), ("a + b", "read(a)"), "read"),
        (
            ("const { port } = config;\n", "", "{ Stack };\n", "…const { port } = config;\n"),
            ("class Stack", "const N = port;\n\n…"),
            "port",
        ),
    ],
)
def test_what_does_not_commute_is_refused_by_name(ours, theirs, contested):
    assert FILE.contested(ours, theirs) == {contested}


def test_a_value_stays_above_the_call_that_comes_to_need_it():
    file = Sample("m.mjs", "const A = 1;\nfunction f() {\n  return 0;\n}\nconst B = f();\n")
    moved = ("const A = 1;\n", "", "f();\n", "…const A = 1;\n")
    assert file.contested(moved, ("return 0", "return A")) == {"A"}


def test_an_import_stays_below_a_new_directive_and_its_licence():
    file = Sample("m.jsx", "const A = () => <a />;\n")
    head, line = "// MIT\n'use client';\n", "import b from 'b';\n"
    file.assert_merges("const A", head + "…", line + "…", head + line + "…")


def test_no_name_is_merged_into_a_pattern_with_a_rest():
    file = Sample("m.js", "const { a, ...rest } = require('x');\n")
    assert file.contested(("a,", "a, b,"), ("a,", "a, c,")) == {"a"}
