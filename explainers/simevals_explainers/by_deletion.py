"""What SHAP and LIME share on text: weighing the units of each document by deleting some."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from simevals.core import Context, generator
from simevals.data import Unit, units
from simevals.kinds import Documents, Highlight, Mark
from simevals.modalities import Game, require_text_model

Estimator = Callable[[Game], np.ndarray]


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
    unit = unit or model.unit
    spans = {document: units(document, unit) for document in dict.fromkeys(document for _, document in cases.pairs())}
    by_count = defaultdict(list)
    for query, document in dict.fromkeys(cases.pairs()):
        by_count[len(spans[document])].append((query, document))
    marks: dict[tuple[str, str], list[Mark]] = {pair: [] for pair in by_count.pop(0, [])}
    for count, pairs in by_count.items():
        estimate = prepare(count, generator(seed, count))
        for query, document in pairs:
            weights = estimate(model.game(query, document, spans[document], unit)).tolist()
            # A word's weight is shared among its occurrences, so that the marks still add up.
            marks[query, document] = sorted(
                (*span, weight / len(occurrences))
                for occurrences, weight in zip(spans[document], weights, strict=True)
                for span in occurrences
            )
    return Highlight.of(cases, (marks[pair] for pair in cases.pairs()), f"{method} over {unit}")
