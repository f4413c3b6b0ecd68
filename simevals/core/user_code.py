"""Loading what a user names as `file.py:name`."""

import runpy
import sys
from pathlib import Path
from typing import Any

from simevals.core.errors import SimEvalsError, blaming, suggestion


def is_reference(name: str) -> bool:
    return ".py:" in name


def load_reference(name: str, kind: str) -> Any:
    file, _, attribute = name.rpartition(":")
    if not Path(file).is_file():
        raise SimEvalsError(f"There is no file {file} for the {kind} {attribute!r}. Check the path.")
    folder = str(Path(file).resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # as a script would, it may import the modules beside it
    with blaming(f"Loading {file}"):
        names = runpy.run_path(str(Path(file).resolve()))  # the whole path tells two files of one name apart
    if attribute not in names:
        public = [defined for defined in names if not defined.startswith("_")]
        raise SimEvalsError(f"{file} defines no {attribute!r}. {suggestion(attribute, public)}")
    return names[attribute]
