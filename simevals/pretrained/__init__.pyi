from .encoders import DEFAULT_ENCODER
from .identity import folder_digest

__all__ = ["DEFAULT_ENCODER", "folder_digest"]
