"""Every screen of a study, and the order in which each participant meets them."""

import secrets
from collections.abc import Sequence

import numpy as np
import pandas as pd

from simevals.humans.design import Design
from simevals.humans.key import CHECK, PRACTICE, SCREEN, TEST
from simevals.humans.sampling import CasePool


def screen_table(pool: CasePool, design: Design, arms: Sequence[str], practice: int, checks: int) -> pd.DataFrame:
    """A row for each case under each arm. Its code is random, and so is the rows' order, so neither tells anything."""
    practised, checked, left = pool.set_aside(practice, checks, design.blocks)
    known, tested = pool.cases.set_index("case", drop=False), pool.test_sets(left, design.sets, design.block)
    # A check asks for each answer in turn, whatever its case, so that always pressing one button fails.
    checking = known.loc[checked].assign(kind=CHECK, set=np.arange(checks), truth=np.arange(checks) % len(pool.mix))
    parts = [
        part.assign(arm=arm)
        for place, arm in enumerate(arms)
        for part in (
            known.loc[practised[place % design.blocks]].assign(kind=PRACTICE, set=0),
            checking,
            tested.assign(kind=TEST),
        )
    ]
    screens = pd.concat(parts, ignore_index=True)[["kind", "arm", "set", "case", "row", "group", "weight", "truth"]]
    screens.insert(0, SCREEN, [f"s{secrets.token_hex(6)}" for _ in range(len(screens))])
    # An index of text may be people's names. The run's own `cases` table still has it, by `case`.
    rows = screens["row"].map(str) if pd.api.types.is_numeric_dtype(screens["row"]) else ""
    return screens.assign(truth=screens["truth"] + 1, row=rows).sort_values(SCREEN, ignore_index=True)


def sequence_table(
    screens: pd.DataFrame, design: Design, arms: Sequence[str], sequences: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Each block is its arm's practice and then one set of cases, shuffled, with any checks among them."""
    codes = {
        key: group[SCREEN].to_numpy() for key, group in screens.sort_values("case").groupby(["kind", "arm", "set"])
    }
    checks, rows = screens.loc[screens["kind"] == CHECK, "set"].nunique(), []
    places = (np.arange(checks) + 1) * design.trials // (checks + 1)
    for slot, blocks in enumerate(np.stack(design.assignment(sequences), axis=-1), 1):
        steps = []
        for block, (arm, own_set) in enumerate((arms[arm], own_set) for arm, own_set in blocks):
            steps += [(block, arm, PRACTICE, code) for code in rng.permutation(codes.get((PRACTICE, arm, 0), []))]
            for trial, code in enumerate(rng.permutation(codes[TEST, arm, own_set]), block * design.block):
                steps += [(block, arm, CHECK, codes[CHECK, arm, check][0]) for check in np.flatnonzero(places == trial)]
                steps.append((block, arm, TEST, code))
        rows += [(slot, position, block + 1, *rest) for position, (block, *rest) in enumerate(steps, 1)]
    return pd.DataFrame(rows, columns=["slot", "position", "block", "arm", "kind", SCREEN])
