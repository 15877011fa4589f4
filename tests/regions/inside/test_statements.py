"""Changes to the statements of one function."""

import pytest

from tests.support.edits import LANGUAGES, assert_merges, assert_refused, examples, in_function
from tests.support.regions import merged


def at_one_spot(language, ours, theirs):
    return in_function(language, f"start();\n«{ours}\n»⟦{theirs}\n⟧finish();\n")


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "body",
    [
        "one(«1→2»);\ntwo();\nthree(⟦3→4⟧);\nfinish();\n",
        "one(«1→2»);\ntwo(⟦3→4⟧);\nfinish();\n",
        "x = «1→2»;\ny = ⟦3→4⟧;\nfinish();\n",
        "«one();\n→»two();\n⟦three();\n→⟧finish();\n",
        "start();\n«one(a);\n»⟦two(a);\n⟧finish();\n",
        "«x = a;\nshow(x);\n»⟦y = b;\n⟧finish();\n",
        "start();\n«a.x = 1;\n»⟦a.y = 2;\n⟧finish();\n",
        "one(a«, b»);\n⟦two();\n⟧finish();\n",
        "«one();\n»start();\n⟦return;\n⟧",
    ],
)
def test_independent_changes_merge_in_every_language(language, body):
    assert_merges(*in_function(language, body))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_same_change_is_made_once(language):
    path, base = in_function(language, "start();\none(1);\nfinish();\n")
    same = in_function(language, "start();\nextra();\none(2);\nfinish();\n")[1]
    more = same.replace("finish()", "finish(a)")
    assert merged(path, base, same, more) == merged(path, base, more, same) == more


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_change_of_layout_gives_way_to_a_change_of_code(language):
    path, text = in_function(language, "one(a,« »⟦b→a⟧);\nfinish();\n")
    assert_merges(path, text, text.replace("« »", ""))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "body",
    [
        pytest.param("x = «a→b» + ⟦1→2⟧;\nfinish();\n", id="parts of a sum"),
        pytest.param("one(«a→b», ⟦1→2⟧);\nfinish();\n", id="parts of a call"),
        pytest.param("one(a«, 1»⟦, 2⟧);\nfinish();\n", id="positional arguments"),
        pytest.param("one(\n«1,\n»a,\nb,\n⟦2,\n⟧a);\nfinish();\n", id="positions far apart"),
        pytest.param("«one→two»();\n⟦three();\n⟧finish();\n", id="below a replaced call"),
        pytest.param("⟦three();\n⟧x = «1→2»;\nfinish();\n", id="above a replaced value"),
        pytest.param("«one();\n→»⟦two();\n⟧finish();\n", id="beside a removed statement"),
        pytest.param("one(a«, x»);\n⟦x = 1;\n⟧finish();\n", id="beside a new reader"),
        pytest.param("«one();\n»start();\n⟦one();\n⟧finish();\n", id="one call at two spots"),
        pytest.param("«x = 1;\n»start();\n⟦x = 2;\n⟧finish();\n", id="one local at two spots"),
        pytest.param("«x = 1;\n»start();\n⟦show(x);\n⟧finish();\n", id="a captured name"),
        pytest.param("«x→y» = 1;\nstart();\n⟦show(x);\n⟧finish();\n", id="a renamed local"),
        pytest.param(
            "«x→y» = 1;\na.x = «x→y»;\nstart();\n⟦show(x);\n⟧finish();\n",
            id="a renamed local with an attribute of its name",
        ),
        pytest.param(
            "one(a.«old→young»);\nstart();\n⟦two(a.old);\n⟧finish();\n", id="a renamed attribute"
        ),
    ],
)
def test_dependent_changes_are_refused_in_every_language(language, body):
    assert_refused(*in_function(language, body))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("return;", "count();"),
        ("break;", "count();"),
        ("exit(1);", "count();"),
        ("a = 1;", "a = 2;"),
        ("a += 1;", "show(a);"),
        ("a.x = 1;", "show(a.x);"),
        ("a.x = 1;", "show(a);"),
        ("a[b] = 1;", "show(a[0]);"),
        ("a.add(1);", "show(a);"),
        ("x = a.pop();", "y = a.pop();"),
        ("free(a);", "show(a);"),
        ('say("a b");', 'say("a  b");'),
        ("one();\ntwo();", "two();\none();"),
    ],
)
def test_insertions_whose_order_matters_are_refused_in_every_language(language, ours, theirs):
    assert_refused(*at_one_spot(language, ours, theirs))


@pytest.mark.parametrize(
    ("language", "sides"),
    examples(
        py=[
            ("self.a = a", "self.b = b"),
            ("self.a = a", "print(a)"),
            ("log.info(a)", "log.debug(b)"),
            ("a.add_argument('--x')", "a.add_argument('--y')"),
            ("a['x'] = 1", "a['y'] = 2"),
            ("x = [i for i in a]", "y = [i for i in b]"),
            ("x = lambda: (yield)", "two()"),
            ("if a:\n    one()", "# Two.\ntwo()  # noqa"),
        ],
        js=[
            ("this.a = a;", "this.b = b;"),
            ("on(() => { return 1; });", "two();"),
            ("let x = 1;", "let y = { x: 1 };"),
        ],
        ts=[("this.a = a;", "log(a);"), ("const x: number = 1;", "const y = 2;")],
        go=[("x := 1", "var y int"), ("_ = one()", "_ = two()")],
        rs=[("self.a = a;", 'println!("{:?}", self.b);'), ("let x = &a;", "let y = &a;")],
        java=[("this.a = a;", "this.b = b;"), ("int x = 1;", "int y = 2;")],
        cs=[("this.a = a;", "this.b = b;"), ("var x = 1;", "var y = 2;")],
        c=[("p->x = 1;", "p->y = 2;"), ("int *x = 0;", "int y;")],
        cpp=[("this->a = a;", "this->b = b;")],
        rb=[("@a = a", "@b = b"), ("self.a = a", "self.b = b"), ("a[:x] = 1", "a[:y] = 2")],
    ),
)
def test_independent_insertions_at_one_spot_are_both_kept(language, sides):
    assert_merges(*at_one_spot(language, *sides))


@pytest.mark.parametrize(
    ("language", "sides"),
    examples(
        py=[
            ("if a:\n    raise Error", "count()"),
            ("yield 1", "yield 2"),
            ("self.a = 1", "print(self.a.b)"),
            ("self.a = 1", "save(self)"),
            ("cls.a = 1", "print(self.a)"),
            ("a = 1", "print([a for a in a])"),
            ("a.connect()", "a.send()"),
            ("del a", "print(f'{a}')"),
            ("with open(b) as a:\n    pass", "print(a)"),
            ("print(a := 1)", "print(a)"),
            ("await a.connect()", "print(a.state)"),
            ("x = next(a)", "y = next(a)"),
            ("global x", "print(x)"),
            ("def one():\n    pass", "def one():\n    return 1"),
            ("one()  # noqa", "one()  # type: ignore"),
            (
                "if a:\n    if b:\n        x()\n        y()",
                "if a:\n    if b:\n        x()\n    y()",
            ),
        ],
        js=[
            ("if (a) throw new Error();", "count();"),
            ("a++;", "log(`${a}`);"),
            ("({ a } = b);", "log({ a });"),
            ("this.a = 1;", "log(this['a']);"),
            ("delete a.x;", "log(a?.x);"),
            ("[1].forEach(log)", "[2].forEach(log)"),
        ],
        ts=[("this.a!.x = 1;", "log(this.a);"), ("process.exit(1);", "count();")],
        go=[
            ("if a > 0 {\n    panic(a)\n}", "count()"),
            ("log.Fatal(a)", "count()"),
            ("x, err := one()", "y, err := two()"),
            ("scan(&a)", "show(a)"),
            ("x := <-queue", "y := <-queue"),
            ("delete(a, 1)", "show(a)"),
        ],
        rs=[
            ("one()?;", "count();"),
            ('println!("{}", one()?);', "count();"),
            ("unreachable!();", "count();"),
            ("let Some(x) = a else { return };", "count();"),
            ("let a = 1;", 'println!("{a}");'),
            ("self.a = 1;", 'println!("{}", self.a);'),
            ("fill(&mut a);", "show(a);"),
        ],
        java=[
            ("throw new Error();", "count();"),
            ("this.size = 1;", "show(size);"),
            ("size++;", "show(this.size);"),
            ("this.items.add(1);", "show(items.size());"),
            ("this.size = 1;", "show(super.size);"),
            ("M.total = 1;", "show(total);"),
        ],
        cs=[
            ("var x = a ?? throw new Error();", "Count();"),
            ("this.size = 1;", "Use(size);"),
            ("Parse(out a);", "Use(a);"),
        ],
        c=[("goto done;", "count();"), ("*p = 1;", "show(p->x);"), ("done: one();", "two();")],
        cpp=[("this->size = 1;", "show(size);"), ("throw Error();", "count();")],
        rb=[
            ("raise Error if a", "count()"),
            ("raise unless a", "count()"),
            ("next if a", "count()"),
            ("@size = 1", "show(self.size)"),
            ("a << 1", 'puts "#{a}"'),
        ],
    ),
)
def test_insertions_whose_order_matters_are_refused(language, sides):
    assert_refused(*at_one_spot(language, *sides))


@pytest.mark.parametrize(
    ("language", "text"),
    examples(
        py=[
            "«@cache\n»def run():\n    return ⟦1→2⟧\n",
            "def run():\n    if a:\n        one()\n«        two()\n»⟦    three()\n⟧    end()\n",
            "def run():\n    if «a→b»:\n        one()\n        two(⟦1⟧)\n",
            "def run():\n⟦    one()\n⟧«    # pylint: disable-next=all\n»    two()\n",
            "def run():\n    one()«  # noqa»\n⟦    two()\n⟧",
            "def run():\n    return [\n«        0,\n»        1,\n        2,\n⟦        3,\n⟧    ]\n",
        ],
        js=[
            "«export »function run() {\n    one();\n    two(⟦1⟧);\n}\n",
            "const run = () => {\n«    one();\n»⟦    two();\n⟧    end();\n};\n",
            "function run() {\n    «if (c) {\n        log('c');\n    } else »if (b) {\n"
            "        log('b');\n⟦        more();\n⟧    }\n}\n",
        ],
        rs=["fn run() -> i32 {\n    one();\n«    two();\n»⟦    three();\n⟧    4\n}\n"],
        rb=["class A\n  def initialize\n    @a = 1\n«    @b = 2\n»⟦    @c = 3\n⟧  end\nend\n"],
    ),
)
def test_changes_around_blocks_and_comments_merge(language, text):
    assert_merges(f"m.{language}", text)


@pytest.mark.parametrize(
    ("language", "body"),
    examples(
        py=[
            "for «x→y» in ⟦a→b⟧:\n    pass\n",
            "if a:\n    one()\n«elif b:\n    two()\n»⟦else:\n    three()\n⟧",
            "if a:\n    one()\n«elif x:\n    two()\n»elif b:\n    pass\n⟦elif x:\n    three()\n⟧",
            "for «x→y» in a:\n    one()\n    two()\n⟦    show(x)\n⟧for x in b:\n    show(x)\n",
            "«one()→if a:\n        one()»⟦  # type: ignore⟧\n",
            "«# pylint: disable-next=all\n»⟦# fmt: ignore\n⟧one()\n",
            "x = a[«1→1,»⟦ + 1⟧]\n",
        ],
        js=["«// eslint-disable-next-line\n»⟦one()→x = 1⟧;\n", "if («a→b») { one(⟦1⟧); }\n"],
        rs=[
            "start();\n⟦one();\n⟧a« + 1»\n",
            "start();\n«a\n»⟦one();\n⟧",
            "match a {\n«    1 => one(),\n»    2 => two(),\n⟦    1 => uno(),\n⟧    _ => {}\n}\n",
        ],
        rb=[
            "start()\n«one()\n»⟦two()\n⟧",
            "a« + 1»\n⟦one()\n⟧",
            "if a\n    start()\n«    one()\n»⟦    two()\n⟧end\n",
            "case a\n«when 1 then one()\n»when 2 then two()\n⟦when 1 then uno()\n⟧end\n",
        ],
        go=[
            "switch a {\n«case 1, 3:\n    one()\n»case 2:\n    two()\n⟦case 1:\n    uno()\n⟧}\n",
            "switch a {\ncase 1:\n    one()\n«    fallthrough\n»⟦case 3:\n    x()\n⟧case 2:\n}\n",
        ],
    ),
)
def test_changes_around_blocks_and_comments_are_refused(language, body):
    assert_refused(*in_function(language, body))


def test_a_pragma_stays_with_its_loop():
    loop = "    for (;;) {}\n}\n"
    assert_merges("m.c", "void run() {\n    start();\n⟦    one();\n⟧«#pragma unroll\n»" + loop)


def test_a_new_directive_stays_below_a_new_comment():
    text = "def run():\n{}    one()\n"
    directive, comment = "    # pylint: disable-next=all\n", "    # Why.\n"
    both = text.format(comment + directive)
    assert_merges("m.py", text.format(f"«{directive}»⟦{comment}⟧"), both)


def test_two_new_decorators_or_attributes_are_refused():
    assert_refused("m.py", "«@a\n»⟦@b\n⟧def run():\n    pass\n")
    assert_refused("m.rs", "«#[a]\n»⟦#[b]\n⟧fn run() {}\n")


@pytest.mark.parametrize("language", ["js", "java", "c"])
def test_one_condition_twice_in_a_chain_is_refused(language):
    first, second = (f" else if (x) {{\n    {call}();\n}}" for call in ("uno", "dos"))
    middle = " else if (b) {\n    two();\n    three();\n}"
    assert_refused(
        *in_function(language, f"if (a) {{\n    one();\n}}«{first}»{middle}⟦{second}⟧\n")
    )


def case(label, call, ending="    break;\n"):
    return f"case {label}:\n    {call};\n{ending}"


@pytest.mark.parametrize("language", ["js", "ts", "java", "cs", "c", "cpp"])
class TestSwitch:
    def switch(self, language, *cases):
        return in_function(language, f"switch (a) {{\n{''.join(cases)}}}\n")

    def test_changes_to_different_cases_merge(self, language):
        cases = case(1, "one(«a»)"), f"⟦{case(3, 'three()')}⟧", case(2, "two()")
        assert_merges(*self.switch(language, *cases))

    def test_insertions_in_one_case_merge(self, language):
        ending = "«    two();\n»⟦    three();\n⟧    break;\n"
        assert_merges(*self.switch(language, case(1, "one()", ending)))

    @pytest.mark.parametrize(
        "cases",
        [
            (f"«{case(1, 'one()')}»", case(2, "two()"), f"⟦{case(1, 'uno()')}⟧"),
            (case(2, "two()"), f"«{case(1, 'one()')}»", f"⟦{case(1, 'uno()')}⟧"),
            (case(1, "one()", "«    break;\n→»"), f"⟦{case(3, 'three()')}⟧", case(2, "two()")),
            (case(1, "one()", "«    break;\n→»"), case(2, "two(⟦a⟧)")),
            (case(1, "one(«a»)", ""), f"⟦{case(3, 'three()')}⟧", case(2, "two()")),
            ("«case 3:\n»", case(2, "two(⟦a⟧)")),
        ],
    )
    def test_a_repeated_case_and_a_changed_fall_through_are_refused(self, language, cases):
        assert_refused(*self.switch(language, *cases))
