from .encoders import DEFAULT_ENCODER
from .identity import folder_digest, hub_revision
from .networks import best_device

__all__ = ["DEFAULT_ENCODER", "best_device", "folder_digest", "hub_revision"]
