from . import seeds
from .domain import Causes, Domain, Foil
from .episode import Context, Episode, Outcomes
from .errors import Problems, SimEvalsError, blaming, import_extra, listing, suggestion
from .labels import Classes
from .metric import Metric
from .panel import Feature, Panel, as_text
from .predictor import ModelScale, Predictor
from .quantity import Quantity
from .score import Affinities, Score
from .seeds import generator, row_seeds
from .spellings import plain
from .target import LabelType, Target
from .task import Source, Task
from .view import View

__all__ = [
    "Affinities",
    "Causes",
    "Classes",
    "Context",
    "Domain",
    "Episode",
    "Feature",
    "Foil",
    "LabelType",
    "Metric",
    "ModelScale",
    "Outcomes",
    "Panel",
    "Predictor",
    "Problems",
    "Quantity",
    "Score",
    "SimEvalsError",
    "Source",
    "Target",
    "Task",
    "View",
    "as_text",
    "blaming",
    "generator",
    "import_extra",
    "listing",
    "plain",
    "row_seeds",
    "seeds",
    "suggestion",
]
