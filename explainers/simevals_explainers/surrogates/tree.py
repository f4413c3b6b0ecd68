from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from simevals.core import Context, SimEvalsError
from simevals.kinds import MISSING, Term, Tree
from simevals.models import require_model
from simevals.plugins import explains
from simevals_explainers.surrogates.fitting import Sample, agreement, candidate_terms, design, variance_explained

_SMALLEST_LEAF = 0.01  # of the rows

Node = dict[str, Any]


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class TreeSurrogate:
    """A small decision tree that imitates the model, to follow for the case."""

    depth: Annotated[int, Field(ge=1, le=5)] = 3
    leaves: Literal["score", "class"] | None = None  # by default the score, unless each case has its own class
    rows: PositiveInt = 20_000
    covers_every_class: ClassVar[bool] = True

    def __call__(self, cases: pd.DataFrame, context: Context) -> Tree:
        model = require_model(context)
        sample = Sample.of(context, self.rows)
        names = model.classes.names if model.scale(cases) == "probability" and model.classes else []
        gives_class = self.leaves == "class" or (self.leaves is None and model.explains_predicted)
        if gives_class and not names:
            raise SimEvalsError('its leaves cannot give a class, since the model gives a number. Use leaves = "score".')
        if not gives_class and model.explains_predicted:
            raise SimEvalsError("its leaves can give only one class's score. Name that class with `positive`.")

        def answers(rows: pd.DataFrame) -> np.ndarray:
            return np.array(names)[model.decisions(rows)] if gives_class else model.output(rows)

        nodes = self._fit(sample.fitted[model.columns], answers(sample.fitted), gives_class)
        estimates = Tree.of(sample.held_back, nodes).follow().answers
        measured = (agreement if gives_class else variance_explained)(answers(sample.held_back), estimates)
        if not gives_class and len(names) == 2:
            measured |= agreement(model.decisions(sample.held_back) == 1, estimates > (model.threshold or 0.5))
        shown = Tree.of(cases, nodes, method=f"decision tree surrogate of the same model, up to {self.depth} deep")
        return replace(shown, score_for=names[-1] if names and not gives_class else "", measured=measured)

    def _fit(self, rows: pd.DataFrame, answers: np.ndarray, gives_class: bool) -> list[Node]:
        terms = candidate_terms(rows)
        numbers = design(terms, rows) if terms else np.zeros((len(rows), 1))
        learner = DecisionTreeClassifier if gives_class else DecisionTreeRegressor
        fitted = learner(max_depth=self.depth, min_samples_leaf=_SMALLEST_LEAF, random_state=0).fit(numbers, answers)
        tree = fitted.tree_

        def subtree(node: int) -> list[Node]:
            low = int(tree.children_left[node])
            high = int(tree.children_right[node])
            if low < 0:
                value = tree.value[node, 0]
                answer = str(fitted.classes_[value.argmax()]) if gives_class else float(f"{value[0]:.3g}")
                return [{"node": node, "answer": answer}]
            below = subtree(low) + subtree(high)
            if len(below) == 2 and below[0]["answer"] == below[1]["answer"]:
                return [{"node": node, "answer": below[0]["answer"]}]  # the question would change nothing
            question = _question(terms[tree.feature[node]], numbers[:, tree.feature[node]], tree.threshold[node])
            missing = low if tree.missing_go_to_left[node] else high
            return [{"node": node, **question, "at_most": low, "above": high, "missing": missing}, *below]

        return subtree(0)


def _question(term: Term, numbers: np.ndarray, threshold: float) -> Node:
    """With the shortest threshold that divides the rows in the same way."""
    is_above = numbers.astype(np.float32) > threshold  # as scikit-learn compares them
    if not is_above.any():
        return {"feature": str(Term(term.feature, MISSING)), "threshold": 0.5}
    lowest = np.nanmax(numbers[~is_above])
    highest = numbers[is_above].min()
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 18) for value in ((lowest + highest) / 2, lowest))
    return {"feature": str(term), "threshold": next(value for value in shortened if lowest <= value < highest)}
