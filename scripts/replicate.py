"""Expected against found, for each published use case: python scripts/replicate.py [DATA_FOLDER]

DATA_FOLDER holds adult/adult.data and scitldr/. Without it, the Adult tasks run on the synthetic census, and paper
matching is left out. An expectation is met only if the 95% intervals say so. No setting was chosen to meet one.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from replicate_matching import against_kim_et_al

import simevals
from simevals.plugins.loading import preset_of

Finding = tuple[str, str, str, bool | None]  # task, expected, found, met


def run(name: str, seed: int, explainers: list[str] | None = None, **options: Any) -> simevals.Result:
    chosen = {"explainers": explainers} if explainers else {}
    trained = [agent for agent in preset_of(name)["agents"] if agent != "participant"]  # as in the papers
    return simevals.run(simevals.get_task(name, **options), agents=trained, seed=seed, progress=True, **chosen)


def arms(result: simevals.Result) -> pd.DataFrame:
    return result.table[result.table.role.isin(["baseline", "explanation"])].set_index("arm")


def accuracies(rows: pd.DataFrame) -> str:
    return ", ".join(f"{arm} {row.score:.2f}" for arm, row in rows.iterrows())


def beats(result: simevals.Result, better: str, worse: str) -> bool:
    (pair,) = result.pairs[result.pairs[["first", "second"]].isin([better, worse]).all(axis=1)].itertuples()
    return pair.different and (pair.bits > 0) == (pair.first == better)


def counterfactual(seed: int) -> Iterator[Finding]:
    result = run("counterfactual", seed)
    yield "counterfactual", "LIME far above SHAP", accuracies(arms(result)), beats(result, "lime", "shap")


def data_bugs(seed: int, adult: dict[str, Any]) -> Iterator[Finding]:
    by_size = {size: arms(run("data-bugs", seed, ["shap"], size=size, **adult)) for size in (1, 10, 100)}
    for size, rows in by_size.items():
        found = f"{accuracies(rows)}; {rows.bits['shap']:+.2f} bits, {rows.verdict['shap']}"
        yield f"data-bugs, sets of {size}", "SHAP above the baseline", found, rows.verdict["shap"] == "helps"
    shap = pd.DataFrame([rows.loc["shap"] for rows in by_size.values()])
    rises = (shap.score_low.to_numpy()[1:] > shap.score_high.to_numpy()[:-1]).all()
    yield "data-bugs", "SHAP rises with set size", ", ".join(f"{score:.2f}" for score in shap.score), rises


def forward_simulation(seed: int, adult: dict[str, Any]) -> Iterator[Finding]:
    rows = arms(run("forward-simulation", seed, **adult))
    yield "forward-simulation", "(none)", f"{accuracies(rows)}; {sum(rows.verdict == 'helps')} help", None
    rows = arms(run("forward-simulation", seed, ["shap"], explain="case", **adult))
    flagged = "shows-answer" in rows["flags"]["shap"]
    yield "forward-simulation, the case explained", "SHAP shows the answer", accuracies(rows), flagged


def hiring_audit(seed: int) -> Iterator[Finding]:
    slices = run("hiring-audit", seed).slices
    for scenario, revealing in (("mediator", "causal-pdp"), ("proxy", "causal-pdp"), ("cancelling", "conditional-pdp")):
        rows = slices[slices["slice"] == scenario].set_index("arm")
        for arm, expected in (("pdp", "is blind"), (revealing, "reveals it")):
            row = rows.loc[arm]
            found = f"{row.score:.2f} [{row.score_low:.2f}, {row.score_high:.2f}]"
            yield f"hiring-audit, {scenario}", f"`{arm}` {expected}", found, (row.score_low > 0.5) != (arm == "pdp")


def recourse(seed: int) -> Iterator[Finding]:
    result = run("recourse", seed)
    for arm in ("shap", "shap-against-approved", "lime"):
        rows = arms(result).loc[[arm, "counterfactual"]]
        found = f"{accuracies(rows)}; {' and '.join(f'{bits:+.2f}' for bits in rows.bits)} bits"
        yield "recourse", f"`{arm}` worse than counterfactuals", found, beats(result, "counterfactual", arm)


def unpublished(seed: int) -> Iterator[Finding]:
    for name in ("hiring", "image-shortcut"):
        rows = arms(run(name, seed))
        yield name, "(none)", f"{accuracies(rows)}; {sum(rows.verdict == 'helps')} help", None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["use-cases", "matching"])
    options = parser.parse_args()
    seed, folder = options.seed, options.folder
    corpus = folder and (folder if (folder / "dev.jsonl").exists() else folder / "scitldr")
    if options.only != "matching" and not (folder and corpus == folder):
        adult = {"data": folder / "adult/adult.data", "label": "income"} if folder else {}
        parts = [counterfactual(seed), data_bugs(seed, adult), forward_simulation(seed, adult), hiring_audit(seed)]
        print("| Task | Expected | Found | Met |\n|---|---|---|---|")
        for part in (*parts, recourse(seed), unpublished(seed)):
            for *cells, met in part:
                mark = "yes" if met else "**no**"
                if met is None:
                    mark = ""
                print(f"| {' | '.join(cells)} | {mark} |", flush=True)
    if corpus and options.only != "use-cases":
        against_kim_et_al(corpus, seed)


if __name__ == "__main__":
    main()
