from .restoring import observations_of
from .result import Result, load

__all__ = ["Result", "load", "observations_of"]
