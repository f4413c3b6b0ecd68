"""Matching explanations that were made elsewhere to a study's cases."""

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, listing
from simevals.data.columns import as_id

CASE_ID = "case_id"
ADVICE = "Run `simevals prepare` with this study's data, seed and settings, and explain exactly those cases."


def positions_by_id(given_ids: pd.Index, case_ids: pd.Index, context: Context) -> np.ndarray:
    """Where each case is among those given. Training rows may be given too."""
    given = given_ids.map(as_id)
    wanted = case_ids.map(as_id)
    training = () if context.train is None else context.train.index.map(as_id)
    faults = {
        "missing": wanted.difference(given, sort=False),
        "unknown": given.difference(wanted, sort=False).difference(training, sort=False),
        "repeated": given[given.duplicated()].unique(),
    }
    if found := [f"{len(ids):,} {fault} ({listing(ids, 5)})" for fault, ids in faults.items() if len(ids)]:
        raise SimEvalsError(f"its case ids do not match: {'; '.join(found)}. {ADVICE}")
    return given.get_indexer(wanted)


def require_as_many(rows: int, cases: int) -> None:
    if rows != cases:
        raise SimEvalsError(f"it has {rows:,} rows for {cases:,} cases, and no case ids. {ADVICE}")
