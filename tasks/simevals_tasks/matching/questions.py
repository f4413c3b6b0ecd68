"""Questions among similar documents, and the hard ones among them, which no shortcut answers."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import rankdata

from simevals.data import paired_products

_NEIGHBOURS = 8
_CELLS_AT_ONCE = 2**24
_COPY = 0.95  # documents this alike are versions of one, and either would be a right answer
_ROUNDS = 3
_PER_ANSWER = 8


def nearest(vectors: sparse.csr_array, seeds: np.ndarray, count: int) -> np.ndarray:
    """Each seed's most similar documents, searched a chunk of seeds at a time."""
    columns, found = vectors.T.tocsr(), []
    for chunk in np.array_split(seeds, len(seeds) * vectors.shape[0] // _CELLS_AT_ONCE + 1):
        likeness = (vectors[chunk] @ columns).toarray()
        likeness[likeness > _COPY] = -1
        found.append(np.argpartition(-likeness, count, axis=1)[:, :count].copy())
    return np.concatenate(found)


def similar_sets(vectors: sparse.csr_array, size: int, seeds: int, each: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct sets of a document and some of its neighbours. No query is involved."""
    chosen = rng.permutation(vectors.shape[0])[:seeds]
    neighbours = nearest(vectors, chosen, max(_NEIGHBOURS, 2 * size))
    others = rng.permuted(np.repeat(neighbours, each, axis=0), axis=1)[:, : size - 1]
    sets = np.unique(np.sort(np.column_stack([np.repeat(chosen, each), others]), axis=1), axis=0)
    return sets[likeness_within(vectors, sets).max(axis=(1, 2)) <= _COPY]


def likeness_within(vectors: sparse.csr_array, sets: np.ndarray) -> np.ndarray:
    """Cosines between each set's members, with zeros on the diagonal."""
    likeness = np.zeros((*sets.shape, sets.shape[1]))
    for first, second in zip(*np.triu_indices(sets.shape[1], 1), strict=True):
        products = paired_products(vectors, vectors, sets[:, first], sets[:, second])
        likeness[:, first, second] = likeness[:, second, first] = products
    return likeness


def hard_questions(
    answers: np.ndarray, groups: np.ndarray, scores: np.ndarray, cues: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Positions of questions on which neither the scores nor the other cues say anything about the answer.

    A question is kept with chance (least likely candidate's probability) / (the answer's probability), which leaves
    all candidates equally likely. Picking small score gaps instead would teach an agent to distrust the top score.
    """
    inputs = _shortcut_inputs(scores, cues)
    kept = np.arange(len(answers))
    for round_ in range(_ROUNDS):  # later rounds mend what the first fit got wrong
        if round_ == 1:
            # A few documents with vague queries would otherwise be most of the evidence.
            kept = kept[pd.Series(kept).groupby(groups[kept]).cumcount().to_numpy() < _PER_ANSWER]
        chances = _choice_probabilities(inputs[kept], answers[kept])
        kept = kept[rng.random(len(kept)) < chances.min(axis=1) / chances[np.arange(len(kept)), answers[kept]]]
        if not len(kept):
            break
    return kept


def _shortcut_inputs(scores: np.ndarray, cues: list[np.ndarray]) -> np.ndarray:
    inputs = []
    for cue in (scores, *cues):
        ranks = rankdata(cue, axis=1, method="min")
        standard = (cue - cue.mean()) / (cue.std() or 1.0)
        inputs += [
            standard,
            rankdata(cue).reshape(cue.shape) / cue.size,
            *(ranks == rank for rank in range(2, cue.shape[1] + 1)),
        ]
    spread = np.ptp(inputs[0], axis=1, keepdims=True)
    inputs += [
        inputs[0] * spread,
        inputs[0] * inputs[0].mean(axis=1, keepdims=True),
        (scores == scores.max(axis=1, keepdims=True)) * spread,
    ]
    return np.stack(inputs, axis=2, dtype=float)


def _choice_probabilities(inputs: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A conditional logit, lightly penalised."""
    questions = np.arange(len(answers))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(inputs @ weights, axis=1)
        slope = np.tensordot(np.exp(logs), inputs, 2) - inputs[questions, answers].sum(axis=0)
        return weights @ weights / 2 - logs[questions, answers].sum(), slope + weights

    return softmax(inputs @ minimize(loss, np.zeros(inputs.shape[2]), jac=True, method="L-BFGS-B").x, axis=1)
