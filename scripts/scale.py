"""Time and peak memory of a whole study as the cases grow (Linux): python scripts/scale.py

Synthetic tables of 50 features. A LightGBM model trains on 20,000 further rows; the agent is `mlp`.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import simevals

TRAINING_ROWS = 20_000


def peak_gigabytes() -> float:
    """This process's own; getrusage would count its parent's too."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e9


def measure(cases: int, explainers: list[str]) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    rows = cases + TRAINING_ROWS
    table = pd.DataFrame(rng.normal(size=(50, rows)).T, copy=False).add_prefix("x")
    table["label"] = rng.random(rows) < expit(table.x0 + table.x1 * table.x2 + table.x3.abs() - 3)
    started = time.perf_counter()
    task = simevals.get_task("fraud", data=table, label="label", cases=rows, train_share=TRAINING_ROWS / rows)
    with tempfile.TemporaryDirectory() as folder:
        simevals.run(task, explainers=explainers, agents=["mlp"], cache=False, out=folder, progress=True)
    return time.perf_counter() - started, peak_gigabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--explainers", nargs="+", default=["shap", "lime", "treeinterpreter"])
    options = parser.parse_args()
    for cases in options.cases:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, memory = pool.submit(measure, cases, options.explainers).result()
        print(f"{cases:,} cases: {seconds:.0f} s, {memory:.1f} GB at the peak", flush=True)


if __name__ == "__main__":
    main()
