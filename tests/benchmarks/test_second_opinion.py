"""The benchmark's judge of merges has to notice a wrong one, or its count of none means nothing."""

import pytest

from benchmarks.second_opinion import faults

PYTHON = {
    "base": "import a\n\ndef f():\n    x = 1\n    y = 2\n",
    "ours": "import a\nimport b\n\ndef f():\n    x = 1\n    y = 2\n\n# G\ndef g():\n    pass\n",
    "theirs": "import a\nimport b\n\ndef f():\n    x = 1\n    y = 3\n\nH = 1\n",
    "merged": "import a, b\n\ndef f():\n    x = 1\n    y = 3\n\n# G\ndef g():\n    pass\n\nH = 1\n",
}
GO = {
    "base": 'package m\n\nimport "a"\n\nfunc F() {\n\tx()\n}\n',
    "ours": 'package m\n\nimport "a"\nimport "b"\n\nfunc F() {\n\tx()\n}\n\nfunc G() {\n}\n',
    "theirs": 'package m\n\nimport "a"\n\nfunc F() {\n\ty()\n}\n',
    "merged": 'package m\n\nimport (\n\t"a"\n\t"b"\n)\n\nfunc F() {\n\ty()\n}\n\nfunc G() {\n}\n',
}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", "a, b", "a"),
        ("m.py", "a, b", "a, b, b"),
        ("m.py", "y = 3", "y = 2"),
        ("m.py", "    x = 1\n    y = 3\n", "    y = 3\n    x = 1\n"),
        ("m.py", "# G\n", ""),
        ("m.py", "H = 1\n", "H = 1\nH = 1\n"),
        ("m.py", "H = 1\n", "    H = 1\n"),
        ("m.py", "H = 1\n", "H = (\n"),
        ("m.go", '\t"b"\n', ""),
        ("m.go", "y()", "x()"),
        ("m.go", "func F() {\n\ty()\n}\n\nfunc G() {\n}", "func G() {\n}\n\nfunc F() {\n\ty()\n}"),
    ],
)
def test_a_merge_passes_only_as_long_as_it_is_right(path, old, new):
    versions = PYTHON if path == "m.py" else GO
    assert not list(faults(path, **versions))
    assert list(faults(path, **versions | {"merged": versions["merged"].replace(old, new)}))
