from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.core import Context
from simevals.kinds import Documents, Images, Sets
from simevals.plugins import explains
from simevals_explainers.neighbours.images import similar_images
from simevals_explainers.neighbours.tables import similar_rows
from simevals_explainers.neighbours.texts import similar_texts


@explains("tables", "text", "images", needs=("single",))
@dataclass(frozen=True)
class Neighbours:
    """The most similar training cases, and how each turned out."""

    count: Annotated[int, Field(ge=1, le=50)] = 3
    rows: Annotated[int, Field(ge=1)] = 20_000  # the most training rows to search

    def __call__(self, cases: pd.DataFrame | Documents | Images, context: Context) -> Sets:
        searched = np.sort(context.rng.permutation(len(context.require_train()))[: self.rows])
        if isinstance(cases, Documents):
            return similar_texts(cases, context, searched, self.count)
        if isinstance(cases, Images):
            return similar_images(cases, context, searched, self.count)
        return similar_rows(cases, context, searched, self.count)
