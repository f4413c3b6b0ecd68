"""Weights that the reader multiplies by the case's values, and adds up."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card, Grid, Run
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.face_value import Answers, FaceValue
from simevals.core.panel import Feature
from simevals.core.predictor import Scale
from simevals.core.screen import Screen
from simevals.core.values import as_text, round_significant, sum_and_selection
from simevals.core.view import View
from simevals.kinds.for_class import ForClass
from simevals.kinds.shown_model import ShownModel, Term, features_read, require_one_each, with_case_values

_WEIGHT = "weight/"
_LOW = "low/"
_HIGH = "high/"
_BASE = "base"
_EXTRA_BASE_DIGITS = 3  # the base may have to cancel large terms, as with a year

Weights = Mapping[Hashable, float]


@dataclass(frozen=True, eq=False)
class LinearModel(ShownModel, ForClass):
    """A linear model, for all the cases or for each. `base` plus a case's `terms` is its output on `scale`.

    Args:
        partial: Some terms are hidden, so the rest do not add up to the output.

    >>> rows = pd.DataFrame({"baths": [1, 2], "view": ["park", "street"]})
    >>> prices = LinearModel.of(rows, {"baths": 350, "view=park": 90}, base=-60)
    >>> prices.outputs().tolist()
    [380.0, 640.0]
    """

    scale: Scale = "raw"
    partial: bool = False  # some terms are hidden, so the rest do not add up to the output

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        weights: Weights | Sequence[Weights],
        base: float | Sequence[float] | np.ndarray = 0.0,
        ranges: Mapping[Hashable, Sequence[float]] | None = None,
        *,
        scale: Scale = "raw",
        method: str = "",
    ) -> Self:
        """
        Args:
            rows: The cases.
            weights: By `feature` or `feature=level`; or a list of such mappings, one for each case. A missing number
                adds nothing, unless `feature=(missing)` has a weight.
            base: What the sum starts from, for all the cases or for each.
            ranges: For a feature, the `(low, high)` that is scaled to run from 0 to 1 before it is multiplied.
            scale: What the sum is: "probability", "log-odds" or "raw".
            method: How the model was made, for the report.
        """
        shared = isinstance(weights, Mapping) and np.ndim(base) == 0
        copies = 1 if shared else len(rows)
        each = [weights] * copies if isinstance(weights, Mapping) else list(weights)
        if not shared:
            require_one_each(each, rows, "sets of weights")
        with blaming("Reading a linear model", "Give numbers as weights, and one base or one for each case."):
            names = list(dict.fromkeys(name for model in each for name in model))
            given = np.array([[model.get(name, 0.0) for name in names] for model in each], dtype=float)
            bases = np.broadcast_to(np.asarray(base, dtype=float), len(each))
        if not (np.isfinite(given).all() and np.isfinite(bases).all()):
            raise SimEvalsError("A linear model has NaN or infinite weights. Give finite numbers.")
        terms = [Term.named(name, rows.columns) for name in names]
        used = features_read(terms, rows)
        columns = {_BASE: bases} | {f"{_WEIGHT}{term}": column for term, column in zip(terms, given.T, strict=True)}
        for name, (low, high) in (ranges or {}).items():
            if not -np.inf < low < high < np.inf:
                raise SimEvalsError(f"The range of {name!r} is {low} to {high}. Give a low end, then a higher one.")
            if Term.named(name, rows.columns) in terms:
                columns |= {
                    f"{_LOW}{name}": np.full(len(each), low, float),
                    f"{_HIGH}{name}": np.full(len(each), high, float),
                }
        return cls(with_case_values(pd.DataFrame(columns), used), list(used.columns), method, shared, scale=scale)

    @property
    def weights(self) -> pd.DataFrame:
        """For each case, the weights by `feature` or `feature=level`."""
        names = [name for name in self.values.columns if name.startswith(_WEIGHT)]
        return self.values[names].fillna(0.0).set_axis([name.removeprefix(_WEIGHT) for name in names], axis=1)

    @property
    def base(self) -> np.ndarray:
        return self.values[_BASE].to_numpy(dtype=float)

    @property
    def ranges(self) -> dict[str, pd.DataFrame]:
        """For each feature that is scaled, every case's low and high end."""
        scaled = [str(term) for term in self._terms if f"{_LOW}{term}" in self.values]
        return {name: self.values[[f"{_LOW}{name}", f"{_HIGH}{name}"]] for name in scaled}

    def inputs(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """What each of the `weights` is multiplied by: a number, scaled if it has a range, or a level's 0 or 1."""
        rows = self.rows if rows is None else rows
        require_one_each(range(len(self.values)), rows, "linear models")
        columns = {}
        for term in self._terms:
            numbers = term.read(rows)
            if f"{_LOW}{term}" in self.values:
                low = self.values[f"{_LOW}{term}"].fillna(0.0).to_numpy()
                high = self.values[f"{_HIGH}{term}"].fillna(1.0).to_numpy()
                numbers = (numbers - low) / (high - low)
            columns[str(term)] = np.nan_to_num(numbers)
        return pd.DataFrame(columns, self.values.index, dtype=float)

    def terms(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each feature's weight times its value. `rows` has one for each case, and is the cases' own by default."""
        return self._by_feature(self.weights.to_numpy() * self.inputs(rows).to_numpy())

    def outputs(self, rows: pd.DataFrame | None = None) -> np.ndarray:
        """The base plus the terms."""
        return self.base + self.terms(rows).to_numpy().sum(axis=1)

    def limited(self, view: View) -> Self:
        """Part of a model would be false, so `top_k` does not shorten it."""
        hidden = view.hidden_among(self.features)
        of_hidden = [term for term in self._terms if term.feature in hidden]
        dropped = [f"{part}{term}" for term in of_hidden for part in (_WEIGHT, _LOW, _HIGH)]
        shown = replace(self, values=self.values.drop(columns=dropped, errors="ignore"))
        shown = shown._beside(self.rows.drop(columns=hidden))
        weights = shown.weights.to_numpy(dtype=float)
        if view.sign_only:
            shown = shown._with(np.sign(weights), np.zeros(len(weights)))
        else:
            base = round_significant(self.base, view.digits + _EXTRA_BASE_DIGITS)
            shown = shown._with(round_significant(weights, view.digits), base)
        return replace(shown, partial=self.partial or bool(hidden) or view.sign_only)

    def encode(self) -> list[Feature]:
        """The model itself, and what a reader could work out from it: each term, and their sum."""
        weights = zip(self._terms, self.weights.to_numpy().T, strict=True)
        features = [Feature(self.base), *(Feature(column, term.feature) for term, column in weights)]
        if self.applied:
            terms = self.terms()
            features += [Feature(column.to_numpy(), name) for name, column in terms.items()]
            features.append(Feature(self.base + terms.to_numpy().sum(axis=1)))
        return features + self.encode_explained()

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """Another case's model may be the very same, so each feature's weights also get a random sign, case by case.

        The base moves so that the average case keeps its output. The sum is then unrelated to the real one.
        """
        dealt = self._dealt(donors)
        if not self.applied:
            return dealt
        signs = rng.choice([-1.0, 1.0], (len(donors), len(self.features)))
        weights = dealt.weights.to_numpy(dtype=float)
        flipped = weights * signs[:, self._feature_positions] + 0.0  # which turns -0 into 0
        base = dealt.base + (weights - flipped) @ dealt.inputs().mean().to_numpy()
        return dealt._with(flipped, round_significant(base, View().digits + _EXTRA_BASE_DIGITS))

    def draw(self, case: int) -> list[tuple[str, str]]:
        weights = self.weights.iloc[case]
        lines = [(str(name), f"{weight:+g}") for name, weight in weights[weights != 0].items()]
        return [("start from", f"{self.base[case]:g}"), *lines]

    def card(self, screen: Screen) -> Card:
        """The products and their sum are left to the reader."""
        weights = self.weights.iloc[0]
        shown = [term for term in self._terms if weights[str(term)]]
        values = self._values_in_words(shown) if self.applied else [[] for _ in shown]
        rows = [
            [Run(self._name_in_words(term)), *value, Run(f"{weights[str(term)]:+g}")]
            for term, value in zip(shown, values, strict=True)
        ]
        header = ["feature", "value", "weight"] if self.applied else ["feature", "weight"]
        if self.partial:
            note = f"Part of a simple stand-in for the model. Positive weights raise {self._score_in_words(screen)}."
            return Card.explanation(Grid(header, rows), note=note)
        note = f"Start from {self.base[0]:g}, and add each value times its weight. {self._total_in_words(screen)}"
        return Card.explanation(Grid(header, rows), note=note)

    def _name_in_words(self, term: Term) -> str:
        if f"{_LOW}{term}" in self.values and pd.notna(self.values[f"{_LOW}{term}"].iloc[0]):
            low, high = (as_text(self.values[f"{end}{term}"].iloc[0]) for end in (_LOW, _HIGH))
            return f"{term} ({low} counts as 0, and {high} as 1)"
        return str(term) if term.level is None else f"{term.feature} is {term.level}"

    def _values_in_words(self, terms: list[Term]) -> list[list[Run]]:
        inputs = self.inputs().iloc[0]
        rows = self.rows
        cells = []
        for term in terms:
            number = inputs[str(term)]
            text = as_text(rows[term.feature].iloc[0])
            if term.level is not None:
                text = "yes" if number else "no"
            cells.append([Run(text if text == as_text(number) else f"{text}, counts as {round(number, 3):zg}")])
        return cells

    def _total_in_words(self, screen: Screen) -> str:
        score = self._score_in_words(screen)
        if self.explained is not None and pd.notna(self.explained[0]):
            score = f"the model's score{self.for_explained_class(screen)}"
        if self.scale == "log-odds":
            return f"The higher the total, the higher {score}. A total of 0 means a score of about 0.5."
        return f"The total estimates {score}."

    def about_all(self) -> Self | None:
        return super().about_all() if self.explained is None else None

    def salience(self) -> pd.DataFrame:
        """How far each feature usually moves the sum."""
        spread = self.inputs().std(ddof=0).to_numpy() if self.applied else 1.0
        return self._by_feature(self.weights.abs().to_numpy() * spread)

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """Each term takes a product and a sum. A probability speaks for its class only above one half."""
        if not self.applied or self.partial:
            return None
        terms = self.terms(rows).to_numpy()
        base = self.base - 0.5 if self.scale == "probability" else self.base
        return FaceValue(np.column_stack([terms, base]), self.towards(answers), 2 * np.count_nonzero(terms, axis=1))

    def side_channels(self) -> dict[str, np.ndarray]:
        """Of the weights, not the terms: applying the model to the case is what it is shown for."""
        return sum_and_selection(np.column_stack([self.weights.to_numpy(), self.base]))

    @property
    def _terms(self) -> list[Term]:
        names = [name.removeprefix(_WEIGHT) for name in self.values.columns if name.startswith(_WEIGHT)]
        return [Term.named(name, self.features) for name in names]

    @property
    def _feature_positions(self) -> np.ndarray:
        return np.array([self.features.index(term.feature) for term in self._terms], dtype=int)

    def _by_feature(self, by_term: np.ndarray) -> pd.DataFrame:
        sums = by_term @ np.eye(len(self.features))[self._feature_positions]
        return pd.DataFrame(sums, self.values.index, self.features, dtype=float)

    def _with(self, weights: np.ndarray, base: np.ndarray) -> Self:
        values = self.values.assign(**{_BASE: base})
        values[[f"{_WEIGHT}{term}" for term in self._terms]] = weights
        return replace(self, values=values)
