"""Choosing the cases that people will see."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.errors import SimEvalsError, suggestion
from simevals.results.result import Result

MIXES = ("balanced", "natural")
DEFAULT_PRACTICE = 4
DEFAULT_CHECKS = 2


@dataclass(frozen=True)
class CasePool:
    """The scored cases in a random order that follows their weights and spreads over groups. It looks at no
    agent's answers, so a study is not drawn from the cases that flatter an explanation."""

    cases: pd.DataFrame  # `truth` counts classes from 0
    shares: np.ndarray  # of each class in the run
    mix: np.ndarray  # and in the study

    @classmethod
    def of(cls, result: Result, seed: int, mix: str = "balanced") -> "CasePool":
        if mix not in MIXES:
            raise SimEvalsError(f"There is no mix {mix!r}. {suggestion(mix, MIXES)}")
        cases = result.cases[result.cases["scored"]]
        classes = pd.Index(result.facts["classes"])
        wait = seeds.generator(seed, "stimuli").exponential(size=len(cases)) / cases["weight"].to_numpy()
        cases = cases.assign(truth=classes.get_indexer(cases["label"].astype(str))).iloc[np.argsort(wait)]
        cases = cases.iloc[np.argsort(cases.groupby(["group", "truth"]).cumcount().to_numpy(), kind="stable")]
        shares = np.array(result.facts["class_shares"])
        return cls(cases, shares, shares if mix == "natural" else np.full(len(shares), 1 / len(shares)))

    def set_aside(self, practice: int, checks: int, blocks: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        """Cases for each block's practice, cases for attention checks, and the cases of all other groups."""
        # Few groups are spent on these, since a group that gives away one answer is lost to the test.
        by_group = self.cases.iloc[np.argsort(pd.factorize(self.cases["group"])[0], kind="stable")]
        turns = np.resize(np.arange(len(self.mix))[::-1], practice * blocks)
        practised = np.empty(len(turns), dtype=int)
        for truth in np.unique(turns):
            picked = by_group.loc[by_group["truth"] == truth, "case"].to_numpy()[: np.sum(turns == truth)]
            if len(picked) < np.sum(turns == truth):
                raise SimEvalsError("The run has too few cases of one class for so much practice. Lower `practice`.")
            practised[turns == truth] = picked
        spare = by_group[~by_group["case"].isin(practised)]
        spent = spare["group"].isin(by_group.loc[by_group["case"].isin(practised), "group"])
        commonest = spare["truth"] == self.shares.argmax()
        checked = spare["case"].to_numpy()[np.lexsort([~commonest, ~spent])[:checks]]
        lost = self.cases.loc[self.cases["case"].isin([*practised, *checked]), "group"]
        return practised.reshape(blocks, practice), checked, self.outside(lost)

    def outside(self, groups: pd.Series) -> pd.DataFrame:
        """The cases of all other groups."""
        return self.cases[~self.cases["group"].isin(groups)]

    def room(self, practice: int, checks: int, blocks: int) -> int:
        """The most test cases that can be drawn in the study's mix."""
        left = np.bincount(self.set_aside(practice, checks, blocks)[2]["truth"], minlength=len(self.mix))
        return int(np.min(left[self.mix > 0] / self.mix[self.mix > 0]) + 1e-9)

    def test_sets(self, left: pd.DataFrame, sets: int, size: int) -> pd.DataFrame:
        """Cases with their `set`, alike in their mix, and the `weight` that restores the run's own."""
        total = sets * size
        counts = np.floor(self.mix * total + 1e-9).astype(int)
        counts[np.argsort(counts - self.mix * total, kind="stable")[: total - counts.sum()]] += 1
        if np.count_nonzero(counts) < 2:
            raise SimEvalsError(f"All {total} test cases would have one answer. Use more `cases`, or the balanced mix.")
        chosen = left[left.groupby("truth").cumcount() < counts[left["truth"]]].sort_values("truth", kind="stable")
        weights = self.shares[chosen["truth"]] * total / counts[chosen["truth"]]
        return chosen.assign(set=np.arange(total) % sets, weight=weights)
