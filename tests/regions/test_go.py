import pytest

from tests.support.regions import Sample

SOURCE = """\
// Package m routes.
package m

import (
\t"fmt"

\t"example.com/chi/v5"
)

const Limit = 3

const (
\tGet = iota
\tPut
)

var (
\tlow, high = 1, 2
)

// Mux routes.
type Mux[T any] struct {
\t*chi.Router
\tsize int
}

type Doer interface {
\tDo()
}

// Get gets.
func (m *Mux[T]) Get() {
\tshow := func() {
\t\tfmt.Println(1)
\t}
\tshow()
}
"""
FILE = Sample("m.go", SOURCE)


def test_outline():
    assert FILE.outline() == (
        "Limit 10-10, Get 13-13, Put 14-14, low 18-18, Mux 21-25, Mux.Router 23-23, "
        "Mux.size 24-24, Doer 27-29, Doer.Do 28-28, Mux.Get 31-37, Mux.Get.show 33-35"
    )


@pytest.mark.parametrize(
    ("old", "new", "regions"),
    [
        ("Get gets", "Get reads", {"Mux.Get"}),
        ("Mux routes", "Mux sends", {"Mux.(body)"}),
        ("size int\n", "…\tcap int\n", {"Mux.cap", "Mux.(order)"}),
        ('"fmt"\n', '…\t"net/http"\n\tstr "strings"\n\t_ "embed"\n', {"http+", "str+", "<embed>+"}),
        ("/v5", "/v6", {"chi"}),
        ("\tPut\n", "…\tHead\n", {"Head", "(order)"}),
    ],
)
def test_a_change_claims_the_difference_it_makes(old, new, regions):
    assert FILE.touched(old, new) == regions


@pytest.mark.parametrize(
    ("spot", "ours", "theirs", "both"),
    [
        ('"fmt"\n', '…\t"io"\n', '…\t"os"\n', '…\t"io"\n\t"os"\n'),
        ('v5"\n', '…\t_ "a.org/a"\n', '…\t_ "b.org/b"\n', '…\t_ "a.org/a"\n\t_ "b.org/b"\n'),
        ("1, 2\n", "…\tone = 1\n", "…\ttwo = 2\n", "…\tone = 1\n\ttwo = 2\n"),
        ("Do()\n", "…\tOne()\n", "…\tTwo()\n", "…\tOne()\n\tTwo()\n"),
        (
            "show()\n}\n",
            "…\nfunc one() int {\n\treturn 1\n}\n",
            "…\nfunc two() int {\n\treturn 1\n}\n",
            "…\nfunc one() int {\n\treturn 1\n}\n\nfunc two() int {\n\treturn 1\n}\n",
        ),
        (
            "show()\n}\n",
            "…\nfunc (m Mux[T]) Put() {}\n",
            "…\nfunc (o Other) Put() {}\n",
            "…\nfunc (m Mux[T]) Put() {}\n\nfunc (o Other) Put() {}\n",
        ),
    ],
)
def test_additions_at_one_spot_merge_byte_for_byte(spot, ours, theirs, both):
    FILE.assert_merges(spot, ours, theirs, both)


@pytest.mark.parametrize(
    ("ours", "theirs", "contested"),
    [
        (("iota\n", "…\tHead\n"), ("\tPut\n", "…\tPost\n"), "(order)"),
        (('"fmt"\n', '…\t"math/rand"\n'), ('"fmt"\n', '…\t"crypto/rand"\n'), "rand"),
        (
            ("= 3\n", "…\nfunc init() { a() }\n"),
            ("show()\n}\n", "…\nfunc init() { b() }\n"),
            "init",
        ),
        (
            ('\t"fmt"\n', "", "fmt.Println", "println"),
            ("= 3\n", "…\nvar s = fmt.Sprint()\n"),
            "fmt",
        ),
    ],
)
def test_what_does_not_commute_is_refused_by_name(ours, theirs, contested):
    assert FILE.contested(ours, theirs) == {contested}


def test_both_sides_turn_one_import_into_a_block():
    blocks = ('(\n\t…\n\t"os"\n)', '(\n\t…\n\t"io"\n)', '(\n\t…\n\t"io"\n\t"os"\n)')
    Sample("m.go", 'package m\n\nimport "fmt"\n').assert_merges('"fmt"', *blocks)


def test_the_comment_above_a_cgo_import_is_part_of_it():
    file = Sample("m.go", 'package m\n\n// #include <a.h>\nimport "C"\n')
    assert file.touched("a.h", "b.h") == {"C"}


def test_a_constant_that_repeats_the_one_above_keeps_that_one():
    file = Sample("m.go", "package m\n\nconst (\n\tA = 1\n)\n")
    assert file.contested(("= 1\n", "…\tB\n"), ("= 1\n", "…\tC = 2\n")) == {"(order)"}
