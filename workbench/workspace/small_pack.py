"""Writing a pack of a few objects, as `gitformat-pack(5)` describes it.

Every edit needs such a pack, and starting `git pack-objects` for it would take about as long as all
the rest of the step.
"""

from __future__ import annotations

import hashlib
import struct
import zlib
from bisect import bisect_right
from collections.abc import Collection
from typing import NamedTuple

from workbench.workspace.objects import Objects

_MAX_OBJECTS, _MAX_OBJECT_BYTES = 64, 1024**2
_TYPES = {"commit": 1, "tree": 2, "blob": 3}


class SmallPack(NamedTuple):
    checksum: str
    data: bytes
    index_data: bytes
    """The content of the pack's `.idx` file."""


def small_pack(objects: Objects, ids: Collection[str]) -> SmallPack | None:
    """Return a pack of the objects `ids`, or None if they are too many or too large."""
    if len(ids) > _MAX_OBJECTS:
        return None
    names = sorted(map(bytes.fromhex, ids))
    data, checksums, offsets = struct.pack("!4sII", b"PACK", 2, len(names)), [], []
    for name in names:
        kind, size = objects.header(name.hex())
        if size > _MAX_OBJECT_BYTES:
            return None
        entry = _entry_header(_TYPES[kind], size) + zlib.compress(objects.read(name.hex()))
        checksums.append(zlib.crc32(entry))
        offsets.append(len(data))
        data += entry
    digest = hashlib.sha1 if len(names[0]) == 20 else hashlib.sha256
    checksum = digest(data).digest()
    first_bytes = [name[0] for name in names]
    fan_out = [bisect_right(first_bytes, byte) for byte in range(256)]
    index_data = b"\xfftOc" + _words(2, *fan_out) + b"".join(names) + _words(*checksums, *offsets)
    index_data += checksum
    return SmallPack(checksum.hex(), data + checksum, index_data + digest(index_data).digest())


def _entry_header(kind: int, size: int) -> bytes:
    """Encode the type and the size's low four bits in one byte, then seven more bits a byte."""
    header, size = [kind << 4 | size & 0x0F], size >> 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"!{len(numbers)}I", *numbers)
