from .image.classifier import ImageClassifier, with_merged_outputs, with_new_head, with_own_outputs
from .image.eyes import default_eyes
from .image.loading import load_network
from .image.preparing import PreparedNetwork
from .image.preprocessing import Preprocessing, plain_transform
from .questions import CORRECTNESS, asking
from .sources import source_of
from .table.layout import lay_out
from .table.trained_on import is_mask, is_other_data
from .text.bag_of_words import BagGame
from .text.classifier import Classifier, require_classifier
from .text.games import Game
from .text.library import Library
from .text.models import TextModel, make_affinity, require_text_model
from .text.tokens import Window

__all__ = [
    "CORRECTNESS",
    "BagGame",
    "Classifier",
    "Game",
    "ImageClassifier",
    "Library",
    "PreparedNetwork",
    "Preprocessing",
    "TextModel",
    "Window",
    "asking",
    "default_eyes",
    "is_mask",
    "is_other_data",
    "lay_out",
    "load_network",
    "make_affinity",
    "plain_transform",
    "require_classifier",
    "require_text_model",
    "source_of",
    "with_merged_outputs",
    "with_new_head",
    "with_own_outputs",
]
