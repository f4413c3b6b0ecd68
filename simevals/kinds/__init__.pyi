from .attribution import Attribution, Importance
from .choices import Judge
from .counterfactuals import Counterfactuals
from .curves import MISSING, Curves
from .decision import Decision
from .documents import Candidates, Documents, Lexicon, require_candidates
from .highlight import Highlight, Mark
from .images import GRID_EYES, Images, PixelMaps
from .linear_model import LinearModel
from .named_values import NamedValues
from .observations import Arm, Encoded, Observations
from .past_texts import PastTexts
from .prose import Prose
from .reading import encode_skimmed
from .rules import Rules
from .sets import Sets
from .shown_model import Term
from .table import Table
from .tree import Tree, Walk

__all__ = [
    "GRID_EYES",
    "MISSING",
    "Arm",
    "Attribution",
    "Candidates",
    "Counterfactuals",
    "Curves",
    "Decision",
    "Documents",
    "Encoded",
    "Highlight",
    "Images",
    "Importance",
    "Judge",
    "Lexicon",
    "LinearModel",
    "Mark",
    "NamedValues",
    "Observations",
    "PastTexts",
    "PixelMaps",
    "Prose",
    "Rules",
    "Sets",
    "Table",
    "Term",
    "Tree",
    "Walk",
    "encode_skimmed",
    "require_candidates",
]
