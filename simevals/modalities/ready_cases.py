"""Texts or images whose labels, scores and explanations were all made elsewhere, as a task of one episode."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache.keys import Keys
from simevals.core.episode import Episode
from simevals.core.labels import Classes
from simevals.core.metric import Metric
from simevals.core.panel import Panel
from simevals.core.quantity import Quantity
from simevals.core.score import Score
from simevals.core.target import Target
from simevals.core.task import Source
from simevals.data.records import independent_groups
from simevals.data.text_copies import first_copies, first_near_copies
from simevals.modalities.questions import metric_threshold
from simevals.models.chance import check_score_order, checked_cases


@dataclass(frozen=True)
class ReadyCases:
    """A task's generator. `labels`, `groups` and `subgroup` have a value for each case."""

    cases: Panel
    labels: Any
    target: Target
    score: Score | None
    groups: Any
    subgroup: Any
    metric: str | Metric | None

    def __call__(self, rng: np.random.Generator) -> Source:
        classes = self.target if isinstance(self.target, Classes) else None
        if classes is not None and self.score is not None:
            self._check_score(self.score, classes)
        first_copy = self._first_copies()
        episode = Episode(
            cases=self.cases,
            labels=self.labels,
            score=self.score,
            classes=classes,
            groups=independent_groups(first_copy, None if self.groups is None else pd.Series(self.groups)),
            details=None if self.subgroup is None else pd.DataFrame({"subgroup": self.subgroup}),
        )
        repeats = np.sum(first_copy != np.arange(len(first_copy)))
        note = f"{repeats:,} cases repeat an earlier one, or nearly, and are kept on its side of every split."
        return Source(
            [episode],
            classes,
            [note] if repeats else [],
            fingerprint=Keys().of(episode) or "",
            model_predicts_label=True,
            threshold=metric_threshold(self.metric, classes, self.target.encode(self.labels)),
            quantity=self.target if isinstance(self.target, Quantity) else None,
        )

    def _first_copies(self) -> np.ndarray:
        cells = self.cases.values.iloc[:, 0]
        if self.cases.sort == "text":
            return first_near_copies(cells) if self.groups is None else first_copies(cells)
        copies = pd.factorize(cells)[0]
        return np.unique(copies, return_index=True)[1][copies]

    def _check_score(self, score: Score, classes: Classes) -> None:
        codes = classes.codes(self.labels)
        known = np.flatnonzero(codes >= 0)
        checked = known[checked_cases(codes[known])]
        groups = checked if self.groups is None else pd.factorize(self.groups)[0][checked]
        check_score_order(score.values.to_numpy()[checked], codes[checked], groups, classes)
