"""A kind of explanation, and an explainer that gives it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

import simevals
from simevals import blocks

ENDS = ("low", "high")


@dataclass(frozen=True, eq=False)
class Intervals(simevals.Panel):
    """For each feature, the lowest and highest output as that feature varies, in `FEATURE/low` and `FEATURE/high`."""

    features: list[str]

    cache_version = "1"  # lets its panels be cached; change it whenever a method's results would change
    holds_facts = False  # its numbers describe the model, and identify nobody

    @classmethod
    def of(cls, low: pd.DataFrame, high: pd.DataFrame) -> Self:
        return cls(low.add_suffix("/low").join(high.add_suffix("/high")), list(low.columns))

    def ends(self, feature: str) -> np.ndarray:
        return np.array([self.values[f"{feature}/{end}"].to_numpy() for end in ENDS])

    def limited(self, view: simevals.View) -> Self:
        """The widest `top_k` intervals of each case, rounded, and none of a hidden feature."""
        features = [name for name in self.features if name not in view.hidden_among(self.features)]
        low, high = (self.values[[f"{name}/{end}" for name in features]].set_axis(features, axis=1) for end in ENDS)
        count = len(features) if view.top_k == "all" else view.top_k
        is_kept = (high - low).rank(axis=1, ascending=False, method="first") <= count
        return self.of(low.where(is_kept).round(view.digits), high.where(is_kept).round(view.digits))

    def encode(self) -> list[simevals.Feature]:
        """What a person sees at a glance: each interval's ends and its width."""
        features = []
        for name in self.features:
            low, high = self.ends(name)
            features += [simevals.Feature(values, item=name) for values in (low, high, high - low)]
        return features

    def draw(self, case: int) -> list[tuple[str, str]]:
        ends = {str(name): self.ends(name)[:, case] for name in self.features}
        return [(name, f"{low:g} to {high:g}") for name, (low, high) in ends.items() if not np.isnan(low)]

    def card(self, screen: simevals.Screen) -> blocks.Card:
        texts = dict(self.draw(0))
        bars = [(str(name), texts[str(name)], *self.ends(name)[:, 0]) for name in self.features if str(name) in texts]
        note = "How low and how high the model's score could go, from 0 to 1, if only that feature were different."
        return blocks.Card.explanation(blocks.Bars(bars, zero=0), note=note)


@simevals.explains("tables", needs=("model",))
def score_range(cases: pd.DataFrame, context: simevals.Context) -> Intervals:
    """How far the score moves as each feature takes the values of 20 training rows."""
    if context.model.scale(cases) != "probability":
        raise simevals.SimEvalsError("it needs a model that gives probabilities.")
    others, outputs = context.background(20), {}
    for name in context.model.columns:
        changed = cases.iloc[np.repeat(np.arange(len(cases)), len(others))].reset_index(drop=True)
        changed[name] = others[name].iloc[np.tile(np.arange(len(others)), len(cases))].array
        outputs[name] = context.model.output(changed).reshape(len(cases), -1)
    low = pd.DataFrame({name: scores.min(axis=1) for name, scores in outputs.items()}, cases.index)
    high = pd.DataFrame({name: scores.max(axis=1) for name, scores in outputs.items()}, cases.index)
    return Intervals.of(low, high)


score_range.cache_version = "1"
