"""One picture, or one map of a picture, as a cell of a frame."""

import hashlib
import io
from collections.abc import Sequence
from functools import cached_property

import numpy as np

_PNG = b"\x89PNG"
_MOST_PNG_CHANNELS = 4
_PIXELS_AT_ONCE = 2**22


class Raster:
    """An array that is never written to. Frames copy only the reference, so reordering pictures costs no memory.

    Eight-bit values stay so. `as_floats` reads them, with 255 as 1.
    """

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Raster) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{' by '.join(map(str, self.array.shape))} pixels>"

    def content(self) -> str:
        return self.digest

    @cached_property
    def digest(self) -> str:
        whole = hashlib.sha256(f"{self.array.shape} {self.array.dtype}".encode())
        whole.update(np.ascontiguousarray(self.array).data)
        return whole.hexdigest()

    @cached_property
    def encoded(self) -> bytes:
        """A PNG file, or NumPy's own for what PNG cannot hold. Nothing is lost."""
        from PIL import Image

        file, array = io.BytesIO(), self.array
        if array.dtype != np.uint8 or (array.ndim == 3 and len(array) > _MOST_PNG_CHANNELS):
            np.save(file, array, allow_pickle=False)
        else:
            channels_last = np.moveaxis(array.reshape(-1, *array.shape[-2:]), 0, -1)
            picture = Image.fromarray(channels_last[..., 0] if channels_last.shape[-1] == 1 else channels_last)
            picture.save(file, "PNG", compress_level=1)
        return file.getvalue()


class StoredRaster(Raster):
    """From `Raster.encoded`. It is decoded only if it is looked at, since a report draws few of a run's pictures."""

    def __init__(self, encoded: bytes, shape: Sequence[int] = ()) -> None:
        """Only a PNG file needs its `shape` given."""
        self.encoded, self._shape = encoded, shape

    @cached_property
    def array(self) -> np.ndarray:  # type: ignore[override]
        from PIL import Image

        file = io.BytesIO(self.encoded)
        if not self.encoded.startswith(_PNG):
            array = np.load(file, allow_pickle=False)
            return array.reshape(self._shape or array.shape)
        channels_last = np.atleast_3d(np.asarray(Image.open(file, formats=["PNG"])))
        return np.moveaxis(channels_last, -1, 0).reshape(self._shape)


def as_floats(pixels: np.ndarray) -> np.ndarray:
    return pixels / np.float32(255) if pixels.dtype == np.uint8 else np.asarray(pixels, dtype=np.float32)


def compact(pixels: np.ndarray) -> np.ndarray:
    """A copy, in eight bits if that loses nothing."""
    if pixels.dtype == np.uint8:
        return pixels.copy()
    floats = as_floats(pixels)
    with np.errstate(invalid="ignore"):
        eight_bit = np.rint(floats * 255).astype(np.uint8)
    return eight_bit if np.array_equal(as_floats(eight_bit), floats) else floats.copy()


def batch_size(shape: Sequence[int], most: int, pixels: int = _PIXELS_AT_ONCE) -> int:
    """How many pictures of this shape to work on at once."""
    return int(np.clip(pixels // np.prod(shape), 1, most))
