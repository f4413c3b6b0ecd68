from .result import Validation
from .validating import validate

__all__ = ["Validation", "validate"]
