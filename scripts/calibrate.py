"""Measure how often the verdicts are wrong, on synthetic studies: python scripts/calibrate.py

Each finished study is written to --out, so the same command resumes. Delete that folder after changing
the code. An arm's estimand is taken as its mean held-out gain over the scenario's independent studies.
"""

import argparse
import json
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from simulations import SCENARIOS, USELESS

from simevals.seeds import generator

STUDIES = {"linear": 200, "mlp": 200, "forest": 50}
Study = dict[str, Any]


@dataclass(frozen=True)
class Rate:
    what: str
    count: int
    total: int
    target: float
    at_most: bool

    @property
    def interval(self) -> tuple[float, float]:
        return tuple(binomtest(self.count, self.total).proportion_ci(0.99)) if self.total else (0.0, 1.0)

    @property
    def missed(self) -> bool:
        return self.interval[0] > self.target if self.at_most else self.interval[1] < self.target

    def __str__(self) -> str:
        low, high = self.interval
        # Coverage above its target errs on the safe side, but it is not the stated 95% either.
        remark = " **miss**" if self.missed else " (over)" if self.what == "covered" and low > self.target else ""
        return f"{self.count}/{self.total} ({low:.1%} to {high:.1%}){remark}"


def run_study(scenario: str, agent: str, index: int, **settings: Any) -> Study:
    made = SCENARIOS[scenario](generator(index, "calibration", scenario))
    result = made.evaluate(agents=[agent], seed=index, jobs=1, cache=False, **settings)
    arms = result.table.query("role == 'explanation'")
    return {
        "scenario": scenario,
        "agent": agent,
        "index": index,
        **{name: arms[name].tolist() for name in ("arm", "bits", "bits_low", "bits_high", "verdict")},
        "shortlist": result.shortlist,
        "contenders": result.contenders,
        "different": bool(len(result.pairs) and result.pairs["different"].any()),
    }


def rates(scenario: str, studies: list[Study]) -> Iterator[Rate]:
    count = len(studies)
    bits, low, high = (np.array([study[name] for study in studies]) for name in ("bits", "bits_low", "bits_high"))
    helps = sum("helps" in study["verdict"] for study in studies)
    if SCENARIOS[scenario] in USELESS:
        yield Rate("a useless arm helps", helps, count, 0.05, at_most=True)
    if scenario == "equal_arms":
        yield Rate("called different", sum(study["different"] for study in studies), count, 0.05, at_most=True)
    if scenario in ("close_arms", "faint_arms"):
        lists = [study["shortlist"] for study in studies if study["shortlist"]]
        yield Rate("best left off", sum("arm0" not in own for own in lists), len(lists), 0.05, at_most=True)
    if scenario == "faint_arms":
        named = [study["shortlist"] + study["contenders"] for study in studies if study["shortlist"]]
        yield Rate("best not a contender either", sum("arm0" not in own for own in named), len(named), 0.05, True)
    if scenario == "one_arm":
        yield Rate("helps", helps, count, 0.8, at_most=False)
    # Each study is held to the mean of the others. Arms take turns, so that the trials are independent.
    estimand = (bits.sum(axis=0) - bits) / max(count - 1, 1)
    covered = ((low <= estimand) & (estimand <= high))[np.arange(count), np.arange(count) % bits.shape[1]]
    yield Rate("covered", int(covered.sum()), count, 0.95, at_most=False)


def report(studies: list[Study]) -> None:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for scenario in SCENARIOS:
        for agent in dict.fromkeys(study["agent"] for study in studies):
            own = [study for study in studies if (study["scenario"], study["agent"]) == (scenario, agent)]
            if own:
                for rate in rates(scenario, own):
                    cells.setdefault((scenario, rate.what), {})[agent] = str(rate)
                means = np.mean([study["bits"] for study in own], axis=0)
                cells.setdefault((scenario, "largest estimand"), {})[agent] = f"{means.max():+.4f}"
    table = pd.DataFrame(cells).T.fillna("")
    print("| Scenario | Rate | " + " | ".join(table.columns) + " |\n|" + "---|" * (table.shape[1] + 2))
    for names, row in table.iterrows():
        print("| " + " | ".join([*names, *row]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/calibration"))
    parser.add_argument("--agents", nargs="+", default=list(STUDIES))
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=SCENARIOS)
    parser.add_argument("--studies", type=int, help="for each scenario and agent; by default 200, and 50 for forest")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    paths = {
        (scenario, agent, index): options.out / f"{scenario}-{agent}-{index}.json"
        for agent in options.agents
        for scenario in options.scenarios
        for index in range(options.studies or STUDIES.get(agent, 50))
    }
    wanted = [key for key, path in paths.items() if not path.exists()]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for key, study in zip(wanted, pool.map(run_study, *zip(*wanted, strict=True)) if wanted else [], strict=True):
            draft = paths[key].with_suffix(".draft")
            draft.write_text(json.dumps(study))
            draft.replace(paths[key])
    report([json.loads(path.read_text()) for path in paths.values()])


if __name__ == "__main__":
    main()
