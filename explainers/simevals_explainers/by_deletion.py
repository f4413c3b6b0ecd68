"""What SHAP and LIME share on text: weighing the units of each document by deleting some."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from simevals.core import Context, generator
from simevals.data import Span, Unit, units
from simevals.kinds import Documents, Highlight, Mark
from simevals.modalities import Classifier, Game, TextModel, require_text_model

_MOST_WORDS = 1000  # different ones in a classifier's text; a longer one goes by sentences, unless told otherwise
_PATIENCE, _LONG_WAIT = 20, 1800  # seconds: before the pace is judged, and of a job that is worth a warning


@dataclass(frozen=True)
class WordWeights:
    weights: np.ndarray
    error: float = np.nan  # as a share of the weights' length, if it was measured


Estimator = Callable[[Game], WordWeights]


def weigh_units(
    cases: Documents,
    context: Context,
    unit: Unit | None,
    prepare: Callable[[int, np.random.Generator], Estimator],
    method: str,
) -> Highlight:
    """`prepare(count, rng)` draws the samples once for all documents with that many units."""
    model = require_text_model(context)
    seed = int(context.rng.integers(2**31))
    unit_of = {document: unit or _usual_unit(model, document) for _, document in cases.pairs()}
    spans = {document: units(document, its_unit) for document, its_unit in unit_of.items()}
    by_count = defaultdict(list)
    for query, document in dict.fromkeys(cases.pairs()):
        by_count[len(spans[document])].append((query, document))
    estimates = {pair: WordWeights(np.empty(0)) for pair in by_count.pop(0, [])}
    pace = _Pace(sum(count * len(document) for count, pairs in by_count.items() for _, document in pairs))
    for count, pairs in by_count.items():
        estimate = prepare(count, generator(seed, count))
        for query, document in pairs:
            estimates[query, document] = estimate(model.game(query, document, spans[document], unit_of[document]))
            pace.advance(count * len(document))

    method = f"{method} over {unit or model.unit}"
    if set(unit_of.values()) != {unit or model.unit}:
        method += f", or sentences past {_MOST_WORDS:,} different words"
    marks = (shared_marks(spans[document], estimates[query, document].weights) for query, document in cases.pairs())
    if not isinstance(model, Classifier):
        return Highlight.of(cases, marks, method)
    errors = np.reshape([estimates[pair].error for pair in cases.pairs()], cases.documents.shape)
    return replace(Highlight.of(cases, marks, method + model.on_long_texts), errors=errors)


def _usual_unit(model: TextModel, document: str) -> Unit:
    is_too_long = isinstance(model, Classifier) and len(units(document, "words")) > _MOST_WORDS
    return "sentences" if is_too_long else model.unit


def shared_marks(spans: Sequence[Sequence[Span]], weights: np.ndarray) -> list[Mark]:
    """A word's weight is shared among its occurrences, so that the marks still add up."""
    return sorted(
        (*span, weight / len(occurrences))
        for occurrences, weight in zip(spans, weights.tolist(), strict=True)
        for span in occurrences
    )


class _Pace:
    """Warns once, and early, of a job that will take very long."""

    def __init__(self, work: int) -> None:
        self._work = work
        self._done = 0
        self._started = monotonic()
        self._has_warned = False

    def advance(self, work: int) -> None:
        self._done += work
        elapsed = monotonic() - self._started
        left = elapsed * (self._work - self._done) / self._done
        if elapsed > _PATIENCE and left > _LONG_WAIT and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"At this pace, explaining these texts takes another {left / 3600:,.1f} hours. It is quicker with "
                'fewer `cases`, with `unit` = "sentences", or on a GPU.',
                stacklevel=1,
            )
