from typing import Any

import numpy as np
from pydantic import PositiveInt

from simevals.errors import SimEvalsError
from simevals.scoring.regret import PercentDollarRegret
from simevals.task import Task
from simevals_tasks.fraud.simulator import simulate_orders

ColumnName = str | int


def fraud(
    *,
    data: Any = None,
    label: ColumnName | None = None,
    positive: Any = None,
    amount: ColumnName | None = None,
    time: ColumnName | None = None,
    group: ColumnName | None = None,
    subgroup: ColumnName | None = None,
    drop: list[ColumnName] | ColumnName | None = None,
    keep: list[ColumnName] | ColumnName | None = None,
    model: Any = "lightgbm",
    trained_on: Any = None,
    allow_pickle: bool = False,
    columns: list[str] | None = None,
    train_share: float | None = None,
    cases: PositiveInt | None = None,
) -> Task:
    """Approve or decline a transaction, given its details and a model's score."""
    synthetic, truth = data is None, None
    if synthetic:
        if label is not None:
            raise SimEvalsError("`label` names a column of your own table. Give the table with `data` (--data).")
        # The shop is a fixed data set, so that the study's seed means what it does for real data.
        data = simulate_orders(2 * (cases or 6000), np.random.default_rng(0))
        label, truth, amount, time, cases = "is_fraud", "true_risk", amount or "amount", time or "time", None
    return Task(
        name="fraud",
        synthetic=synthetic,
        cases=data,
        label=label,
        positive=positive,
        two_classes=True,
        metric="auc" if amount is None else PercentDollarRegret(amount),
        model=model,
        trained_on=trained_on,
        allow_pickle=allow_pickle,
        columns=columns,
        train_share=train_share,
        max_cases=None if synthetic else cases or 20_000,
        time=time,
        group=group,
        subgroup=subgroup,
        truth=truth,
        drop=drop,
        keep=keep,
    )
