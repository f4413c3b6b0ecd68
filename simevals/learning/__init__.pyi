from .agent import Agent, keeps_splits_apart, separate_stages
from .logistic import fit_logistic, to_logits
from .ordinal import OrdinalLoss
from .prompted import Prompted
from .quantity_split import QuantitySplit
from .respondent import Population, Respondent
from .sessions import Briefing, Lessons, Responses, Sessions
from .split import Split

__all__ = [
    "Agent",
    "Briefing",
    "Lessons",
    "OrdinalLoss",
    "Population",
    "Prompted",
    "QuantitySplit",
    "Respondent",
    "Responses",
    "Sessions",
    "Split",
    "fit_logistic",
    "keeps_splits_apart",
    "separate_stages",
    "to_logits",
]
