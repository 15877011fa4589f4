import pytest

from workbench.changes.merging import Fallback, merge_trees
from workbench.events.settings import Settings

BASE = {"old/a.py": "A = 1\n", "old/sub/b.py": "B = 2\n", "migrations/0001_start.sql": "start\n"}
GONE = {"old/a.py": None, "old/sub/b.py": None}
RENAMED = GONE | {"new/a.py": "A = 1\n", "new/sub/b.py": "B = 2\n"}


def merge(trees, ours, theirs, fallback=Fallback.NONE):
    versions = (trees(BASE | files) for files in ({}, ours, theirs))
    return merge_trees(trees.objects, Settings(), *versions, fallback)


def files(*paths):
    return {path: f"# {path}\n" for path in paths}


def alembic(name, parent):
    source = f'revision: str = "{name}"\ndown_revision: str | None = {parent!r}\n'
    return {f"alembic/versions/{name}_change.py": source}


def django(name, app, parent):
    return {f"shop/migrations/{name}.py": f'dependencies = [\n    ("{app}", "{parent}"),\n]\n'}


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("old/c.py", "old/ was renamed, so this new file belongs in new/"),
        ("old/more/c.py", "old/ was renamed, so this new file belongs in new/"),
        ("old/sub/c.py", "old/sub/ was renamed, so this new file belongs in new/sub/"),
    ],
)
def test_a_new_file_is_not_left_in_a_renamed_folder(trees, path, why):
    for ours, theirs in ((RENAMED, files(path)), (files(path), RENAMED)):
        assert list(map(str, merge(trees, ours, theirs).conflicts)) == [f"{path}: {why}"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (files("migrations/0002_a.sql"), files("migrations/0002_b.sql")),
        (files("sql/2-a.up.sql"), files("sql/002-b.up.sql")),
        (files("002_a.sql"), files("002_2fa.sql")),
        (files("shop/migrations/0002_a.py"), files("shop/migrations/0002_b.py")),
        (files("db/migrate/20240102030405_a.rb"), files("db/migrate/20240102030405_b.rb")),
        (files("db/migration/V1_2__a.sql"), files("db/migration/V1.2__b.java")),
        (files("migrations/0002_a/up.sql"), files("migrations/0002_b/up.sql")),
        (files("migrations/2024_01_02_000001_a.php"), files("migrations/2024_01_02_000001_b.php")),
        (files("Migrations/20240102030405_A.cs"), files("Migrations/20240102030405_B.cs")),
        (alembic("ab12", "ef56"), alembic("cd34", "ef56")),
        (alembic("ab12", None), alembic("cd34", None)),
        (alembic("ab12", ("ef56", "aa11")), alembic("cd34", "aa11")),
        (django("0002_a", "shop", "0001_start"), django("0003_b", "shop", "0001_start")),
    ],
)
def test_two_migrations_do_not_take_one_place(trees, ours, theirs):
    for first, second in ((ours, theirs), (theirs, ours)):
        merged = merge(trees, first, second)
        assert [conflict.path for conflict in merged.conflicts] == list(second)
        assert merged.tree == trees(BASE | first)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (GONE, files("old/c.py")),
        ({"old/a.py": None, "new/a.py": "A = 1\n"}, files("old/c.py")),
        (RENAMED, files("new/c.py")),
        (files("migrations/0002_a.sql"), files("migrations/0003_b.sql")),
        (files("migrations/0002_a.sql"), files("migrations/0002_a.sql", "migrations/0003_b.sql")),
        (files("migrations/0001_start.down.sql"), files("migrations/0001_start.undo.sql")),
        (files("a/migrations/0002_a.py"), files("b/migrations/0002_b.py")),
        (files("db/migration/V1_2__a.sql"), files("db/migration/V1_3__b.sql")),
        (files("migrations/2024_01_02_000001_a.php"), files("migrations/2024_01_02_000002_b.php")),
        (files("changes/12.fix.md", "img/1_a.png"), files("changes/12.doc.md", "img/1_b.png")),
        (files("docs/migrating/2.0-a.md"), files("docs/migrating/2.0-b.md")),
        (files("versions/1.0/a.json"), files("versions/1.0/b.json")),
        (alembic("ab12", "ef56"), alembic("cd34", "aa11")),
        (django("0002_a", "auth", "0001_start"), django("0003_b", "auth", "0001_start")),
    ],
)
def test_other_new_files_are_merged(trees, ours, theirs):
    merged = merge(trees, ours, theirs)
    assert (merged.tree, merged.conflicts) == (trees(BASE | ours | theirs), ())


def test_the_conflict_names_the_number_and_takes_in_later_migrations(trees):
    theirs = files("migrations/0002_b.sql", "migrations/0003_c.sql")
    assert list(map(str, merge(trees, files("migrations/0002_a.sql"), theirs).conflicts)) == [
        "migrations/0002_b.sql: 0002_a.sql also has the number 0002, "
        "so renumber this migration to come after it",
        "migrations/0003_c.sql: it has to be renumbered along with migrations/0002_b.sql",
    ]


def test_a_merge_that_a_coder_repairs_keeps_both_migrations(trees):
    ours, theirs = files("migrations/0002_a.sql"), files("migrations/0002_b.sql")
    merged = merge(trees, ours, theirs, Fallback.MARKERS)
    assert [conflict.marked for conflict in merged.conflicts] == [True]
    assert merged.tree == trees(BASE | ours | theirs)
