from .intervals import Estimate, Scorer
from .metrics import get_metric, ratio
from .regret import PercentDollarRegret

__all__ = ["Estimate", "PercentDollarRegret", "Scorer", "get_metric", "ratio"]
