from .plan import Plan, make_plan
from .workers import Workers, open_workers

__all__ = ["Plan", "Workers", "make_plan", "open_workers"]
