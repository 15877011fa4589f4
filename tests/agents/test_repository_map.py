"""What an agent is first shown of a repository."""

import pytest

from workbench.agents import repository_map
from workbench.agents.repository_map import list_of_files, map_of_symbols
from workbench.workspace.repository import Repository


@pytest.fixture
def repository(bench):
    bench.commit({f"src/part_{n // 10}/file_{n}.txt": "" for n in range(40)})
    return Repository.around(bench.root)


@pytest.mark.parametrize(
    ("tokens", "row"),
    [
        (1000, "src/part_3/file_39.txt"),
        (100, "src/part_3/ (10 files)"),
        (25, "src/ (40 files)"),
        (7, "[and 5 more]"),
    ],
)
def test_as_many_levels_of_folders_are_listed_as_fit(repository, tokens, row):
    assert row in list_of_files(repository.objects, repository.head(), tokens).split("\n")


def symbols(repository, goal, **limit):
    return map_of_symbols(repository, repository.head(), goal, **limit).splitlines()


def functions(*names):
    return "".join(f"def {name}():\n    pass\n" for name in names)


def test_symbols_follow_the_files_whatever_the_cache_holds(bench, repository):
    assert symbols(repository, "") == ["shapes.py: square, rectangle", "words.py: shout"]
    bench.commit({"words.py": functions("whisper")})
    assert symbols(repository, "")[-1] == "words.py: whisper"
    (cache,) = repository.state_folder.glob("symbols-*")
    cache.write_text("[1, 2")
    assert symbols(repository, "")[-1] == "words.py: whisper"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("goal", "first"),
    [
        ("Make parse_due_date accept a weekday", "z/deep/misc.py: parse_due_date"),
        ("Parsing of due dates is broken", "z/deep/misc.py: parse_due_date"),
        ("`Cart.add` loses the quantity", "z/deep/misc.py: Cart.add, Cart"),
        ("Speed up z/deep/misc.py::Cart.add", "z/deep/misc.py: Cart.add, Cart"),
        ("Tidy misc.py", "z/deep/misc.py: parse_due_date, Cart"),
        ("Load the invoice lazily", "z/Store.java: Store.loadInvoice"),
        ("The tooltip is drawn twice", "z/view.ts: View.drawTooltip"),
        ("Rotating the key fails", "z/ring.go: Ring.RotateKey"),
    ],
)
def test_what_the_goal_names_comes_first_with_only_its_members(bench, repository, goal, first):
    cart = "class Cart:\n    def add(self):\n        pass\n    def empty(self):\n        pass\n"
    bench.commit(
        {f"app/m{n}.py": functions("load", "parse", "add", f"other{n}") for n in range(200)}
        | {
            "tests/test_misc.py": functions("parse_due_date"),
            "z/deep/misc.py": functions("parse_due_date") + cart,
            "z/Store.java": "class Store {\n  public List<A> loadInvoice(int id) {\n  }\n}\n",
            "z/view.ts": "class View {\n  async drawTooltip(a: A): B {\n  }\n}\n",
            "z/ring.go": "package z\n\nfunc (r *Ring) RotateKey() {\n}\n",
        }
    )
    assert symbols(repository, goal)[0] == first


def test_a_goal_that_names_no_code_gets_little_or_nothing(bench, repository):
    names = [f"function_number_{n}" for n in range(30)]
    bench.commit({f"m{n}.py": functions(*names) for n in range(50)})

    assert 0 < len("\n".join(symbols(repository, "Improve it"))) <= 240
    assert symbols(repository, "Fix the typo in CHANGELOG.md") == []
    assert 0 < len("\n".join(symbols(repository, " ".join(names), tokens=100))) <= 400


def test_a_goal_that_names_much_code_gets_about_600_tokens(bench, repository):
    names = [f"a_function_with_a_rather_long_name_{n}" for n in range(30)]
    bench.commit({f"m{n}.py": functions(*names) for n in range(50)})
    assert 2000 < len("\n".join(symbols(repository, " ".join(names)))) <= 2400


def test_a_large_repository_is_scanned_where_paths_match_the_goal(bench, repository, monkeypatch):
    monkeypatch.setattr(repository_map, "_MAX_FILES_SCANNED", 2)
    bench.commit({"z/deep/billing/misc.py": functions("round_total")})
    assert symbols(repository, "In billing, round the total") == [
        "z/deep/billing/misc.py: round_total"
    ]


@pytest.mark.parametrize(
    "goal", ["(((`[a-", "修复 größe_prüfen", "a\0b \udcff", "word_x " * 20_000], ids=range(4)
)
def test_any_text_is_a_goal(repository, goal):
    assert symbols(repository, f"{goal} rectangle")[0] == "shapes.py: rectangle"
