from .entries import Cache
from .keys import Keys

__all__ = ["Cache", "Keys"]
