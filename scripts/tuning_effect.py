"""How often tuning changes a verdict, on the synthetic calibration studies: python scripts/tuning_effect.py"""

import argparse
from itertools import product

import pandas as pd
from calibrate import run_study
from simulations import SCENARIOS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="mlp")
    parser.add_argument("--studies", type=int, default=2, help="for each scenario")
    options = parser.parse_args()
    studies = []
    for scenario, index, tune in product(SCENARIOS, range(options.studies), (False, True)):
        outcome = run_study(scenario, options.agent, index, tune=tune)
        studies.append(pd.DataFrame({"verdict": outcome.verdicts, "bits": outcome.bits, "tuned": tune}))
    untuned, tuned = (rows.reset_index() for _, rows in pd.concat(studies).groupby("tuned"))
    print(pd.crosstab(untuned.verdict.rename("untuned"), tuned.verdict.rename("tuned")))
    print(f"\n{(untuned.verdict != tuned.verdict).sum()} of {len(tuned)} verdicts changed.")
    print(f"Median change in bits: {(untuned.bits - tuned.bits).abs().median():.4f}")


if __name__ == "__main__":
    main()
