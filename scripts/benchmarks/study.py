"""A whole study against a script that has no placebos, calibration or intervals; and against itself, repeated."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import RandomForestClassifier

import simevals
from benchmarks.agents import pytorch_loop
from benchmarks.timing import Line, scaled, table, timed
from benchmarks.trees import saabas, shap_package
from simevals.engine.plan import make_plan
from simevals.engine.workers import open_workers
from simevals.plugins.loading import load_study

_EXPLAINERS = ["shap", "lime", "treeinterpreter"]


def _plain_script(path: Path, label: str) -> float:
    started = time.perf_counter()
    frame = pd.read_csv(path)
    labels = frame.pop(label).to_numpy()
    words = np.flatnonzero(frame.dtypes == "str")
    frame = frame.apply(lambda values: pd.factorize(values)[0] if values.dtype == "str" else values).astype(float)
    train, rows = frame[::2], frame[1::2]
    forest = RandomForestClassifier(max_depth=10, random_state=0).fit(train.to_numpy(), labels[::2])
    shown = np.column_stack([rows, forest.predict_proba(rows.to_numpy())[:, 1]])
    contributions = saabas(forest, rows)
    seconds = time.perf_counter() - started

    def lime(cases: pd.DataFrame) -> object:
        explainer = LimeTabularExplainer(
            train.to_numpy(), categorical_features=words, feature_selection="highest_weights"
        )
        return [explainer.explain_instance(row, forest.predict_proba, num_features=6) for row in cases.to_numpy()]

    seconds += scaled(lime, rows, 10)[0] + scaled(partial(shap_package, forest, None), rows)[0]
    arms = [rows.to_numpy(), shown, *[np.column_stack([shown, contributions])] * len(_EXPLAINERS)]
    return seconds + timed(lambda: [pytorch_loop(arm, labels[1::2]) for arm in arms], 1)[0]


def _stages(task: simevals.Task) -> dict[str, float]:
    marks = {"Reading and checking": time.perf_counter()}

    def mark(stage: str, done: int, total: int) -> None:
        marks.setdefault(stage, time.perf_counter())

    with open_workers(mark, cache=False) as workers:
        make_plan(load_study(task, [("explainers", _EXPLAINERS), ("agents", ["mlp"])]), cache=False).run(workers)
    return dict(zip(marks, np.diff([*marks.values(), time.perf_counter()]), strict=True))


def lines(claims: Path | None) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        path = Path(folder, "table.csv")
        label = "FraudFound_P"
        frame = (
            pd.read_csv(claims).drop(columns="PolicyNumber") if claims else table(30)[0].assign(**{label: table(30)[1]})
        )
        frame.to_csv(path, index=False)
        task = simevals.get_task("fraud", data=path, label=label, model="random-forest")
        run = partial(simevals.run, task, explainers=_EXPLAINERS, agents=["mlp"])
        name = f"{'Claims' if claims else 'Synthetic'} study, {run(cache=False).facts['cases']:,} cases"
        plain = _plain_script(path, label)
        yield f"{name}, from Python", timed(partial(run, cache=False), 2, 20)[0], "plain script (scaled up)", plain, ""
        first, again = timed(run, 1)[0], timed(run)[0]
        yield "The same, repeated", again, "its first run", first, ""

        command = [sys.executable, "-m", "simevals", "run", "fraud", "--data", path, "--label", label, "--seed", "1"]
        command += [
            "--set",
            "task.model=random-forest",
            "--explainers",
            ",".join(_EXPLAINERS),
            "--agents",
            "mlp",
            "--out",
            f"{folder}/run",
        ]
        call = partial(subprocess.run, command, check=True, capture_output=True)
        first, again = timed(call, 1)[0], timed(call, 3, 20)[0]
        yield "From the command line, with imports and the report", first, "plain script (scaled up)", plain, ""
        yield "The same, repeated", again, "its first run", first, ""

        # Ten times the size: every column is drawn afresh within its class, so that no record is a copy.
        rng = np.random.default_rng(0)
        larger = pd.concat([frame] * 10, ignore_index=True)
        larger = (
            larger.groupby(label)
            .transform(lambda column: rng.permutation(column.to_numpy()))
            .assign(**{label: larger[label]})
        )
        larger_path = Path(folder, "larger.csv")
        larger.to_csv(larger_path, index=False)
        options = {"data": larger_path, "label": label, "model": "random-forest", "cases": len(larger)}
        small = _stages(task)
        large = _stages(simevals.get_task("fraud", **options))
        for stage, seconds in small.items():
            yield stage, seconds, "ten times the rows", large[stage], ""
