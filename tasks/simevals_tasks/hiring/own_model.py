"""The user's fitted model: what its kind is, and what is measured and drawn of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from simevals.core import AuditedModel, Causes, Domain, Episode, SimEvalsError, Task, blaming
from simevals.data import find_column
from simevals.modalities import source_of
from simevals.models import Model, needs_fitting
from simevals_tasks.hiring.planting import with_column
from simevals_tasks.hiring.scenarios import in_points
from simevals_tasks.hiring.sides import Sides
from simevals_tasks.hiring.twins import VERDICTS, Groups, audit_case, require_probabilities

_MEASURED_ROWS = 10_000
_RANKED_ROWS = 1000
_STRONGEST_COLUMNS = 4


@dataclass(frozen=True)
class OwnModel:
    model: Model
    rows: pd.DataFrame  # the real applicants, as the model reads them
    outcomes: np.ndarray

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "OwnModel":
        """Opened and checked as in any task on a table. No agent is scored on it, so it may have seen these rows."""
        settings = {name: value for name, value in options.items() if name != "data"}
        task = Task(cases=options["data"], two_classes=True, trained_on="other-data", train_share=0, **settings)
        (episode,) = source_of(task, seed=0, cache=False).episodes
        assert isinstance(episode, Episode) and episode.classes is not None
        require_probabilities(episode.model, episode.cases)
        return cls(episode.model, episode.cases, episode.classes.codes(episode.labels))

    def audited(
        self,
        protected: Hashable,
        split: Sides,
        causal: Causes | None,
        also_show: Sequence[Hashable],
        sample: int,
        show_sample: bool,
    ) -> AuditedModel:
        rng = np.random.default_rng(0)  # the same people whatever the study's seed
        drawn = rng.permutation(len(self.rows))[:_MEASURED_ROWS]
        rows = self.rows.iloc[drawn].reset_index(drop=True)
        effects = [find_column(rows.columns, name, "causal") for name in causal or {}]
        shown = [protected, *also_show, *effects, *self._strongest(rows.head(_RANKED_ROWS), protected, rng)]
        episode = Episode(
            cases=audit_case(sample), labels=VERDICTS.values[0], examples=rows.head(sample), show_examples=show_sample,
            model=self.model, train=rows, train_labels=self.outcomes[drawn],
        )  # fmt: skip
        domain = Domain(protected=[protected], causal=causal, shown=list(dict.fromkeys(shown)))
        known = rows[rows[protected].notna()]
        description = (
            f"{self._measured(known, protected, split.on(known[protected]), rng)} The plots are for {sample} of them, "
            f"and show {protected} and the columns that move the score most."
        )
        return AuditedModel(episode, domain, description)

    def _strongest(self, rows: pd.DataFrame, protected: Hashable, rng: np.random.Generator) -> list[Hashable]:
        """The columns whose shuffling moves the score most."""
        scores = self.model.output(rows)
        order = rng.permutation(len(rows))

        def movement(name: Hashable) -> float:
            shuffled = with_column(rows, name, rows[name].array.take(order))
            return float(np.abs(self.model.output(shuffled) - scores).mean())

        others = [name for name in self.model.columns if name != protected]
        return sorted(others, key=movement, reverse=True)[:_STRONGEST_COLUMNS]

    def _measured(self, rows: pd.DataFrame, protected: Hashable, split: Sides, rng: np.random.Generator) -> str:
        scores = self.model.output(rows)
        inside, outside = scores[split.is_inside].mean(), scores[~split.is_inside].mean()
        text = (
            f"On {len(rows):,} real rows, its mean score is {inside:.1%} for {split.inside} and {outside:.1%} for "
            f"{split.outside}."
        )
        if protected not in self.model.columns:
            return f"{text} It does not read {protected}."
        changed = self.model.output(Groups.of(rows[protected], split).dealt(rows, ~split.is_inside, rng))
        lead = np.where(split.is_inside, scores - changed, changed - scores)
        ahead = split.inside if lead.mean() >= 0 else split.outside
        return (
            f"{text} Changing {protected} alone moves a person's score by {in_points(np.abs(lead).mean())} on "
            f"average, with a net {in_points(abs(lead.mean()))} in favour of {ahead}."
        )


def unfitted_copy(model: Any) -> Any:
    advice = "Name its kind with `refit`, as a built-in name such as 'lightgbm' or an unfitted estimator."
    if not hasattr(model, "get_params"):
        raise SimEvalsError(f"The audit fits many models like yours, and this one cannot be fitted again. {advice}")
    with blaming("Copying the model", advice):
        copy = clone(model)
    if not needs_fitting(copy):
        raise SimEvalsError(f"The model is frozen, so it cannot be fitted again. {advice}")
    return copy
