"""Which changes to a file's bytes would mix encodings."""

import pytest

from workbench.workspace.file_text import mixes_encodings


@pytest.mark.parametrize(
    ("before", "after", "mixes"),
    [
        (b"x = 1", "x = 'é'".encode(), False),
        ("é".encode("utf-16"), "é密".encode("utf-16"), False),
        (b"caf\xe9 = 1", b"caf\xe9 = 2\nprint(caf\xe9)", False),
        (b"caf\xe9 = 1", b"cafe = 1", False),
        (b"caf\xe9 = 1", b"n\xe9 = 1", True),
        (b"caf\xe9 = 1", b"caf\xe9 = 1  # " + "é".encode(), True),
        ("表".encode("shift_jis"), "表".encode("shift_jis").replace(b"\\", b"/"), True),
        (b"x = 1", b"x = '\xe9'", True),
    ],
)
def test_a_file_gains_only_bytes_whose_meaning_is_known(before, after, mixes):
    assert mixes_encodings(before, after) == mixes
