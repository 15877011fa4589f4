import pytest

from tests.support.providers.asking import Asker
from workbench.errors import WorkbenchError
from workbench.models.client import check_access
from workbench.models.model import Model

SCRIPT = """\
coder:
  - text: Two at once.
    calls:
      - read_file: {path: words.py}
      - list_files:
"""


def test_a_script_replies_in_order_and_says_when_it_has_run_out(tmp_path):
    (tmp_path / "replies.yaml").write_text(SCRIPT)
    name, asker = f"script:{tmp_path}/replies.yaml", Asker(None)
    history = asker.converse(name, 1)
    reply = history[2]
    assert reply.text == "Two at once."
    made = [(call.name, call.parsed()) for call in reply.calls]
    assert made == [("read_file", {"path": "words.py"}), ("list_files", {})]
    assert str(asker.refusal(name, history)) == "The script has no reply 2 for coder."
    assert asker.waits == []
    asker.close()


@pytest.mark.parametrize("content", [None, b"", b"coder: [", b"- a list", b"coder: [7]", b"\xff"])
def test_a_script_that_cannot_be_read_is_refused_at_the_start(tmp_path, content):
    path = tmp_path / "replies.yaml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(WorkbenchError, match=r"Could not read the script .*replies\.yaml"):
        check_access(Model(f"script:{path}", None))
