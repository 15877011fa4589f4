"""A hosted agent gets instructions, skills and images as our own agents do."""

from base64 import b64encode

import pytest

from tests.support.bench import statuses
from tests.support.guest import APPROVE, LANDED, POWERED
from tests.support.pictures import picture

pytestmark = pytest.mark.thorough

NEW_FILE = ["shell", "echo X = 1 > billing/new.py"]


@pytest.fixture
def shot(tmp_path):
    (tmp_path / "shot.png").write_bytes(picture())
    return tmp_path / "shot.png"


@pytest.mark.parametrize("ending", [[APPROVE], []], ids=["finish", "silence"])
def test_it_gets_the_instructions_for_its_change_before_it_can_finish(bench, guest, shot, ending):
    bench.commit({"AGENTS.md": "Be brief.", "billing/AGENTS.md": "Amounts are cents."})
    guest.play({"has_vision": True, "coder:a": [[POWERED, NEW_FILE, *ending], ending]})
    assert statuses(bench.run("--attach", shot)) == LANDED
    first, second = guest.noted("prompt")
    assert "Be brief" in first and "Amounts are cents" not in first
    assert second.count("Amounts are cents") == 1
    assert "Not finished" in (guest.noted("result")[0] if ending else second)
    assert guest.noted("image")[0] == ["image/png", b64encode(picture()).decode()]
    bench.verify()


def test_it_loads_a_skill_and_runs_its_script(bench, guest, home):
    (folder := home / "skills/release").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: For releases.\n---\nBump, then tag.")
    (folder / "bump").write_text("echo bumped")
    load, bump = ["call", "load_skill", {"name": "release"}], "sh $TMPDIR/skills/release/bump"
    guest.play({"coder:a": [[load, ["shell", bump], POWERED]]})
    bench.run()
    assert guest.noted("result")[0].endswith("Bump, then tag.")
    assert guest.noted("output")[0] == "bumped\n"


def test_one_without_vision_is_told_of_an_image_and_so_is_the_user(bench, guest, shot):
    guest.play({"coder:a": [[POWERED]]})
    notices = bench.run("--attach", shot)["notices"]
    assert any("acp:guest cannot see images" in notice for notice in notices)
    assert "It is left out" in guest.noted("prompt")[0] and not guest.noted("image")
