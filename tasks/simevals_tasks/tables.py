"""What every decision on one table shares: its options, and falling back on synthetic data."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.core import Causes, Domain, ModelScale, SimEvalsError, Task
from simevals.data import as_names

ColumnName = str | int
ColumnNames = list[ColumnName] | ColumnName | None


class DataOptions(TypedDict, total=False):
    data: Any
    label: ColumnName | None
    positive: Any
    drop: ColumnNames
    keep: ColumnNames
    columns: list[str] | None
    group: ColumnName | None
    model: Any


class TableOptions(DataOptions, total=False):
    time: ColumnName | None
    subgroup: ColumnNames
    protected: ColumnNames
    immutable: ColumnNames
    causal: Causes | None
    trained_on: Any
    model_classes: Any
    model_scale: ModelScale | None
    allow_pickle: bool
    train_share: float | None
    cases: PositiveInt | None


def table_task(
    options: Mapping[str, Any],
    simulate: Callable[[int, np.random.Generator], pd.DataFrame],
    cases: int,
    simulated: Mapping[str, Any],
    **fields: Any,
) -> Task:
    """Without `data`, agents get that many `cases` from `simulate`, and `simulated` names its columns."""
    given: dict[str, Any] = {"model": "lightgbm"}
    given |= {name: value for name, value in options.items() if value is not None or name == "model"}
    if synthetic := "data" not in given:
        if "label" in given:
            raise SimEvalsError("`label` names a column of your own table. Give the table with `data` (--data).")
        # A fixed data set, so that the study's seed means what it does for real data.
        table = simulate(2 * given.pop("cases", cases), np.random.default_rng(0))
        given = {**simulated, **given, "data": table}
        fields.pop("max_cases", None)
    protected, immutable = (as_names(given.pop(name, None)) for name in ("protected", "immutable"))
    domain = Domain(protected=protected, immutable=immutable, causal=given.pop("causal", None))
    if protected:
        given.setdefault("subgroup", protected)
    if "cases" in given:
        fields["max_cases"] = given.pop("cases")
    return Task(synthetic=synthetic, cases=given.pop("data"), domain=domain, **given | fields)
