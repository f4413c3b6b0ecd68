"""What both matching tasks share: a set of questions as a task's source."""

from typing import Any

import numpy as np
import pandas as pd

from simevals.cache import Keys
from simevals.core import Affinities, Classes, Episode, Source
from simevals.kinds import Candidates


def choice_source(
    candidates: Candidates,
    answers: np.ndarray,
    scores: np.ndarray,
    model: Any,
    groups: np.ndarray,
    details: pd.DataFrame,
    notes: list[str],
) -> Source:
    score = Affinities(pd.DataFrame(scores, columns=candidates.documents.columns))
    episode = Episode(cases=candidates, labels=answers + 1, model=model, score=score, groups=groups, details=details)
    content = pd.concat([candidates.values, score.values.round(5), details], axis=1, ignore_index=True).assign(
        answer=answers
    )
    classes = Classes(tuple(range(1, scores.shape[1] + 1)))
    return Source([episode], classes, notes, fingerprint=Keys().of(content) or "", model_predicts_label=True)
