from .validating import Validation, validate

__all__ = ["Validation", "validate"]
