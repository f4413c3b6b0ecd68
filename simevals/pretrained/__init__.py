"""Pretrained networks that agents and kinds read with, and what tells one from another."""

import lazy_loader

# The names in `__init__.pyi`, each loaded on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
