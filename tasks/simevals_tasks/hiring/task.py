from typing import Unpack

import numpy as np
import pandas as pd

from simevals.core import Task
from simevals_tasks.hiring.simulator import CAUSES, Market, PathStrengths
from simevals_tasks.tables import TableOptions, table_task

_MARKET = {"label": "interviewed", "truth": "chance", "protected": "gender", "immutable": "age", "causal": CAUSES}


def hiring(**options: Unpack[TableOptions]) -> Task:
    """Decide whom to interview, given a résumé and a model's score."""
    return table_task(
        options, _applicants, 3000, _MARKET, name="hiring", question="Does this applicant get an interview?",
        two_classes=True, max_cases=20_000, metric="auc",
    )  # fmt: skip


def _applicants(count: int, rng: np.random.Generator) -> pd.DataFrame:
    people = Market(PathStrengths(mediator=0.5, cancelling=0.5)).draw(3 * count + 100, rng)
    return people.rows.assign(chance=people.chance, interviewed=people.interviewed)[people.applied].head(count)
