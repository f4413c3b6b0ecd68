"""Measure how often the verdicts are wrong, on synthetic studies: python scripts/calibrate.py

Each finished study is written to --out, so the same command resumes. Delete that folder after changing
the code. An arm's estimand is taken as its mean held-out gain over the scenario's independent studies.
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numeric_simulations
import numpy as np
import pandas as pd
import simulations
from numeric_simulations import PLANTED_BITS
from scipy.stats import binomtest

from simevals.core.seeds import generator

SCENARIOS = simulations.SCENARIOS | numeric_simulations.SCENARIOS
USELESS = simulations.USELESS + numeric_simulations.USELESS
# For each scenario. Those with useless arms need fewer, since their rates are pooled.
STUDIES = {"linear": 100, "mlp": 25, "reader": 0, "deepset": 5, "forest": 10, "participant": 0}
USELESS_STUDIES = STUDIES | {"linear": 50, "mlp": 20}
NUMBER_STUDIES = {"linear": 100, "mlp": 20}
USELESS_NUMBER_STUDIES = {"linear": 40, "mlp": 10}
# More studies where a rate is near its target, or where a scenario is what the agent is for.
MORE_STUDIES = {
    ("equal_arms", "linear"): 200,
    ("faint_arms", "linear"): 200,
    ("faint_arms", "mlp"): 200,
    ("one_arm", "mlp"): 50,
    ("noisy_sets", "deepset"): 25,
    ("telling_sets", "deepset"): 25,
    ("matching", "reader"): 50,
    ("random_weights", "participant"): 100,
    ("random_weights_unscored", "participant"): 100,
    ("noise", "participant"): 50,
    ("few_cases", "participant"): 50,
}
BEST = "arm0"


@dataclass(frozen=True)
class Outcome:
    """Of one study. The lists that describe arms have an entry for each explanation.

    For simulated people, who have no bits, `bits` holds the gain in the study's measure.
    """

    scenario: str
    agent: str
    bits: list[float]
    bits_low: list[float]
    bits_high: list[float]
    verdicts: list[str]
    shortlist: list[str]
    different: bool
    placebo_gains: bool = False

    @property
    def finds_a_gain(self) -> bool:
        return bool({"helps", "small"} & set(self.verdicts))


@dataclass(frozen=True)
class Rate:
    what: str
    count: int
    total: int
    at_most: float = 1.0
    at_least: float = 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return tuple(binomtest(self.count, self.total).proportion_ci(0.95)) if self.total else (0.0, 1.0)

    @property
    def missed(self) -> bool:
        low, high = self.interval
        return low > self.at_most or high < self.at_least

    def __str__(self) -> str:
        return f"{self.count}/{self.total}" + (" **miss**" if self.missed else "")


def usual_count(scenario: str, agent: str) -> int:
    """How many studies are run by default."""
    is_useless = SCENARIOS[scenario] in USELESS
    if scenario in numeric_simulations.SCENARIOS:
        return (USELESS_NUMBER_STUDIES if is_useless else NUMBER_STUDIES).get(agent, 0)
    counts = USELESS_STUDIES if is_useless else STUDIES
    return MORE_STUDIES.get((scenario, agent), counts.get(agent, counts["mlp"]))


def run_study(scenario: str, agent: str, index: int, **settings: Any) -> Outcome:
    made = SCENARIOS[scenario](generator(index, "calibration", scenario))
    result = made.run(agents=[agent], seed=index, jobs=1, cache=False, **settings)
    arms = result.table.query("role == 'explanation'")
    placebos = result.table.query("role == 'placebo'")
    reading = "gain" if result.facts["populations"] else "bits"
    return Outcome(
        scenario=scenario,
        agent=agent,
        bits=arms[reading].tolist(),
        bits_low=arms[f"{reading}_low"].tolist(),
        bits_high=arms[f"{reading}_high"].tolist(),
        verdicts=arms["verdict"].tolist(),
        shortlist=result.shortlist,
        different=bool(len(result.pairs) and result.pairs["different"].any()),
        placebo_gains=bool((placebos[f"{reading}_low"] > 0).any()),
    )


def rates(scenario: str, studies: list[Outcome]) -> Iterator[Rate]:
    def rate(what: str, holds: Callable[[Outcome], object], among: list[Outcome] = studies, **target: float) -> Rate:
        return Rate(what, sum(bool(holds(study)) for study in among), len(among), **target)

    if SCENARIOS[scenario] in USELESS:
        yield rate("false gain", lambda study: study.finds_a_gain, at_most=0.05)
    if SCENARIOS[scenario] in USELESS and studies[0].agent == "participant":
        yield rate("shortlisted", lambda study: study.shortlist, at_most=0.05)
        yield rate("a placebo gains", lambda study: study.placebo_gains, at_most=0.05)
    if scenario == "equal_arms":
        yield rate("called different", lambda study: study.different, at_most=0.05)
    if scenario in ("close_arms", "faint_arms"):
        with_shortlist = [study for study in studies if study.shortlist]
        yield rate("has a shortlist", lambda study: study.shortlist)
        yield rate("best left off", lambda study: BEST not in study.shortlist, with_shortlist, at_most=0.05)
    if scenario == "faint_and_useless":
        yield rate("useless arm shortlisted", lambda study: set(study.shortlist) - {BEST}, at_most=0.05)
    if scenario in ("one_arm", "weighted_arm", "telling_sets", *PLANTED_BITS):
        yield rate("gain found", lambda study: study.finds_a_gain, at_least=0.8)
        yield rate("shortlisted", lambda study: study.shortlist)
    if scenario == "small_arm":
        yield rate("called small", lambda study: "small" in study.verdicts)
        yield rate("shortlisted", lambda study: study.shortlist, at_most=0.05)
    if scenario in PLANTED_BITS:
        planted = PLANTED_BITS[scenario]
        yield rate("covers the planted bits", lambda study: study.bits_low[0] <= planted <= study.bits_high[0])
    yield _coverage(studies)


def _coverage(studies: list[Outcome]) -> Rate:
    """Each study is held to the mean of the others. Arms take turns, so that the trials are independent."""
    bits = np.array([study.bits for study in studies])
    estimands = (bits.sum(axis=0) - bits) / max(len(studies) - 1, 1)
    covered = 0
    for number, study in enumerate(studies):
        arm = number % len(study.bits)
        covered += int(study.bits_low[arm] <= estimands[number, arm] <= study.bits_high[arm])
    return Rate("covered", covered, len(studies), at_least=0.95)


def report(studies: list[Outcome]) -> None:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for scenario in SCENARIOS:
        for agent in dict.fromkeys(study.agent for study in studies):
            alike = [study for study in studies if (study.scenario, study.agent) == (scenario, agent)]
            if not alike:
                continue
            for rate in rates(scenario, alike):
                cells.setdefault((scenario, rate.what), {})[agent] = str(rate)
            estimands = np.mean([study.bits for study in alike], axis=0)
            cells.setdefault((scenario, "largest estimand"), {})[agent] = f"{estimands.max():+.4f}"
    table = pd.DataFrame(cells).T.fillna("")
    print("| Scenario | Rate | " + " | ".join(table.columns) + " |\n|" + "---|" * (table.shape[1] + 2))
    for names, row in table.iterrows():
        print("| " + " | ".join([*names, *row]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/calibration"))
    parser.add_argument("--agents", nargs="+", default=list(STUDIES))
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=SCENARIOS)
    parser.add_argument("--studies", type=int, help="for each scenario and agent, in place of the defaults")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    paths = {
        (scenario, agent, index): options.out / f"{scenario}-{agent}-{index}.json"
        for agent in options.agents
        for scenario in options.scenarios
        for index in range(options.studies or usual_count(scenario, agent))
    }
    wanted = [key for key, path in paths.items() if not path.exists()]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for key, study in zip(wanted, pool.map(run_study, *zip(*wanted, strict=True)) if wanted else [], strict=True):
            draft = paths[key].with_suffix(".draft")
            draft.write_text(json.dumps(asdict(study)))
            draft.replace(paths[key])
    report([Outcome(**json.loads(path.read_text())) for path in paths.values()])


if __name__ == "__main__":
    main()
