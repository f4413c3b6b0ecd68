"""Who sees which cases under which arm. A plan simulates the very assignment that an export uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lcm

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, suggestion
from simevals.results.restoring import combinations_of
from simevals.results.result import Result
from simevals.scoring.wording import in_words

DESIGNS = ("between", "within")
DEFAULT_TRIALS = 24
MAX_TRIALS = 500
MAX_CASES = 5_000
_TOP_RANKED = 2
_CONTROLS = {"random", "irrelevant"}  # explainers that carry nothing
_POOL = 4  # by default, the cases in a study for each one that a participant sees


@dataclass(frozen=True)
class Design:
    """The cases are dealt into `sets`, and a participant takes one set of `block` cases under each of their arms."""

    arms: int
    within: bool
    block: int
    sets: int

    @classmethod
    def of(cls, arms: int, design: str, trials: int, cases: int | None, available: int) -> "Design":
        """`trials` and `cases` are rounded down to what can be balanced."""
        if design not in DESIGNS:
            raise SimEvalsError(f"There is no design {design!r}. {suggestion(design, DESIGNS)}")
        blocks = arms if design == "within" else 1
        if not blocks <= trials <= MAX_TRIALS:
            raise SimEvalsError(f"`trials` should be from {blocks} to {MAX_TRIALS}. Got {trials:,}.")
        trials -= trials % blocks
        if cases is not None and not trials <= cases <= MAX_CASES:
            raise SimEvalsError(
                f"`cases` should be from {trials} to {MAX_CASES:,}, since nobody sees a case twice. Got {cases:,}."
            )
        if (cases or trials) > available:
            raise SimEvalsError(
                f"The study needs {cases or trials:,} test cases, and the run can give {available:,}. "
                "Ask for fewer `trials` or `cases`, or run with more cases."
            )
        pool = cases or min(_POOL * trials, available)
        return cls(arms, design == "within", trials // blocks, pool // trials * blocks)

    @property
    def blocks(self) -> int:
        return self.arms if self.within else 1

    @property
    def trials(self) -> int:
        return self.block * self.blocks

    @property
    def cases(self) -> int:
        return self.block * self.sets

    @property
    def cycle(self) -> int:
        """With a multiple of this many participants, every case is seen equally often under every arm."""
        return lcm(self.sets, len(_balanced_orders(self.arms))) if self.within else self.sets * self.arms

    def assignment(self, participants: int) -> tuple[np.ndarray, np.ndarray]:
        """The arm and the set of each participant's blocks, in the order taken."""
        person = np.arange(participants)[:, None]
        if not self.within:
            return person % self.arms, person // self.arms % self.sets
        orders = _balanced_orders(self.arms)
        # The orders shift after each cycle, so that an order is not tied to a set.
        arms = orders[((person + person // self.cycle) % len(orders))[:, 0]]
        return arms, (arms + person) % self.sets


def _balanced_orders(count: int) -> np.ndarray:
    """Williams's square: each arm comes in each place, and after each other arm, equally often."""
    steps = np.arange(count)
    rows = (np.where(steps % 2, (steps + 1) // 2, -(steps // 2)) + steps[:, None]) % count
    return np.vstack([rows, rows[:, ::-1]]) if count % 2 else rows


def choose_arms(result: Result, named: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The baseline and then the others, and notes on the choice."""
    rows = result.table[result.table["agent"] == result.table["agent"].iloc[0]].set_index("arm")
    baseline = str(rows.index[rows["role"] == "baseline"][0])
    leaking = set(result.table.loc[["encodes-label" in flags for flags in result.table["flags"]], "arm"])
    usable = rows[(rows["verdict"] != "failed") & (rows["role"] != "oracle") & ~rows.index.isin(leaking)]
    notes: list[str] = []
    if named:
        for arm in named:
            if arm not in rows.index:
                raise SimEvalsError(f"The run has no arm {arm!r}. {suggestion(arm, usable.index)}")
            if arm not in usable.index:
                reason = "failed" if rows.loc[arm, "verdict"] == "failed" else "would give participants the answers"
                raise SimEvalsError(f"The arm {arm!r} {reason}. Leave it out.")
        others = list(named)
    else:
        candidates = usable[(usable["role"] == "explanation") & ~usable.index.isin(_control_arms(result))]
        others, notes = _default_arms(result, candidates)
    arms = list(dict.fromkeys([baseline, *others]))
    if len(arms) < 2:
        raise SimEvalsError(
            f"There is no arm to set against {baseline!r}. Controls and arms that failed or leak the label "
            "are never chosen for you. Name an arm with --arms, or run another explainer."
        )
    return arms, notes


def _control_arms(result: Result) -> list[str]:
    """With the combinations that have one as a part."""
    controls = {arm["as"] for arm in result.study["explainers"] if _CONTROLS & {arm["name"], arm["as"]}}
    combined = [combination.name for combination in combinations_of(result) if controls & set(combination.parts)]
    return [*controls, *combined]


def _default_arms(result: Result, candidates: pd.DataFrame) -> tuple[list[str], list[str]]:
    if shortlisted := [arm for arm in result.shortlist if arm in candidates.index]:
        contenders = [arm for arm in result.contenders if arm in candidates.index and arm not in shortlisted]
        if not contenders:
            return shortlisted, []
        return shortlisted, [f"Not shown to be worse, and left out: {in_words(contenders)}. Add arms with --arms."]
    if candidates.empty:
        return [], []
    ranked_by = "bits" if candidates["bits"].notna().any() else "gain"  # simulated people have no bits
    top_ranked = list(candidates.nlargest(_TOP_RANKED, ranked_by).index)
    note = (
        f"No explanation is shortlisted, so the top-ranked stand in: {in_words(top_ranked)}. The run does not show "
        "that they help enough to matter. Choose others with --arms."
    )
    return top_ranked, [note]
