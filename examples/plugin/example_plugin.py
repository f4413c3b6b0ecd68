from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import simevals
from simevals.learning.split import Split


def biopsy(model: str = "logistic") -> simevals.Task:
    """Is this tumour malignant? Wolberg, Street and Mangasarian's data, as shipped with scikit-learn."""
    table = load_breast_cancer(as_frame=True).frame
    return simevals.Task(name="biopsy", cases=table, label="target", positive=0, model=model, metric="auc")


def z_score(cases: pd.DataFrame, context: simevals.Context) -> pd.DataFrame:
    """How many standard deviations each number lies from the training mean."""
    train = context.require_train().select_dtypes("number")
    return ((cases[train.columns] - train.mean()) / train.std()).reindex(columns=cases.columns).fillna(0)


class Centroid(simevals.Agent):
    """Favours the class whose average case is nearest."""

    cache_version = "1"  # lets its work be reused; change it whenever its results would change

    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        yield [self._logits(split) for split in splits]

    def _logits(self, split: Split) -> np.ndarray:
        members = np.eye(split.classes)[split.labels] * split.weights[:, None]
        centres = members.T @ split.inputs(split.train) / (members.sum(axis=0)[:, None] + 1)
        closeness = split.inputs(split.held_out) @ centres.T - (centres**2).sum(axis=1) / 2
        return closeness[:, 1:] - closeness[:, :1]
