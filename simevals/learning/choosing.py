"""A choice among candidates, learned as one question for each: is this the answer?"""

from collections.abc import Callable

import numpy as np

from simevals.core.folds import CrossValidation, Predictions


def choose(options: np.ndarray, design: CrossValidation, fit: Callable[[CrossValidation], Predictions]) -> Predictions:
    """`options[case, row]` is the candidate that each of a case's rows describes."""
    width = options.shape[1]
    weights, groups, folds, learned, scored = (
        np.repeat(per_case, width)
        for per_case in (design.weights, design.groups, design.folds, design.learned, design.scored)
    )
    is_answer = (options == design.labels[:, None]).ravel().astype(int)
    apart = fit(CrossValidation(is_answer, weights, groups, 2, folds, learned, scored))
    chances = np.concatenate([apart.probabilities[None], apart.members])[..., 1].reshape(-1, *options.shape)
    chances = np.take_along_axis(
        chances / chances.sum(axis=2, keepdims=True), np.argsort(options, axis=1)[None], axis=2
    )
    return Predictions(chances[0], chances[1:])
