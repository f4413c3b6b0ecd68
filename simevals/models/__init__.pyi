from .blocks import in_blocks
from .chance import beats_chance
from .checking import reproduces, rounding_error, same_outputs
from .encoder import TableEncoder
from .files import load_model
from .fitting import fit_model, model_notes, needs_fitting
from .linear import read_linear
from .links import SCALES, needed_margins
from .mixing import Mixer, outputs_on
from .model import Model, require_model
from .network import Network
from .outputs import Stated
from .pipelines import with_columns
from .routes import ThroughFrames
from .thresholds import last_step
from .tree_outputs import predict
from .tree_reading import is_tree_model, read_trees
from .trees import LEAF, Ensemble, Nodes, route
from .wrappers import predicting_library

__all__ = [
    "LEAF",
    "SCALES",
    "Ensemble",
    "Mixer",
    "Model",
    "Network",
    "Nodes",
    "Stated",
    "TableEncoder",
    "ThroughFrames",
    "beats_chance",
    "fit_model",
    "in_blocks",
    "is_tree_model",
    "last_step",
    "load_model",
    "model_notes",
    "needed_margins",
    "needs_fitting",
    "outputs_on",
    "predict",
    "predicting_library",
    "read_linear",
    "read_trees",
    "reproduces",
    "require_model",
    "rounding_error",
    "route",
    "same_outputs",
    "with_columns",
]
