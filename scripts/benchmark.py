"""Time the explainers and a whole study beside their peers, in one run: python scripts/benchmark.py

All data is synthetic. Times include set-up but not imports or Numba's compilation. Slow peers are timed on
fewer rows and scaled up, which the output says; --full times them on all.
"""

import argparse
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import shap
import torch
from lightgbm import LGBMClassifier
from lime.lime_tabular import LimeTabularExplainer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from treeinterpreter import treeinterpreter

import simevals

Line = tuple[str, float, str, float, str]  # work, our seconds, peer, its seconds, agreement
TRAINING_ROWS = 10_000


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


class Bench:
    def __init__(self, full: bool, seed: int) -> None:
        self.full = full
        values, labels = make_classification(2 * TRAINING_ROWS, 30, n_informative=12, weights=[0.9], random_state=seed)
        self.table = pd.DataFrame(values.astype(np.float32).astype(float)).add_prefix("x").assign(label=labels)
        features = self.table.drop(columns="label")
        self.train, self.rows, self.labels = features[:TRAINING_ROWS], features[TRAINING_ROWS:], labels
        fit = (self.train.to_numpy(), labels[:TRAINING_ROWS])
        self.models = {
            "LightGBM": LGBMClassifier(verbose=-1, random_state=seed).fit(*fit),
            "forest": RandomForestClassifier(max_depth=10, random_state=seed).fit(*fit),
        }

    def ours(self, name: str, model: Any, rows: int, background: Any = None) -> tuple[float, np.ndarray]:
        simevals.explain(name, model, self.rows[:2], background)
        return timed(lambda: simevals.explain(name, model, self.rows[:rows], background).values.to_numpy(), 3)

    def peer(self, work: Callable[[pd.DataFrame], Any], rows: int, enough: int) -> tuple[float, np.ndarray, str]:
        used = rows if self.full else min(rows, enough)
        work(self.rows[:2])
        seconds, values = timed(lambda: np.asarray(work(self.rows[:used])), 3 if rows <= 100 else 1)
        values = values[..., -1] if values.ndim == 3 else values
        return seconds * rows / used, values, "" if used == rows else f" (from {used:,} rows)"

    def tree_shap(self) -> Iterator[Line]:
        for name, model in self.models.items():
            for rows, size in ((10_000, 0), (10, 0), (10_000, 100), (10_000, 1000)):
                background = self.train[:size] if size else None
                work = f"{f'Interventional SHAP, {size:,} background' if size else 'Path-dependent SHAP'}, {name}"
                seconds, values = self.ours("shap", model, rows, background)
                for peer, call, enough in (("woodelf", woodelf, rows), ("shap", shap_package, 100 if size else 500)):
                    theirs, reference, note = self.peer(partial(call, model, background), rows, enough)
                    yield f"{work}, {rows:,} rows", seconds, peer + note, theirs, largest_gap(values, reference)

    def lime(self) -> Iterator[Line]:
        for name, model in self.models.items():
            seconds, values = self.ours("lime", model, 5000, self.train)
            theirs, first, note = self.peer(partial(lime_package, model, self.train, 0), 5000, 100)
            first, second = first[:100], lime_package(model, self.train, 1, self.rows[:100])
            gaps = [np.sqrt(np.mean((own - first) ** 2)) for own in (values[:100], second)]
            yield (
                f"LIME, {name}, 5,000 rows",
                seconds,
                "lime" + note,
                theirs,
                "RMS {:.5f}; two seeds {:.5f}".format(*gaps),
            )

    def treeinterpreter(self) -> Iterator[Line]:
        model = self.models["forest"]
        seconds, values = self.ours("treeinterpreter", model, 10_000)
        theirs, reference, note = self.peer(partial(saabas, model), 10_000, 10_000)
        yield (
            "TreeInterpreter, forest, 10,000 rows",
            seconds,
            "treeinterpreter" + note,
            theirs,
            largest_gap(values, reference),
        )

    def study(self) -> Iterator[Line]:
        """The script has no placebos, calibration or intervals, and neither side fits the model."""
        model, rows = self.models["forest"], len(self.rows)
        task = simevals.get_task("fraud", data=self.table, label="label", model=model, trained_on=self.train.index)
        seconds, result = timed(
            lambda: simevals.run(task, explainers=["shap", "lime", "treeinterpreter"], cache=False), 2
        )
        calls = (
            partial(shap_package, model, None),
            partial(lime_package, model, self.train, 0),
            partial(saabas, model),
        )
        explaining = sum(self.peer(call, rows, enough)[0] for call, enough in zip(calls, (500, 100, rows), strict=True))
        parts = [
            result.shown.filter(like=f"{name}/").to_numpy()
            for name in ("data", "score", "shap", "lime", "treeinterpreter")
        ]
        arms = [parts[0], np.hstack(parts[:2]), *(np.hstack([*parts[:2], own]) for own in parts[2:])]
        training, _ = timed(lambda: [pytorch_loop(arm, self.labels[TRAINING_ROWS:]) for arm in arms])
        peer = "plain script" + ("" if self.full else " (SHAP and LIME scaled up)")
        yield "Whole study, forest, 10,000 cases", seconds, peer, explaining + training, ""


def largest_gap(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"largest gap {np.abs(ours[: len(theirs)] - theirs).max():.0e}"


def woodelf(model: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    from woodelf import WoodelfExplainer

    values = WoodelfExplainer(model, background).shap_values(rows, verbose=False)
    # For a scikit-learn classifier it explains the first class.
    return -values if isinstance(model, RandomForestClassifier) else values


def shap_package(model: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    masker = None if background is None else shap.maskers.Independent(background, max_samples=len(background))
    return shap.TreeExplainer(model, masker).shap_values(rows.to_numpy(), check_additivity=False)


def lime_package(model: Any, train: pd.DataFrame, seed: int, rows: pd.DataFrame) -> np.ndarray:
    explainer = LimeTabularExplainer(train.to_numpy(), feature_selection="none", random_state=seed)
    weights = [dict(explainer.explain_instance(row, model.predict_proba).local_exp[1]) for row in rows.to_numpy()]
    return pd.DataFrame(weights).sort_index(axis=1).to_numpy()


def saabas(model: Any, rows: pd.DataFrame) -> np.ndarray:
    return treeinterpreter.predict(model, rows.to_numpy())[2]


def pytorch_loop(inputs: np.ndarray, labels: np.ndarray) -> list[torch.Tensor]:
    x = torch.tensor((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-9), dtype=torch.float32)
    y, predictions = torch.tensor(labels, dtype=torch.float32), []
    for train, test in StratifiedKFold(5).split(inputs, labels):
        network = torch.nn.Sequential(torch.nn.Linear(x.shape[1], 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
        optimiser = torch.optim.Adam(network.parameters(), 0.003)
        for _ in range(20):
            for batch in torch.tensor(train)[torch.randperm(len(train))].split(256):
                optimiser.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(network(x[batch])[:, 0], y[batch]).backward()
                optimiser.step()
        predictions.append(network(x[test]).detach())
    return predictions


def main() -> None:
    parts = ["tree_shap", "lime", "treeinterpreter", "study"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = ", ".join(f"{name} {version(name)}" for name in ("woodelf-explainer", "shap", "lime", "treeinterpreter"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; {peers}\n")
    print("| Work | SimEvals, s | Peer | Peer, s | Ratio | Agreement |\n|---|---|---|---|---|---|")
    bench = Bench(options.full, options.seed)
    for part in options.only or parts:
        for work, ours, peer, theirs, agreement in getattr(bench, part)():
            print(f"| {work} | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.1f} | {agreement} |", flush=True)


if __name__ == "__main__":
    main()
