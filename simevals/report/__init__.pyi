from .summary import show_result
from .writing import write_files, write_report

__all__ = ["show_result", "write_files", "write_report"]
