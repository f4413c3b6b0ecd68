"""Panels as columns of a run folder's table, and back."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simevals.core.panel import Panel
from simevals.kinds.named_values import NamedValues


def restore(description: Mapping[str, Any], table: pd.DataFrame, prefix: str = "", data: Panel | None = None) -> Panel:
    """The panel whose columns in `table` start with `prefix`."""
    from simevals.kinds.catalogue import KINDS

    names = [name for name in table.columns if name.startswith(prefix)]
    stored = table[names].set_axis([name.removeprefix(prefix) for name in names], axis=1)
    return KINDS.get(description["kind"], NamedValues).restored(stored, description, data)
