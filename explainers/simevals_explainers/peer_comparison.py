import numpy as np
import pandas as pd

from simevals.core import Context, SimEvalsError
from simevals.data import Column
from simevals.kinds import Attribution
from simevals.plugins import explains


@explains("tables", needs=("classes",))
class PeerComparison:
    """Model-free: how unusual each value is among the legitimate training cases."""

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        train = context.require_train()
        if context.labels is None:
            raise SimEvalsError("it needs the training rows' labels, to tell which are legitimate. Give them.")
        if context.labels_are_numbers:
            raise SimEvalsError("it compares a case with the negative class, and the label is a number. Leave it out.")
        peers = train[context.labels == 0]
        surprise = {name: _surprise(values, peers[name]) for name, values in cases.items()}
        return Attribution(pd.DataFrame(surprise, cases.index), method="bits of surprise among peers", signed=False)


def _surprise(values: pd.Series, peers: pd.Series) -> np.ndarray:
    """-log2 of the share of peers that are as extreme (numbers) or as rare (categories and missing values)."""
    column = Column.of(pd.concat([peers, values]))
    codes, theirs = column.codes(values), column.codes(peers)
    missing = np.isnan(theirs).sum()
    known = np.sort(theirs[~np.isnan(theirs)])
    at_most = np.searchsorted(known, codes, "right")
    below = np.searchsorted(known, codes, "left")
    if column.type == "category":
        counts = np.sort(np.append(np.unique(known, return_counts=True)[1], missing))
        alike = np.where(np.isnan(codes), missing, at_most - below)
        as_unusual = np.append(0, np.cumsum(counts))[np.searchsorted(counts, alike, "right")]
    else:
        as_unusual = np.where(
            np.isnan(codes), missing, np.minimum(2 * np.minimum(at_most, len(known) - below), len(known))
        )
    # A number is ranked among the peers that have one.
    among = np.where(np.isnan(codes) | (column.type == "category") | (len(known) == 0), len(theirs), len(known))
    return np.log2((among + 1) / (as_unusual + 1))
