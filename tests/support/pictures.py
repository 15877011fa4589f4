"""Images for tests."""

import random
from io import BytesIO

from PIL import Image


def picture(size=(8, 8), kind="PNG", *, noisy=False, seed=0, **options):
    pixels = random.Random(seed).randbytes(3 * size[0] * size[1] if noisy else 3)
    image = Image.frombytes("RGB", size, pixels) if noisy else Image.new("RGB", size, tuple(pixels))
    image.save(saved := BytesIO(), kind, **options)
    return saved.getvalue()


def opened(data):
    return Image.open(BytesIO(data))
