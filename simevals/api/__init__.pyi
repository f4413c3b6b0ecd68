from .evaluating import evaluate
from .explaining import explain
from .preparing import prepare
from .running import run
from .settings import EvaluateSettings, StudySettings

__all__ = ["EvaluateSettings", "StudySettings", "evaluate", "explain", "prepare", "run"]
