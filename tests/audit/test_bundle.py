"""A bundle replays with no repository, and is treated as outside input."""

import hashlib
import json
import random
import tempfile
import zipfile

import pytest

from tests.support.forging import chained
from workbench.audit import bundle as bundles


class Bundle:
    """An exported session whose `files` can be changed. Its repository is gone."""

    def __init__(self, bench):
        self.bench, self.path = bench, bench.root / "audit.zip"
        bench.cli("export", "last", "-o", self.path)
        with zipfile.ZipFile(self.path) as file:
            self.files = {name: file.read(name) for name in file.namelist()}
        self.lines = self.files["events.jsonl"].decode().splitlines()
        self.honest = bench.verify()
        (bench.root / ".git").rename(bench.root / "gone")

    def add(self, kind, content):
        id = hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content))
        self.files[f"objects/{kind}/{id.hexdigest()}"] = content
        return id.digest()

    def save(self, method=zipfile.ZIP_DEFLATED):
        log = {"events.jsonl": "".join(f"{line}\n" for line in self.lines)}
        with zipfile.ZipFile(self.path, "w", method) as file:
            for name, content in self.files.items():
                file.writestr(name, log.get(name, content))
        return self

    def problem(self):
        report = self.bench.json("replay", self.path, status=1)
        return report["problems"][0]["seq"], report["problems"][0]["message"]

    def refusal(self):
        before = self.path.read_bytes()
        refused = self.bench.cli("replay", self.path, status=2)
        assert self.path.read_bytes() == before
        return refused.err


@pytest.fixture
def bundle(recorded):
    return Bundle(recorded)


def test_it_gives_the_same_report_with_no_repository_and_leaves_nothing(
    bundle, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert bundle.bench.json("replay", "audit.zip") == bundle.honest
    assert list(scratch.iterdir()) == []

    manifest = json.loads(bundle.files["manifest.json"])
    assert manifest == {"format": 3, "events": len(bundle.lines), "hash": bundle.honest["hash"]}


def test_it_holds_no_history_from_before_the_session(bench, model):
    bench.commit({"old.txt": "an old secret\n"})
    bench.git("rm", "-q", "old.txt")
    bench.commit({})
    bench.run()
    assert b"an old secret\n" not in Bundle(bench).files.values()


@pytest.mark.parametrize("kept", [0, 1, 20])
def test_a_cut_log_names_the_first_missing_event(bundle, kept):
    del bundle.lines[kept:]
    seq, message = bundle.save().problem()
    assert seq == kept + 1 and "is missing" in message


def test_an_altered_event_is_named(bundle):
    bundle.lines[1] = bundle.lines[1].replace("Improve it", "Destroy it")
    assert bundle.save().problem() == (
        2,
        "Event 2 is damaged: its hash does not match its content.",
    )


def test_an_added_event_is_named(bundle):
    seq = len(bundle.lines) + 1
    added = json.loads(bundle.lines[1]) | {"seq": seq}
    bundle.lines.append(chained(added, bundle.honest["hash"])[0])
    assert bundle.save().problem() == (seq, "The log does not end as its manifest says.")


@pytest.mark.parametrize("content", [b"# Changes", b"VOLUME = 11"])
def test_an_altered_file_is_named_at_the_first_event_that_has_it(bundle, content):
    (name,) = (n for n, held in bundle.files.items() if "/blob/" in n and content in held)
    bundle.files[name] += b"# more\n"
    seq, message = bundle.save().problem()
    assert f"{name.rpartition('/')[2]} is missing" in message
    first = "session.started" if content == b"# Changes" else "tool.finished"
    assert json.loads(bundle.lines[seq - 1])["type"] == first


def test_a_cut_file_is_refused(bundle):
    whole = bundle.path.read_bytes()
    for length in (0, len(whole) // 2, len(whole) - 1):
        bundle.path.write_bytes(whole[:length])
        assert "it is cut short" in bundle.refusal()


def test_no_changed_byte_gives_a_traceback_or_another_verified_log(bundle):
    whole, chance, statuses = bundle.path.read_bytes(), random.Random(4), set()
    for place in chance.sample(range(len(whole)), 20) + list(range(len(whole) - 22, len(whole), 3)):
        bundle.path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x5A]) + whole[place + 1 :])
        result = bundle.bench.cli("replay", bundle.path, "--json", status=None)
        assert result.status in (1, 2) or result.json == bundle.honest
        statuses.add(result.status)
    assert 2 in statuses


@pytest.mark.parametrize("name", ["manifest.json", "events.jsonl"])
def test_a_missing_part_is_named(bundle, name):
    del bundle.files[name]
    assert f"it has no {name}" in bundle.save().refusal()


def test_a_manifest_that_is_not_one_is_refused(bundle):
    for content in (b"", b"[]", b'{"events": "many"}'):
        bundle.files["manifest.json"] = content
        assert "its manifest is not valid" in bundle.save().refusal()


def test_a_newer_format_is_named_whatever_else_has_changed(bundle):
    first = json.loads(bundle.lines[0])
    bundle.lines = [chained(first | {"data": {"format": 4}}, "")[0]]
    assert "has format 4" in bundle.save().refusal()

    bundle.files["manifest.json"] = b'{"format": 5, "logs": []}'
    assert "has format 5" in bundle.save().refusal()


@pytest.mark.parametrize(
    ("limit", "fault"),
    [
        ("MAX_MEMBERS", "it has over 10 files"),
        ("MAX_MEMBER_BYTES", "one of its files is over"),
        ("MAX_TOTAL_BYTES", "it unpacks to over"),
        ("MAX_TREE_BYTES", "its trees are over"),
        ("MAX_EVENTS", "its log has over 10 lines"),
    ],
)
def test_an_oversized_one_is_neither_written_nor_opened(recorded, monkeypatch, limit, fault):
    recorded.cli("export", "last", "-o", "audit.zip")
    written = (recorded.root / "audit.zip").read_bytes()
    monkeypatch.setattr(bundles, limit, 10)
    assert fault in recorded.cli("replay", "audit.zip", status=2).err
    assert fault in recorded.cli("export", "last", "-o", "audit.zip", status=2).err
    assert (recorded.root / "audit.zip").read_bytes() == written


def test_a_long_list_of_files_is_refused_before_it_is_parsed(bundle, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_DIRECTORY_BYTES", 500)
    assert "its list of files is over" in bundle.refusal()


def test_a_file_that_is_larger_than_it_declares_is_refused(bundle):
    with zipfile.ZipFile(bundle.path, "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr(f"objects/blob/{'0' * 40}", bytes(1_000_000))
        file.infolist()[-1].file_size = 10
    assert "Bad CRC" in bundle.refusal()


def test_compression_that_cannot_be_bounded_is_refused(bundle):
    pytest.importorskip("bz2")
    assert "other than deflate" in bundle.save(zipfile.ZIP_BZIP2).refusal()


def test_a_second_log_under_the_same_name_is_refused(bundle):
    with zipfile.ZipFile(bundle.path, "a") as file, pytest.warns(UserWarning, match="Duplicate"):
        file.writestr("events.jsonl", bundle.files["events.jsonl"])
    assert "two files with the same name" in bundle.refusal()


def test_a_name_that_escapes_is_refused(bundle, tmp_path):
    for name in ("../escaped", "objects/../../escaped", "..\\escaped", f"{tmp_path}/escaped"):
        bundle.files[name] = b"out"
        assert "leads outside the bundle" in bundle.save().refusal()
        del bundle.files[name]
    assert not list(tmp_path.rglob("*escaped"))


def test_a_tree_that_escapes_is_refused(bundle):
    bundle.add("tree", b"100644 ..\0" + bundle.add("blob", b"out"))
    assert "has an entry named '..'" in bundle.save().refusal()


def test_a_commit_that_is_not_one_is_refused(bundle):
    bundle.add("commit", b"tree --output=elsewhere\n\nHello\n")
    assert "is not a commit" in bundle.save().refusal()


def test_the_page_never_takes_the_bundles_place(bundle):
    refused = bundle.bench.cli("replay", "audit.zip", "--html", bundle.path, status=2)
    assert "overwrite the bundle" in refused.err and zipfile.is_zipfile(bundle.path)


def test_a_file_that_is_not_there_is_not_taken_for_a_session(bench):
    assert "There is no file audit.zip" in bench.cli("replay", "audit.zip", status=2).err
