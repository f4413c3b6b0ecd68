from .entries import Cache, Entry
from .keys import Keys

__all__ = ["Cache", "Entry", "Keys"]
