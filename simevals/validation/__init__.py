"""Replaying published human studies, to see how well agents foresee people."""

import lazy_loader

# The names in `__init__.pyi`, each loaded on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
