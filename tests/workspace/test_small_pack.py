import random

import pytest

from workbench.workspace.git import Git
from workbench.workspace.objects import FILE, Entry, Objects
from workbench.workspace.small_pack import small_pack


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_git_makes_the_same_index_of_the_pack(tmp_path, object_format):
    git, chance = Git(tmp_path), random.Random(1)
    git.run("init", "-q", f"--object-format={object_format}")
    objects = Objects(git)
    blobs = [objects.write(chance.randbytes(size)) for size in (0, 15, 16, 2047, 2048, 300_000)]
    tree = objects.with_entries(objects.write(b"", "tree"), {"a": Entry(FILE, blobs[1])})
    pack = small_pack(objects, [*blobs, tree, objects.write_commit(tree, [], "One")])

    (tmp_path / "one.pack").write_bytes(pack.data)
    assert git.run("index-pack", "--strict", "one.pack").text == pack.checksum
    assert (tmp_path / "one.idx").read_bytes() == pack.index_data
    assert small_pack(objects, [objects.write(bytes(2**20 + 1))]) is None
    objects.close()
