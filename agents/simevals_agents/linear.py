from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field

from simevals.learning import Agent, Split, keeps_splits_apart

if TYPE_CHECKING:
    from optuna import Trial

_PRIOR_WIDTHS = (0.01, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 3.0)


@dataclass(frozen=True)
class Linear(Agent):
    """Logistic regression, ordinal for a number, along a path of penalties."""

    sparsity: Annotated[float, Field(ge=0, le=2)] = 1.0  # 0 is ridge; 1 is close to the lasso

    label_types = ("classes", "number")

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        return map(list, zip(*map(self._path, splits), strict=True))

    def suggest(self, trial: "Trial") -> Self:
        return replace(self, sparsity=trial.suggest_float("sparsity", 0, 2))

    def _path(self, split: Split) -> Iterator[np.ndarray]:
        train, held_out = (
            np.column_stack([np.ones(len(cases), np.float32), split.inputs(cases)])
            for cases in (split.train, split.held_out)
        )
        train_offset = split.offset(split.train)
        offset = split.offset(split.held_out)
        coefficients = np.zeros((train.shape[1], split.outputs))
        for width in np.outer(_PRIOR_WIDTHS, split.units):
            # Inputs that mattered at the last stage are penalised less at this one.
            variance = width**2 * (0.25 + np.abs(coefficients) / width) ** self.sparsity
            variance[0] = 1.0
            coefficients = split.fit_linear(train, offset=train_offset, precision=1 / variance, start=coefficients)
            yield offset + held_out @ coefficients
