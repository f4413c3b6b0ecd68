from . import blocks, seeds
from .domain import Causes, Domain, Foil
from .episode import Context, Episode, Outcomes
from .errors import BeyondAgent, Problems, SimEvalsError, blaming, import_extra, listing, suggestion
from .face_value import Answers, FaceValue
from .labels import Classes
from .metric import Metric
from .panel import Feature, Panel
from .predictor import ModelScale, Predictor
from .quantity import Quantity
from .score import Affinities, Score
from .screen import Screen, SetScreen
from .seeds import generator, row_seeds
from .spellings import plain
from .target import LabelType, Target
from .task import Ask, AuditedModel, Source, Task
from .track_record import ForecastError, TrackRecord
from .values import as_text
from .view import View

__all__ = [
    "Affinities",
    "Answers",
    "Ask",
    "AuditedModel",
    "BeyondAgent",
    "Causes",
    "Classes",
    "Context",
    "Domain",
    "Episode",
    "FaceValue",
    "Feature",
    "Foil",
    "ForecastError",
    "LabelType",
    "Metric",
    "ModelScale",
    "Outcomes",
    "Panel",
    "Predictor",
    "Problems",
    "Quantity",
    "Score",
    "Screen",
    "SetScreen",
    "SimEvalsError",
    "Source",
    "Target",
    "Task",
    "TrackRecord",
    "View",
    "as_text",
    "blaming",
    "blocks",
    "generator",
    "import_extra",
    "listing",
    "plain",
    "row_seeds",
    "seeds",
    "suggestion",
]
