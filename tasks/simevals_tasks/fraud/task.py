from typing import Unpack

from simevals.core import Task
from simevals.scoring import PercentDollarRegret
from simevals_tasks.shop import simulate_orders
from simevals_tasks.tables import ColumnName, TableOptions, table_task

_SHOP = {"label": "is_fraud", "truth": "true_risk", "time": "time"}


def fraud(*, amount: ColumnName | None = None, **options: Unpack[TableOptions]) -> Task:
    """Approve or decline a transaction, given its details and a model's score."""
    amount = "amount" if amount is None and options.get("data") is None else amount
    return table_task(
        options, simulate_orders, 6000, _SHOP, name="fraud", question="Is this transaction fraudulent?",
        two_classes=True, max_cases=20_000, metric="auc" if amount is None else PercentDollarRegret(amount),
    )  # fmt: skip
