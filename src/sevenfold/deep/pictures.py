"""Images of any size, from files, Pillow or arrays, as squares of one size."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.deep.arrays import image_array
from sevenfold.deep.base import need

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".pgm", ".ppm", ".avif"),
)
_LEAST_BYTE_PEAK = 32
_MOST_NAMED = 20
# Pillow hands some other formats to outside programs.
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF"


class Pictures:
    """Files, Pillow images or arrays. Files are read only when they are needed.

    `value_range` is black and white in an array; None takes them from its values.
    """

    def __init__(self, images: Any, value_range: tuple[float, float] | None = None) -> None:
        need("PIL")
        from PIL.Image import Image

        if isinstance(images, str | os.PathLike | Image):
            raise InputError("Give a list of images or of their files, not a single one")
        items = images if getattr(images, "ndim", 1) > 1 else list(images)
        self.value_range = None
        self.items: Sequence[Any] = items
        if not isinstance(items, list) or not items:
            self.items = list(image_array(items))
        elif all(isinstance(item, str | os.PathLike | Image) for item in items):
            return
        else:
            self.items = [image_array([item])[0] for item in items]
        if odd := {len(item) for item in self.items} - {1, 3}:
            raise InputError(f"Images must have 1 or 3 channels, not {odd.pop()}")
        extremes = np.array([(item.min(), item.max()) for item in self.items])
        self.value_range = value_range or _value_range(extremes)

    def __len__(self) -> int:
        return len(self.items)

    def squares(self, rows: Array, side: int) -> Array:
        """These images whole, stretched to (n, 3, side, side), in float32 from 0 to 1."""
        squares = np.empty((len(rows), 3, side, side), np.float32)
        for square, row in zip(squares, rows, strict=True):
            if self.value_range is None:
                square[:] = self._read_or_name_all(self.items[row], side)
            else:
                black, white = self.value_range
                square[:] = _stretch((self.items[row] - black) / (white - black), side)
        return squares.clip(0, 1, out=squares)

    def _read_or_name_all(self, source: Any, side: int) -> Array:
        """A scraped folder has many damaged files, and nobody wants one run for each."""
        try:
            return _read(source, side)
        except InputError as error:
            others = [str(item) for item in self.items if item != source and _fails(item, side)]
            if not others:
                raise
            named = ", ".join(others[:_MOST_NAMED]) + ", ..." * (len(others) > _MOST_NAMED)
            raise InputError(f"{error}; nor {len(others):,} more: {named}") from error


def _fails(source: Any, side: int) -> bool:
    try:
        _read(source, side)
    except InputError:
        return True
    return False


def _value_range(values: Array) -> tuple[float, float]:
    """0 to 1, 0 to 255, or else whatever range the values have."""
    low, high = min(0.0, float(values.min())), max(1.0, float(values.max()))
    in_bytes = low == 0 and _LEAST_BYTE_PEAK < high <= 255
    return low, 255.0 if in_bytes else high


def _stretch(planes: Array, side: int) -> Array:
    from PIL import Image

    images = (Image.fromarray(plane.astype(np.float32)) for plane in planes)
    return np.array([image.resize((side, side), Image.Resampling.BICUBIC) for image in images])


def _read(source: Any, side: int) -> Array:
    from PIL import Image, UnidentifiedImageError

    if isinstance(source, Image.Image):
        return _square(source, side)
    try:
        with Image.open(Path(source), formats=_FORMATS) as image:
            image.draft(None, (2 * side, 2 * side))  # a large JPEG decodes faster at a part of it
            return _square(image, side)
    except UnidentifiedImageError as error:
        raise InputError(f"Cannot read the image {source}: damaged, or not an image") from error
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {source}: {cause}") from error


def _square(image: Any, side: int) -> Array:
    """The image as a viewer shows it: upright, and on white where it is transparent."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # converting would cut off all above 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        black, white = (0, 65535) if image.mode.startswith("I;16") else _value_range(values)
        return _stretch((values[None] - black) / (white - black), side)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    square = image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)
    return np.moveaxis(np.asarray(square), 2, 0) / np.float32(255)
