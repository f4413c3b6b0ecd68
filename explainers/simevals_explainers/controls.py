"""Explanations that carry nothing, to show what the look of one is worth."""

import pandas as pd

from simevals.cases import Context
from simevals.kinds.attribution import Attribution

_IRRELEVANT_FIELDS = [
    "checksum digit", "clock millisecond", "print queue", "archive shelf", "form colour", "backup slot",
    "log line parity", "page number", "envelope size", "filing drawer", "scanner tray", "ticket letter",
]  # fmt: skip


def random(cases: pd.DataFrame, context: Context) -> Attribution:
    """Control: random weights on the case's own features."""
    weights = context.rng.normal(size=cases.shape)
    return Attribution(pd.DataFrame(weights, cases.index, cases.columns), method="random weights")


def irrelevant(cases: pd.DataFrame, context: Context) -> Attribution:
    """Control: random weights on made-up fields that the model never sees."""
    weights = context.rng.normal(size=(len(cases), len(_IRRELEVANT_FIELDS)))
    return Attribution(
        pd.DataFrame(weights, cases.index, _IRRELEVANT_FIELDS), method="random weights on made-up fields"
    )
