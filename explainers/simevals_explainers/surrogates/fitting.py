"""What the surrogates share: the rows that they are fitted on and tested on, as numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from simevals.core import Context, SimEvalsError, as_text
from simevals.data import Column
from simevals.kinds import MISSING, Term

_HELD_BACK = 0.2
_FEWEST_ROWS = 10
_RAREST_LEVEL = 0.01  # of the rows; a weight fitted to fewer is mostly noise


@dataclass(frozen=True)
class Sample:
    fitted: pd.DataFrame
    held_back: pd.DataFrame

    @classmethod
    def of(cls, context: Context, size: int) -> "Sample":
        rows = context.background(size)
        if len(rows) < _FEWEST_ROWS:
            raise SimEvalsError(f"it needs at least {_FEWEST_ROWS} training rows, and there are {len(rows)}.")
        order = context.rng.permutation(len(rows))
        cut = round(_HELD_BACK * len(rows))
        return cls(rows.iloc[order[cut:]], rows.iloc[order[:cut]])


def candidate_terms(rows: pd.DataFrame) -> list[Term]:
    """Each number, each common level of a category, and whether a value is missing."""
    terms = []
    for name, values in rows.items():
        if values.nunique(dropna=False) < 2:
            continue
        if Column.of(values).type != "category":
            terms.append(Term(name))
        else:
            counts = values.value_counts()
            levels = [as_text(level) for level in counts.index[counts >= _RAREST_LEVEL * len(rows)]]
            if len(levels) == values.nunique(dropna=False) == 2:
                levels = [max(levels)]  # one says it all: the same in every episode, and "yes" before "no"
            terms += [Term(name, level) for level in levels]
        if values.isna().any():
            terms.append(Term(name, MISSING))
    return terms


def design(terms: list[Term], rows: pd.DataFrame) -> np.ndarray:
    return np.array([term.read(rows) for term in terms]).reshape(len(terms), len(rows)).T


def variance_explained(outputs: np.ndarray, estimates: np.ndarray) -> dict[str, float]:
    """Nothing, for a model whose output does not vary."""
    return {"fidelity_r2": float(r2_score(outputs, estimates))} if np.ptp(outputs) > 0 else {}


def agreement(decisions: np.ndarray, estimates: np.ndarray) -> dict[str, float]:
    return {"fidelity_agreement": float(np.mean(decisions == estimates))}
