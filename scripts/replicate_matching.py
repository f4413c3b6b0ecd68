"""Our hard-question results on SciTLDR beside Kim et al.'s people.

The people read news articles, not abstracts, so only the signs of the effects are compared. The whole grid of
reader settings is printed. The human figures were known before the reader was written; no setting was fitted to them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import simevals
from simevals.data.reading import read_table

# Kim et al. 2023 (arXiv 2302.08450): accuracy on hard questions, 271 people.
PEOPLE = {"score": 0.466, "shap": 0.352, "summary": 0.367, "cooccurrence": 0.580, "semantic": 0.586}
HIGHLIGHTERS = list(PEOPLE)[1:]


def readers() -> list[dict[str, object]]:
    grid = [("lexical", attention, reliance) for attention in (1, 2, 3) for reliance in (0, 0.5, 1)]
    return [
        {"name": "reader", "judge": judge, "attention": attention, "reliance": reliance}
        | {"as": f"{judge}, attention {attention}, reliance {reliance}"}
        for judge, attention, reliance in [*grid, ("semantic", 1, 0), ("semantic", 3, 0)]
    ]


def against_people(result: simevals.Result) -> None:
    print("| Who | none | " + " | ".join(HIGHLIGHTERS) + " | Same sign |\n" + "|---" * 7 + "|")
    effects = np.array([PEOPLE[arm] - PEOPLE["score"] for arm in HIGHLIGHTERS])
    print(f"| People | {PEOPLE['score']:.3f} | " + " | ".join(f"{effect:+.3f}" for effect in effects) + " | |")
    for agent, rows in result.table.set_index("arm").groupby("agent", sort=False):
        highlighted = rows.loc[HIGHLIGHTERS]
        cells = [
            f"{row.gain:+.3f}{'*' if row.gain_low > 0 or row.gain_high < 0 else ''}" for row in highlighted.itertuples()
        ]
        same = " ".join("yes" if match else "no" for match in np.sign(highlighted.gain) == np.sign(effects))
        print(f"| {agent} | {rows.score['score']:.3f} | {' | '.join(cells)} | {same} |")
    print("\nAccuracy with no highlight, and each highlight's gain. * The 95% interval excludes zero.\n")


def against_kim_et_al(folder: Path, seed: int) -> None:
    task = simevals.get_task("paper-matching", data=folder)
    agents = [*readers(), {"name": "mlp", "as": "reads everything"}]
    result = simevals.run(task, explainers=HIGHLIGHTERS, agents=agents, seed=seed, progress=True)
    print(*result.notes[:3], sep="\n", end="\n\n")
    against_people(result)
    print("All highlighters on dev and test, which played no part in the design of `contrastive`:\n")
    unseen = pd.concat([read_table(folder / f"{name}.jsonl") for name in ("dev", "test")])
    print(simevals.run(simevals.get_task("paper-matching", data=unseen), seed=seed, progress=True))
