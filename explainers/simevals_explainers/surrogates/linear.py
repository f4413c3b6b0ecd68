import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, orthogonal_mp

from simevals.core import Context
from simevals.kinds import MISSING, LinearModel, Term
from simevals.models import Model, require_model
from simevals.plugins import explains
from simevals_explainers.log_odds import clipped_log_odds
from simevals_explainers.surrogates.fitting import Sample, agreement, candidate_terms, design, variance_explained

_WEAK_PENALTY = 1e-2  # keeps the weights finite where the model gives only 0 and 1
_NEGLIGIBLE = 1e-6  # of the outputs' spread


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class LinearSurrogate:
    """A few weights that imitate the model, to multiply by the case's values."""

    terms: PositiveInt = 6
    rows: PositiveInt = 20_000

    def __call__(self, cases: pd.DataFrame, context: Context) -> LinearModel:
        model = require_model(context)
        sample = Sample.of(context, self.rows)
        is_probability = model.scale(cases) == "probability"
        gapped = {name for rows in (cases, sample.fitted, sample.held_back) for name in rows.columns[rows.isna().any()]}
        weights, base = self._fit(sample.fitted[model.columns], model.output(sample.fitted), is_probability, gapped)
        shown = LinearModel.of(
            cases,
            weights,
            base,
            scale="log-odds" if is_probability else "raw",
            method=f"linear surrogate of the same model, with up to {self.terms} terms",
        )
        estimates = LinearModel.of(sample.held_back, weights, base).outputs()
        positive = model.classes.names[-1] if is_probability and model.classes else ""
        return replace(shown, score_for=positive, measured=_fidelity(model, sample.held_back, estimates))

    def _fit(
        self, rows: pd.DataFrame, outputs: np.ndarray, is_probability: bool, gapped: set[Hashable]
    ) -> tuple[dict[Hashable, float], float]:
        """Choose terms one at a time by orthogonal matching pursuit, then fit their weights together."""
        terms = candidate_terms(rows)
        numbers = design(terms, rows)
        means = np.nanmean(numbers, axis=0)
        spreads = np.nanstd(numbers, axis=0)
        standard = np.nan_to_num((numbers - means) / np.where(spreads > 0, spreads, 1))
        targets = clipped_log_odds(outputs) if is_probability else outputs
        chosen = _choose(standard, targets, self.terms)
        if not len(chosen):
            return {}, float(targets.mean())
        slopes, centre = _slopes(standard[:, chosen], outputs, is_probability)
        weights: dict[Term, float] = {}
        for place, slope in zip(chosen, slopes, strict=True):
            # The weights as people will see them; the base then makes up for the rounding.
            term = terms[place]
            weight = _rounded(slope / spreads[place])
            weights[term] = weights.get(term, 0.0) + weight
            if term.level is None and term.feature in gapped:
                # The fit took a missing number as the mean, and the reader takes it as 0.
                missing = Term(term.feature, MISSING)
                weights[missing] = _rounded(weights.get(missing, 0.0) + weight * means[place])
        weights = {term: _rounded(weight) for term, weight in weights.items()}
        average = np.nan_to_num(design(list(weights), rows)).mean(axis=0) @ np.array(list(weights.values()))
        decimals = 2 - int(np.floor(np.log10(targets.std())))  # as fine as three digits of the outputs' spread
        return {str(term): weight for term, weight in weights.items()}, round(float(centre - average), decimals)


def _choose(standard: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    if not standard.shape[1] or not np.ptp(targets):
        return np.empty(0, dtype=int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended prematurely")  # fewer terms were enough
        slopes = orthogonal_mp(
            standard / np.maximum(np.linalg.norm(standard, axis=0), 1e-300),
            (targets - targets.mean()) / np.linalg.norm(targets - targets.mean()),
            n_nonzero_coefs=min(count, standard.shape[1]),
        )
    return np.flatnonzero(np.abs(slopes) > _NEGLIGIBLE)


def _slopes(standard: np.ndarray, outputs: np.ndarray, is_probability: bool) -> tuple[np.ndarray, float]:
    if not is_probability:
        line = LinearRegression().fit(standard, outputs)
        return line.coef_, float(line.intercept_)
    # Each row counts towards both classes, in proportion to the model's probabilities.
    twice = np.vstack([standard, standard])
    classes = np.repeat([0, 1], len(standard))
    curve = LogisticRegression(C=1 / _WEAK_PENALTY, solver="newton-cholesky", tol=1e-8)
    curve.fit(twice, classes, sample_weight=np.r_[1 - outputs, outputs])
    return curve.coef_[0], float(curve.intercept_[0])


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _fidelity(model: Model, rows: pd.DataFrame, estimates: np.ndarray) -> dict[str, float]:
    if model.scale(rows) != "probability":
        return variance_explained(model.output(rows), estimates)
    measured = variance_explained(model.output(rows), expit(estimates))
    if model.classes is not None and len(model.classes) == 2:
        measured |= agreement(model.decisions(rows) == 1, expit(estimates) > (model.threshold or 0.5))
    return measured
