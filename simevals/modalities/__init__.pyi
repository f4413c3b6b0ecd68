from .sources import source_of
from .table.layout import lay_out
from .text.classifier import Classifier
from .text.games import Game
from .text.library import Library
from .text.models import TextModel, make_affinity, require_text_model

__all__ = [
    "Classifier",
    "Game",
    "Library",
    "TextModel",
    "lay_out",
    "make_affinity",
    "require_text_model",
    "source_of",
]
