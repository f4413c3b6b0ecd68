"""Prose written in another environment, as an explainer that looks it up by case id."""

from dataclasses import dataclass

import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError
from simevals.core.panel import Panel
from simevals.kinds.prose import Prose
from simevals.modalities.episodes import as_cases
from simevals.plugins.case_ids import positions_by_id, require_as_many


@dataclass(frozen=True)
class ImportedProse:
    """It suits cases of any sort."""

    prose: Prose
    keyed: bool  # by its index; otherwise the texts are in the prepared order
    needs_every_case = True
    covers_every_class = True

    def __post_init__(self) -> None:
        if not any(self.prose.texts):
            raise SimEvalsError("Every text of the prose is empty. Check the file's column of explanations.")

    def __call__(self, cases: pd.DataFrame | Panel, context: Context) -> Panel:
        index, given = as_cases(cases).values.index, self.prose.values.index
        if self.keyed:
            return self.prose.take(positions_by_id(given, index, context)).with_index(index)
        require_as_many(len(given), len(index))
        return self.prose.with_index(index)
