"""The nearest rows of a table."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from simevals.core import Context
from simevals.kinds import Sets, Table
from simevals.models import TableEncoder
from simevals_explainers.neighbours.outcomes import outcomes_of


def similar_rows(cases: pd.DataFrame, context: Context, searched: np.ndarray, count: int) -> Sets:
    """`searched` holds positions among the training rows."""
    train = context.require_train()
    past = train.iloc[searched][[name for name in cases.columns if name in train]]
    encoder = TableEncoder(for_trees=False).fit(past)
    search = NearestNeighbors(n_neighbors=min(count, len(past)), algorithm="brute").fit(encoder.transform(past))
    nearest = search.kneighbors(encoder.transform(cases), return_distance=False)
    used, rows = np.unique(nearest, return_inverse=True)
    members = past.iloc[used].reset_index(drop=True)
    name, outcomes = outcomes_of(context, searched[used])
    members.insert(0, f"<{name}>" if name in members else name, outcomes)
    method = f"{nearest.shape[1]} nearest of {len(past):,} training rows, on standardised features"
    return Sets(pd.DataFrame(index=cases.index), Table(members), rows.reshape(nearest.shape), "past case", method)
