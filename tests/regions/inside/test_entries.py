"""Parameters, keyword arguments, keys and fields that both sides add to one list."""

import pytest

from tests.support.edits import assert_merges, assert_refused, examples, in_function, versions
from tests.support.regions import merged
from workbench.regions.inside.parameters import NewCalls

PASS = ":\n    pass\n"


@pytest.mark.parametrize(
    ("language", "text"),
    examples(
        py=[
            "def f(a«, b=1»⟦, c: int = 2⟧)" + PASS,
            "def f(\n    a,\n«    b=1,\n»⟦    c=2,\n⟧)" + PASS,
            "def f(\n    a«,\n    b=1»⟦,\n    c=2⟧\n)" + PASS,
            "def f(\n    a,  # A.\n«    b=1,  # B.\n»⟦    # C.\n    c=2,\n⟧)" + PASS,
            "def f(a, «b=1, »⟦c=2, ⟧**kwargs)" + PASS,
            "def f(a, *args«, b=1»⟦, c=2⟧)" + PASS,
            "def f(a, *, z«, b=1»⟦, c=2⟧)" + PASS,
            "def f(a⟦, c=2⟧«, *, b=1»)" + PASS,
            "def f(a⟦, c=2⟧«, **kwargs»)" + PASS,
            "def f(a«, b=1»⟦, c=2⟧):\n    return f(a«, b=b»⟦, c=c⟧)\n",
        ],
        js=[
            "function f(a«, b = 1»⟦, c = 2⟧) {}\n",
            "const f = (\n    a,\n«    b = 1,\n»⟦    c = 2,\n⟧) => a;\n",
            "function f({ a«, b = 1»⟦, c⟧ } = {}) {}\n",
            "function f({ «b, »⟦c, ⟧a }) {}\n",
        ],
        ts=[
            "function f(a: number«, b?: string»⟦, c = 2⟧): void {}\n",
            "class A {\n    constructor(a: A«, private b = 1»⟦, c?: A⟧) {}\n}\n",
            "interface A {\n    f(a: A«, b?: A»⟦, c?: A⟧): void;\n}\n",
            "function f({ a«, b»⟦, c⟧ }: { a: A«; b?: A»⟦; c?: A⟧ }) {}\n",
        ],
        cs=["class A {\n    void F(int a«, int b = 1»⟦, int c = 2⟧) {}\n}\n"],
        cpp=["void f(int a«, int b = 1»⟦, int c = 2⟧) {}\n"],
        rb=[
            "def f(a«, b = 1»⟦, c = 2⟧)\n  a\nend\n",
            "def f(a«, b: 1»⟦, c: 2⟧, &block)\n  a\nend\n",
        ],
    ),
)
def test_optional_parameters_merge(language, text):
    assert_merges(f"m.{language}", text)


@pytest.mark.parametrize(
    ("changes", "both"),
    [
        ("«b=1»⟦c=2⟧", "b=1, c=2"),
        ("a«, *, b=1»⟦, *, c=2⟧", "a, *, b=1, c=2"),
        ("a«, b=1, *, d=1»⟦, c=2, *, e=2⟧", "a, b=1, c=2, *, d=1, e=2"),
        ("«a→\n    a,\n    b=1,\n»⟦, c=2⟧", "\n    a,\n    b=1,\n    c=2,\n"),
    ],
)
def test_parameters_keep_their_kind_and_a_layout(changes, both):
    assert_merges("m.py", f"def f({changes}){PASS}", f"def f({both}){PASS}")


BOTH = "def f(a«, b=1»⟦, c=2⟧)" + PASS
CLASS = "class A:\n    def __init__(self, a«, b=1»⟦, c=2⟧):\n        pass\n"


@pytest.mark.parametrize(
    ("language", "text"),
    examples(
        py=[
            "def f(a«, b»⟦, c=2⟧)" + PASS,
            "def f(a, *«, b»⟦, c⟧, z)" + PASS,
            "def f(\n«    x,\n»    a,\n    b,\n⟦    y,\n⟧)" + PASS,
            "def f(a«, b=1»⟦, b=2⟧)" + PASS,
            "def f(a«, b=1»⟦, c=2⟧, z=0)" + PASS,
            "def f(a«, b=1»⟦, c=2⟧, *args)" + PASS,
            "def f(«a→x»⟦, c=2⟧)" + PASS,
            "def f(«a→x»):\n    one(«a→x»)\n    two()\n⟦    three(a)\n⟧",
            "f = lambda a«, b»⟦, c⟧: a\n",
            BOTH + "⟦\n\nf(1, 2)\n⟧",
            BOTH + "⟦\n\nf(*pair)\n⟧",
            BOTH + "⟦\n\ng = partial(f, 1, 2)\n⟧",
            CLASS + "⟦\n\nA(1, 2)\n⟧",
            CLASS + "\n\nclass B(A):\n    pass\n⟦\n\nB(1, 2)\n⟧",
        ],
        js=[
            "function f(a«, b»⟦, c⟧) {}\n",
            "function f(a«, b = 1»⟦, c = 2⟧) {}\n⟦f(1, 2);\n⟧",
            "function f(a«, b = 1»⟦, c = 2⟧) {}\n⟦f.call(null, 1, 2);\n⟧",
            "class A {\n    constructor(a«, b = 1»⟦, c = 2⟧) {}\n}\n⟦new A(1, 2);\n⟧",
            "function f({ a«, b»⟦, c⟧, ...rest }) {}\n",
        ],
        ts=["function f<T>(a: T«, b?: T»⟦, c?: T⟧) {}\n⟦f<number>(1, 2);\n⟧"],
        go=["package m\n\nfunc f(a int«, b int»⟦, c int⟧) {}\n"],
        rs=["fn f(a: i32«, b: Option<i32>»⟦, c: Option<i32>⟧) {}\n"],
        java=[
            "class A {\n    void f(int a«, int b»⟦, int c⟧) {}\n}\n",
            "record A(«int b, »int a⟦, int c⟧) {}\n",
        ],
        cs=[
            "class A {\n    A(int a«, int b = 1»⟦, int c = 2⟧) {}\n⟦    A() : this(1, 2) {}\n⟧}\n",
            "class A {\n    void F<T>(T a«, int b = 1»⟦, int c = 2⟧) { F<T>(a⟦, 2⟧); }\n}\n",
        ],
        c=["void f(int a«, int b»⟦, int c⟧) {}\n"],
        cpp=["struct A {\n    A(int a«, int b = 1»⟦, int c = 2⟧) {}\n};\n⟦A x(1, 2);\n⟧"],
        rb=["def f(a«, b:»⟦, c:⟧)\n  a\nend\n", "def f(a«, b = 1»⟦, c = 2⟧)\n  a\nend\n⟦f 1, 2\n⟧"],
    ),
)
def test_parameters_that_could_be_bound_wrongly_are_refused(language, text):
    assert_refused(f"m.{language}", text)


@pytest.mark.parametrize(
    ("caller", "merges"),
    [
        ("m.f(1, c=2)\n", True),
        ("m.f(1, 2)\n", False),
        ("from m import f as g\ng(1, 2)\n", False),
        ("other(1, 2)\n", True),
    ],
)
def test_a_new_call_in_another_file_counts(caller, merges):
    calls = NewCalls(lambda: [("use.py", b"", caller.encode())])
    assert isinstance(merged("m.py", *versions(BOTH), calls=calls), str) is merges


@pytest.mark.parametrize(
    ("language", "body"),
    examples(
        py=[
            "call(a«, x=1»⟦, y=2⟧)\n",
            "call(\n    a,\n«    x=1,  # X.\n»⟦    y=2,\n⟧    **b,\n)\n",
            "call(\n    a,\n    x=«1→3»,\n⟦    y=2,\n⟧)\n",
            "return outer(inner(a«, x=1»⟦, y=2⟧))\n",
            "return {'a': 1«, 'x': 1»⟦, 'y': 2⟧}\n",
        ],
        js=["call({ a«, x: 1»⟦, y⟧ });\n", "return {\n    a,\n«    x() {},\n»⟦    'y': 2,\n⟧};\n"],
        ts=["const o: O = { ...a«, x: 1»⟦, y: 2⟧ };\n"],
        go=[
            "use(T{A: 1«, X: 1»⟦, Y: 2⟧})\n",
            'use(M{\n    "a": 1,\n«    "x": 1,\n»⟦    "y": 2,\n⟧})\n',
        ],
        rs=["T { a«, x: 1»⟦, y⟧ }\n", "let t = T {\n«    x: 1,\n»⟦    y: 2,\n⟧    ..b\n};\n"],
        cs=["Call(a«, x: 1»⟦, y: 2⟧);\n", "var t = new T { A = 1«, X = 1»⟦, Y = 2⟧ };\n"],
        c=["struct t v = { .a = 1«, .x = 1»⟦, .y = 2⟧ };\n"],
        rb=["call(a«, x: 1»⟦, y: 2⟧)\n", "h = { a: 1«, x: 1»⟦, 'y' => 2⟧ }\n"],
    ),
)
def test_entries_with_different_keys_merge(language, body):
    assert_merges(*in_function(language, body))


def test_attributes_of_an_element_and_of_an_annotation_merge():
    assert_merges("m.tsx", "const f = () => <A a« x={1}»⟦ y='2'⟧ />;\n")
    assert_merges("M.java", "class M {\n    @A(a = 1«, x = 1»⟦, y = 2⟧)\n    void f() {}\n}\n")


@pytest.mark.parametrize(
    ("language", "body"),
    examples(
        py=[
            "call(a«, x=1»⟦, x=2⟧)\n",
            "call(a«, x='a b'»⟦, x='a  b'⟧)\n",
            "call(a«, 1»⟦, x=2⟧)\n",
            "«call→other»(a⟦, x=2⟧)\n",
            "call(x=«1→2», y=⟦1→2⟧)\n",
            "call(a«, x=b.pop()»⟦, y=b.pop()⟧)\n",
            "return [a«, 1»⟦, 2⟧]\n",
            "return {\n«    'x': 1,\n»    'a': 1,\n    'b': 1,\n⟦    \"x\": 2,\n⟧}\n",
            "return (\n«    0,\n»    a,\n    b,\n⟦    1,\n⟧)\n",
        ],
        js=[
            "return {\n«    x: 1,\n»    a,\n    b,\n⟦    x() {},\n⟧};\n",
            "return {\n«    x: 1,\n»    ...a,\n    b,\n⟦    x: 1,\n⟧};\n",
            "return { a«, ...b»⟦, x: 1⟧ };\n",
        ],
        go=[
            "use(T{1«, 2»⟦, 3⟧})\n",
            "use(T{\n«    X: 1,\n»    A: 1,\n    B: 1,\n⟦    X: 2,\n⟧})\n",
        ],
        rs=["T { a«, x: 1»⟦, x⟧ }\n"],
        cs=["Call(a«, x: 1»⟦, x: 2⟧);\n"],
        rb=["call(a«, x: 1»⟦, :x => 2⟧)\n"],
    ),
)
def test_one_key_twice_and_entries_without_a_key_are_refused(language, body):
    assert_refused(*in_function(language, body))


DATACLASS = "@dataclass\nclass A:\n    a: int\n"


@pytest.mark.parametrize(
    ("language", "text"),
    examples(
        py=[DATACLASS + "«    b: int = 1\n»⟦    # C.\n    c: str = ''\n⟧"],
        js=["class A {\n    a = 1;\n«    b = 1;\n»⟦    c = 2;\n⟧}\n"],
        ts=[
            "interface A {\n    a: A;\n«    b?: A;\n»⟦    c: A;\n⟧}\n",
            "type A = {\n    a: A;\n«    b?: A;\n»⟦    c: A;\n⟧};\n",
        ],
        go=[
            'package m\n\ntype A struct {\n    a int\n«    B int `db:"b"`\n»⟦    c int // C\n⟧}\n',
            "package m\n\ntype A interface {\n    A()\n«    B()\n»⟦    C()\n⟧}\n",
        ],
        rs=["struct A {\n    a: u8,\n«    /// B.\n    b: u8,\n»⟦    #[skip]\n    c: u8,\n⟧}\n"],
        java=["class A {\n    int a;\n«    int b;\n»⟦    int c = 1;\n⟧}\n"],
        cs=["class A {\n    int a;\n«    int b;\n»⟦    int C { get; }\n⟧}\n"],
    ),
)
def test_fields_merge(language, text):
    assert_merges(f"m.{language}", text)


@pytest.mark.parametrize(
    ("language", "text"),
    examples(
        py=[
            DATACLASS + "«    b: int\n»⟦    c: int\n⟧",
            DATACLASS + "«    b: int = 1\n»⟦    c: int = field(repr=False)\n⟧",
            DATACLASS + "«    b: int = 1\n»⟦    b: int = 2\n⟧",
            DATACLASS + "«    b: int = 1\n»⟦    c: int = 2\n\n\nA(1, 2)\n⟧",
            "class A(Enum):\n    A = auto()\n«    B = auto()\n»⟦    C = auto()\n⟧",
            "class A:\n«    def f(self):\n        pass\n\n»    a = 1\n⟦\n    def f(self): ...\n⟧",
        ],
        ts=[
            "interface A {\n«    b: A;\n»    a: A;\n⟦    b: B;\n⟧}\n",
            "enum A {\n    A,\n«    B,\n»⟦    C,\n⟧}\n",
        ],
        go=[
            "package m\n\ntype A struct {\n«    b int\n»    a int\n⟦    b bool\n⟧}\n",
            "package m\n\nconst (\n    A = iota\n«    B\n»⟦    C\n⟧)\n",
        ],
        rs=[
            "struct A(u8«, u16»⟦, u32⟧);\n",
            "#[repr(C)]\nstruct A {\n    a: u8,\n«    b: u8,\n»⟦    c: u8,\n⟧}\n",
            "#[derive(PartialOrd)]\nstruct A {\n    a: u8,\n«    b: u8,\n»⟦    c: u8,\n⟧}\n",
        ],
        java=[
            "enum A {\n    A,\n«    B,\n»⟦    C,\n⟧}\n",
            "class A {\n    Object o = new Object() {\n«        void f() {}\n»        int a;\n"
            "⟦        void f() { g(); }\n⟧    };\n}\n",
        ],
        c=["struct a {\n    int a;\n«    int b;\n»⟦    int c;\n⟧};\n"],
    ),
)
def test_one_member_twice_and_fields_whose_place_counts_are_refused(language, text):
    assert_refused(f"m.{language}", text)
