from .encoders import DEFAULT_ENCODER
from .identity import folder_digest, hub_revision

__all__ = ["DEFAULT_ENCODER", "folder_digest", "hub_revision"]
