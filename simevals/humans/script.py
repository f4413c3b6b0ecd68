"""Every screen of a study, and the order in which each participant meets them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.errors import SimEvalsError
from simevals.core.roles import SCORE
from simevals.humans.design import Design
from simevals.humans.key import CHECK, PRACTICE, SCREEN, TEST, Key
from simevals.humans.protocol import Defaults, advice_in
from simevals.humans.sampling import DEFAULT_CHECKS, CasePool
from simevals.results.restoring import observations_of
from simevals.results.result import Result

MAX_PARTICIPANTS = 5_000
MAX_PRACTICE = 200
MAX_CHECKS = 50
DEFAULT_SEQUENCES = 120  # at least this many


@dataclass(frozen=True, eq=False)
class Script:
    """A study before it is drawn. A rehearsal takes the very one that an export writes."""

    arms: list[str]
    design: Design
    mix: str
    seed: int
    pool: CasePool
    screens: pd.DataFrame
    steps: pd.DataFrame

    @classmethod
    def of(
        cls,
        result: Result,
        arms: list[str],
        *,
        design: str,
        participants: int | None,
        trials: int | None,
        cases: int | None,
        practice: int | None,
        checks: int = DEFAULT_CHECKS,
        mix: str | None = None,
        seed: int,
    ) -> Self:
        """The options are those of `export`."""
        defaults = Defaults.of(result)
        practice = defaults.practice if practice is None else practice
        mix = mix or defaults.mix
        check_range("practice", practice, 0, MAX_PRACTICE)
        check_range("checks", checks, 0, MAX_CHECKS)
        check_range("participants", participants, len(arms), MAX_PARTICIPANTS)
        pool = CasePool.of(result, seed, mix)
        blocks = len(arms) if design == "within" else 1
        room = pool.room(practice, checks, blocks)
        layout = Design.of(len(arms), design, trials or max(min(defaults.trials, room), blocks), cases, room)
        sequences = layout.cycle * -(-(participants or DEFAULT_SEQUENCES) // layout.cycle)
        screens = screen_table(pool, layout, arms, practice, checks)
        steps = sequence_table(screens, layout, arms, sequences, seeds.generator(seed, "sequences"))
        return cls(arms, layout, mix, seed, pool, _with_marks(result, screens), steps)

    @property
    def sequences(self) -> int:
        return int(self.steps["slot"].max())

    def key(self, result: Result, options: list[str]) -> Key:
        settings = {
            "arms": self.arms,
            "design": "within" if self.design.within else "between",
            "trials": self.design.trials,
            "cases": self.design.cases,
            "mix": self.mix,
            "seed": self.seed,
        }
        screens = self.screens.drop(columns="set").astype(object).to_dict("records")
        return Key(result.identity, self.arms[0], options, settings, screens)


def check_range(name: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise SimEvalsError(f"`{name}` should be from {least} to {most:,}. Got {value:,}.")


def _with_marks(result: Result, screens: pd.DataFrame) -> pd.DataFrame:
    """With what marking needs besides the truth."""
    cases, places = np.unique(screens["case"], return_inverse=True)
    shown = observations_of(result, cases)
    score = advice_in(result, shown[SCORE]) if SCORE in shown else None
    if score is not None:
        values = score.values.to_numpy(dtype=float)[places]
        screens = screens.assign(model_choice=values.argmax(axis=1) + 1)
        if values.shape[1] == 2 and not result.facts["is_choice"]:
            screens = screens.assign(model_score=values[:, 1])
    if "pdr" in {*result.table["metric"], *result.people.get("task_metric", [])}:
        screens = screens.assign(amount=result.cases["amount"].to_numpy(dtype=float)[screens["case"]])
    return screens


def screen_table(pool: CasePool, design: Design, arms: Sequence[str], practice: int, checks: int) -> pd.DataFrame:
    """A row for each case under each arm. Its code is random, and so is the rows' order, so neither tells anything."""
    practised, checked, left = pool.set_aside(practice, checks, design.blocks)
    known = pool.cases.set_index("case", drop=False)
    tested = pool.test_sets(left, design.sets, design.block)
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
    checks = screens.loc[screens["kind"] == CHECK, "set"].nunique()
    rows = []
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
