"""Power by simulation: whole studies are drawn, and tested as `compare` will test the real one."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from simevals.core import seeds
from simevals.humans.design import Design
from simevals.humans.inference import Clusters, Mean
from simevals.humans.variation import Variation

_DRAWS_AT_ONCE = 2**20


@dataclass(frozen=True)
class PowerSimulation:
    """One explanation against the baseline. The other arms take their share of people, trials and `alpha`."""

    design: Design
    accuracy: float
    variation: Variation
    alpha: float
    studies: int
    seed: int

    def power(self, participants: int, effects: Sequence[float]) -> np.ndarray:
        """For each effect, the share of studies that find it with the right sign."""
        rng = seeds.generator(self.seed, "power", participants)
        baseline, treated = (ArmTrials(self.design, participants, arm) for arm in (0, 1))
        found = np.zeros(len(effects))
        batch = max(_DRAWS_AT_ONCE // len(baseline.people), 1)
        for start in range(0, self.studies, batch):
            without, aided = self.draw(baseline, treated, min(batch, self.studies - start), rng)
            control = baseline.mean(without < ndtri(self.accuracy))
            for place, effect in enumerate(effects):
                gain = treated.mean(aided < ndtri(self.accuracy + effect)).minus(control, shares=True)
                # Holm's correction is at its strictest when this is the only arm that works.
                found[place] += np.sum((gain.p < self.alpha / (self.design.arms - 1)) & (gain.value * effect >= 0))
        return found / self.studies

    def draw(
        self, baseline: "ArmTrials", treated: "ArmTrials", studies: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """For each of the two arms, a standard normal for each trial of each study."""

        def normal(count: int, share: float) -> np.ndarray:
            return rng.standard_normal((count, studies), dtype=np.float32) * float(np.sqrt(share))

        shares, everyone, pool = self.variation, baseline.participants, self.design.cases
        people = normal(everyone, shares.people)
        cases = normal(pool, shares.cases)
        return [
            (people + normal(everyone, shares.people_by_arm))[arm.people]
            + (cases + normal(pool, shares.cases_by_arm))[arm.cases]
            + normal(len(arm.people), 1 - sum(astuple(shares)))
            for arm in (baseline, treated)
        ]


class ArmTrials:
    """The trials of one arm: who takes each, and on which case."""

    def __init__(self, design: Design, participants: int, arm: int) -> None:
        arms, sets = design.assignment(participants)
        self.participants, self._arm = participants, arm
        self.people = np.repeat(np.nonzero(arms == arm)[0], design.block)
        self.cases = (sets[arms == arm][:, None] * design.block + np.arange(design.block)).ravel()
        trials = np.arange(len(self.people))
        self._members = [
            sparse.csr_array((np.ones(len(trials), dtype=np.int16), (clusters, trials)), shape=(count, len(trials)))
            for clusters, count in ((self.people, participants), (self.cases, design.cases))
        ]
        self._sizes = [members.sum(axis=1).astype(float) for members in self._members]

    def mean(self, right: np.ndarray) -> Mean:
        counts = right.astype(np.int16)
        by_person, by_case = ((members @ counts).astype(float) for members in self._members)
        trials = len(right)
        accuracy = by_case.sum(axis=0) / trials
        # Each cell is one trial and no cell is in both arms, so one row for each arm carries their whole variance.
        own_row = np.arange(2) == self._arm
        spread = np.sqrt(accuracy * (1 - accuracy) / max(trials - 1, 1))
        cells = Clusters(own_row[:, None] * spread, own_row / np.sqrt(trials))
        return Mean(accuracy, Clusters.of(by_person, self._sizes[0]), Clusters.of(by_case, self._sizes[1]), cells)
