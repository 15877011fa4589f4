"""Files and images that come with a goal, a message or a tool's result."""

import json

import pytest
from PIL import Image

from tests.support.model import call
from tests.support.pictures import opened, picture
from tests.support.scripts import ONE_TASK, POWER
from workbench import Project, WorkbenchError
from workbench.agents.images import MAX_BYTES, MAX_SIDE

pytestmark = pytest.mark.thorough

SHOT, LOGO = picture(seed=1), picture(seed=2)
READ_LOGO = call("read_file", path="logo.png")


@pytest.fixture
def shot(tmp_path, model):
    model.script = ONE_TASK
    (tmp_path / "shot.png").write_bytes(SHOT)
    return tmp_path / "shot.png"


@pytest.mark.smoke
def test_images_reach_agents_outlast_gc_and_travel_in_a_bundle(bench, model, shot, tmp_path):
    bench.commit({"logo.png": LOGO})
    model.script = ONE_TASK | {"coder:a": [READ_LOGO + POWER]}
    bench.run("--attach", shot, "--attach", shot, "--break", "agent=coder", status=3)
    shot.unlink()
    bench.git("gc", "-q", "--prune=now")
    bench.resume("--no-break")
    assert model.images("planner") == model.images("tester:a") == [SHOT]
    assert model.images("coder:a") == [SHOT, LOGO]
    assert "base64" not in bench.cli("log", "last", "--json").out
    assert "[Image: logo.png, 8×8]" in bench.cli("show", "last", "--agent", "coder:a").out
    bench.cli("export", "last", "-o", tmp_path / "run.zip")
    assert bench.json("replay", tmp_path / "run.zip")["ok"]


def test_a_message_has_attachments_too(bench, model, shot, tmp_path):
    (log := tmp_path / "crash.log").write_bytes("It crashed.\r\n".encode("utf-16"))
    bench.run("--break", "agent=coder", status=3)
    files = ("--attach", shot, "--attach", log)
    bench.cli("say", "last", "Like @words.py::shout?", "--agent", "coder:a", *files)
    bench.resume("--no-break")
    assert model.images("coder:a", 0) == [SHOT]
    assert "It crashed." in model.saw("coder:a", 0) and "text.upper()" in model.saw("coder:a", 0)


def test_only_files_of_the_repository_that_git_does_not_ignore_are_mentioned(bench, model, shot):
    bench.write({"my notes.txt": "Fresh.", "new.png": LOGO, "build/out.txt": "Ignored."})
    (bench.root / "link.png").symlink_to(shot)
    goal = f'(@words.py), @"my notes.txt" @new.png. @build/out.txt @{shot} @link.png a@shapes.py @x'
    summary = bench.run(goal=goal)
    seen = model.saw("planner", 0)
    assert "text.upper()" in seen and "Fresh." in seen
    assert "Ignored." not in seen and "side * side" not in seen
    assert model.images("planner") == [LOGO]
    assert any(n.startswith("@build/out.txt is not attached") for n in summary["notices"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is not a file"),
        (SHOT[:40], "is damaged"),
        (b"\0\1\2", "neither text nor an image"),
        (b"x" * 200_001, "exceed 200,000 characters"),
    ],
    ids=["missing", "damaged", "binary", "long"],
)
def test_an_unfit_file_is_refused_before_anything_starts(bench, tmp_path, content, cause):
    if content:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(WorkbenchError, match=cause):
        Project.open(bench.root).start("Look", attach=[tmp_path / "file"])
    assert bench.json("sessions") == [] and not bench.git("for-each-ref", "refs/workbench")


def test_large_turned_and_unusual_images_are_made_fit(bench, model, shot):
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        "large.png": picture((2400, 1200), noisy=True),
        "turned.jpg": picture((40, 20), "JPEG", exif=turned),
        "old.gif": picture(kind="GIF"),
    }
    bench.write(files)
    bench.run(*(f"--attach={name}" for name in files))
    sent = model.images("planner")
    assert [(opened(data).format, opened(data).size) for data in sent] == [
        ("JPEG", (MAX_SIDE, MAX_SIDE // 2)),
        ("PNG", (20, 40)),
        ("PNG", (8, 8)),
    ]
    assert len(sent[0]) <= MAX_BYTES


def test_a_model_that_refuses_an_image_goes_on_without_and_both_are_told(bench, model, shot):
    model.has_vision = False
    summary = bench.run("--attach", shot)
    assert [bool(model.images("planner", n)) for n in (0, 1)] == [True, False]
    assert "shot.png, 8×8. It is left out" in model.saw("tester:a", 0)
    assert sum("cannot see images" in notice for notice in summary["notices"]) == 1


def test_only_the_latest_images_are_sent(bench, model, shot):
    bench.commit({f"{n}.png": picture(seed=n) for n in range(22)})
    reads = [call("read_file", path=f"{n}.png") for n in range(22)]
    model.script = ONE_TASK | {"coder:a": [sum(reads, POWER)]}
    bench.run()
    assert model.images("coder:a") == [picture(seed=n) for n in range(2, 22)]
    assert "1.png, 8×8. It is left out" in model.saw("coder:a")


def test_exports_name_the_images(bench, shot, tmp_path):
    bench.run("--attach", shot)
    bench.cli("replay", "last", "--html", page := tmp_path / "run.html")
    assert "[Image: shot.png, 8×8]" in page.read_text("utf-8")
    bench.cli("export", "last", "--format", "atif", "-o", file := tmp_path / "run.json")
    steps = json.loads(file.read_bytes())["subagent_trajectories"][0]["steps"]
    (image,) = steps[1]["extra"]["images"]
    assert (image["name"], image["blob"]) == ("shot.png", bench.git("hash-object", shot))
