"""Screen machine-learning explanations with trained agents before a human study."""

import lazy_loader

# The names in `__init__.pyi`, each loaded on first use, so that the command line starts without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
