"""Two presets against a plain loop over shap, lime and PyTorch, both apart from making and fitting the models."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import joblib
import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer
from threadpoolctl import threadpool_limits

import simevals
from benchmarks.agents import pytorch_loop
from benchmarks.timing import Line, timed
from simevals.modalities.sources import source_of

_LOOPED = 40


def _fitting_seconds(recipes: list[Callable[[], simevals.Episode]]) -> float:
    """The time that one worker spends making these episodes."""
    started = time.perf_counter()
    with threadpool_limits(1):
        for make in recipes:
            make()
    return time.perf_counter() - started


def _explain(episode: simevals.Episode) -> list[np.ndarray]:
    encoder, estimator = episode.model.estimator
    rows = encoder.transform(episode.cases if episode.examples is None else episode.examples)
    classifies = hasattr(estimator, "classes_")
    predict = estimator.predict_proba if classifies else estimator.predict
    explainer = LimeTabularExplainer(
        encoder.transform(episode.train), "classification" if classifies else "regression", feature_selection="none",
        categorical_features=encoder.schema_.categorical, discretize_continuous=classifies, random_state=0,
    )  # fmt: skip
    weights = [sorted(explainer.explain_instance(row, predict, num_samples=1000).local_exp[1]) for row in rows]
    shown = np.column_stack([rows, predict(rows)])
    extras = shap.TreeExplainer(estimator).shap_values(rows), np.array(weights)[..., 1]
    return [rows, shown, *(np.column_stack([shown, attributions]) for attributions in extras)]


def lines() -> Iterator[Line]:
    for name, options in (("counterfactual", {}), ("data-bugs", {}), ("data-bugs", {"size": 100})):
        task = simevals.get_task(name, **options)
        recipes = list(source_of(task, 0).episodes)
        jobs = joblib.cpu_count()
        run = partial(simevals.run, agents=["deepset" if name == "data-bugs" else "mlp"], cache=False)
        run(simevals.get_task(name, **options, cases=300))
        whole, _ = timed(partial(run, task), 1)
        shares = (joblib.delayed(_fitting_seconds)(recipes[worker::jobs]) for worker in range(jobs))
        fitting = np.mean(joblib.Parallel(jobs, max_nbytes=None)(shares))

        episodes = [make() for make in recipes[:_LOOPED]]
        _explain(episodes[0])
        explaining, arms = timed(lambda episodes=episodes: [*map(_explain, episodes)], 1)  # type: ignore[misc]
        rows = np.arange(len(recipes)) % _LOOPED
        inputs = [np.array(arm)[rows] if "bugs" in name else np.array(arm)[rows, 0] for arm in zip(*arms, strict=True)]
        training = sum(timed(partial(pytorch_loop, arm, rows % 2), 1)[0] for arm in inputs)
        work = f"`{name}`, {len(recipes):,} models"
        if "bugs" in name:
            work += f", sets of {options.get('size', 10)}"
        theirs = explaining * len(recipes) / _LOOPED + training
        yield work, whole - fitting, f"plain loop (from {_LOOPED} models)", theirs, f"fitting: {fitting:.0f} s more"
