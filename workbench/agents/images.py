"""Bringing an image within the limits of every provider, and storing it."""

from __future__ import annotations

from io import BytesIO
from pathlib import PurePath

from workbench.events.messages import Image
from workbench.workspace.objects import Objects

MAX_SIDE = 1568
"""Anthropic scales a longer side down to this, and the others allow more."""
MAX_BYTES = 700_000
"""The 20 images of one request then stay under 20 MB in base64, which is Gemini's limit."""
NO_VISION = "It is left out, because you cannot see images."
_MAX_PIXELS = 80_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


class BadImage(Exception):
    """Raised for an unusable image. The message continues a sentence that starts with its name."""


def is_image(name: str, data: bytes) -> bool:
    has_signature = data.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff"))
    return has_signature or (PurePath(name).suffix.lower() in _SUFFIXES and b"\0" in data)


def store_image(objects: Objects, name: str, data: bytes) -> Image:
    """Write an image as a blob, which the caller must pin. A small PNG or JPEG stays as it is."""
    try:
        kind, data, (width, height) = _within_limits(data)
    except BadImage:
        raise
    except Exception as error:  # each of Pillow's decoders has errors of its own
        formats = ", ".join(_FORMATS)
        raise BadImage(f"is damaged, or is not in one of these formats: {formats}.") from error
    blob = objects.write(data)
    return Image(name=name, media_type=f"image/{kind}", blob=blob, width=width, height=height)


def _within_limits(data: bytes) -> tuple[str, bytes, tuple[int, int]]:
    """Return an image's format, data and size, after converting and shrinking it if necessary."""
    from PIL import ExifTags, ImageOps
    from PIL import Image as pillow

    too_large = BadImage(f"has more than {_MAX_PIXELS:,} pixels.")
    try:
        original = pillow.open(BytesIO(data), formats=_FORMATS)
    except pillow.DecompressionBombError as error:
        raise too_large from error
    if original.width * original.height > _MAX_PIXELS:
        raise too_large
    original.load()
    is_small = len(data) <= MAX_BYTES and max(original.size) <= MAX_SIDE
    is_upright = original.getexif().get(ExifTags.Base.Orientation, 1) == 1
    if original.format in ("PNG", "JPEG") and original.mode != "CMYK" and is_small and is_upright:
        return original.format.lower(), data, original.size
    upright = ImageOps.exif_transpose(original).convert("RGBA")
    upright.thumbnail((MAX_SIDE, MAX_SIDE))
    image = pillow.new("RGB", upright.size, "white")
    image.paste(upright, mask=upright)
    # PNG keeps the text of a screenshot sharp. A photograph is too large that way.
    for kind, quality in (("png", 0), ("jpeg", 85), ("jpeg", 60), ("jpeg", 30), ("jpeg", 5)):
        image.save(saved := BytesIO(), kind, quality=quality)
        if saved.tell() <= MAX_BYTES:
            break
    return kind, saved.getvalue(), image.size
