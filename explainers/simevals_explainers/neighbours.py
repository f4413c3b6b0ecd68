from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.neighbors import NearestNeighbors

from simevals.core import Context, SimEvalsError
from simevals.kinds import Sets, Table
from simevals.models import TableEncoder
from simevals.plugins import explains


@explains("tables")
@dataclass(frozen=True)
class Neighbours:
    """The most similar training cases, and how each turned out."""

    count: Annotated[int, Field(ge=1, le=50)] = 3
    rows: Annotated[int, Field(ge=1)] = 20_000  # the most training rows to search

    def __call__(self, cases: pd.DataFrame, context: Context) -> Sets:
        train = context.require_train()
        searched = np.sort(context.rng.permutation(len(train))[: self.rows])
        past = train.iloc[searched][[name for name in cases.columns if name in train]]
        encoder = TableEncoder(for_trees=False).fit(past)
        search = NearestNeighbors(n_neighbors=min(self.count, len(past)), algorithm="brute").fit(
            encoder.transform(past)
        )
        nearest = search.kneighbors(encoder.transform(cases), return_distance=False)
        used, rows = np.unique(nearest, return_inverse=True)
        members = past.iloc[used].reset_index(drop=True)
        name, outcomes = self._outcomes(context, searched[used])
        members.insert(0, f"<{name}>" if name in members else name, outcomes)
        method = f"{nearest.shape[1]} nearest of {len(past):,} training rows, on standardised features"
        return Sets(pd.DataFrame(index=cases.index), Table(members), rows.reshape(nearest.shape), "past case", method)

    def _outcomes(self, context: Context, rows: np.ndarray) -> tuple[str, np.ndarray]:
        model = context.model
        if context.labels is not None:
            if context.labels_are_numbers:
                return "outcome", context.labels[rows].astype(float)
            names = model.classes.names if model and model.classes else None
            known = context.labels.dtype.kind in "iu" and names and context.labels.max() < len(names)
            return "outcome", np.array(names)[context.labels[rows]] if known else context.labels[rows].astype(str)
        if model is None:
            raise SimEvalsError("it needs the training rows' labels, or a model. Give one.")
        return "model's output", model.output(context.require_train().iloc[rows])
