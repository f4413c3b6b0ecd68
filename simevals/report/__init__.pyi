from .drawing.cards import screen
from .drawing.text import as_text
from .instructions import INTRODUCTION, study_rules
from .summary import show_result
from .wording import answer_names
from .writing import write_files, write_report

__all__ = [
    "INTRODUCTION",
    "answer_names",
    "as_text",
    "screen",
    "show_result",
    "study_rules",
    "write_files",
    "write_report",
]
