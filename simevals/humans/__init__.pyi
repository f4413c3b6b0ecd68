from .comparing import Comparison, compare
from .exporting import Exported, export
from .planning import PowerPlan, plan

__all__ = ["Comparison", "Exported", "PowerPlan", "compare", "export", "plan"]
