"""A file that is past a limit is refused with little memory and processor time."""

import os
import subprocess
import sys
import tomllib
import zipfile

import pytest

from workbench.config.toml import read_toml_text
from workbench.errors import WorkbenchError
from workbench.ui.themes import read_toml

CONFIG, RUNBOOK = ".workbench/config.toml", ".workbench/runbooks/feature.yaml"
LONG_KEY = "a" + ".a" * 100_000


def refusal(bench, *arguments):
    """Run a command with 1 GB of address space and 10 s of processor time."""
    capped = ["sh", "-c", 'ulimit -v 1000000; ulimit -t 10; exec "$@"', "-"]
    command = [*capped, sys.executable, "-m", "workbench", *arguments]
    done = subprocess.run(command, cwd=bench.root, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr[-500:]
    return done.stderr


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        pytest.param(f"{LONG_KEY} = 1", "1:40: This key has over 20 parts", id="key"),
        pytest.param(f"[{LONG_KEY}]", "over 20 parts", id="table"),
        pytest.param(f"x = {{{LONG_KEY} = 1}}", "over 20 parts", id="inline"),
        pytest.param("'=' . \"#\" . " * 10_000 + "a = 1", "over 20 parts", id="quoted"),
        pytest.param(f'x = """a""""\n{LONG_KEY} = 1', "over 20 parts", id="after-a-string"),
        pytest.param("x = " + "[" * 100_000, "nested too deeply", id="brackets"),
        pytest.param("x = 0x" + "f" * 100_000, "over 200 characters", id="number"),
        pytest.param("x = -" + "9" * 5000, "over 200 characters", id="negative"),
        pytest.param("#" * 300_000, "over 256 KB", id="size"),
    ],
)
def test_keys_themes_and_settings_share_the_limits(tmp_path, text, fault):
    (path := tmp_path / "keys.toml").write_text(text)
    with pytest.raises(WorkbenchError, match=f"keys.toml.*{fault}"):
        read_toml(path)


def test_strings_comments_and_lists_may_have_any_number_of_dots_and_brackets(tmp_path):
    text = ".[{" * 50
    lines = [f'a = "\\"{text}"', f"b = '{text}' # {text}", f'c = """\n{text}"\n"""']
    (path := tmp_path / "config.toml").write_text("\n".join([*lines, f"d = {[[0.5]] * 50}"]))
    assert tomllib.loads(read_toml_text(path)).keys() == set("abcd")


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(path := tmp_path / "config.toml")
    with pytest.raises(WorkbenchError, match="is not a file"):
        read_toml_text(path)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("path", "text", "fault"),
    [
        pytest.param(CONFIG, f"{LONG_KEY} = 1", "over 20 parts", id="dotted"),
        pytest.param(CONFIG, "".join(f"k{n}=1\n" for n in range(25_000)), "no setting", id="many"),
        pytest.param(RUNBOOK, "stages: " + "[" * 200_000, "levels deep", id="deep"),
        pytest.param(
            RUNBOOK, "".join(f"k{n}: 1\n" for n in range(999)), "more problems", id="keys"
        ),
    ],
)
def test_run_refuses_under_a_cap(bench, path, text, fault):
    bench.commit({path: text})
    assert fault in refusal(bench, "run", "Go")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "byte", "megabytes", "fault"),
    [
        ("events.jsonl", b"\n", 20, "over 1,000,000 lines"),
        ("events.jsonl", b"[", 20, "a line of its log is over 16 MB"),
        ("manifest.json", b" ", 20, "over 16 MB: manifest.json"),
        (f"objects/tree/{'0' * 40}", b"\0", 20, "over 16 MB: objects/tree"),
        (f"objects/blob/{'0' * 40}", b"\0", 300, "over 100 times its size"),
    ],
)
def test_replay_refuses_under_a_cap(bench, name, byte, megabytes, fault):
    files = {"manifest.json": '{"format": 1, "events": 1, "hash": "0"}', "events.jsonl": ""}
    with zipfile.ZipFile(bench.root / "big.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        for other in files.keys() - {name}:
            bundle.writestr(other, files[other])
        with bundle.open(name, "w") as member:
            member.writelines([byte * 2**20] * megabytes)
    assert fault in refusal(bench, "replay", "big.zip")
