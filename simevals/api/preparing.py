"""Writing a study's cases, background and model for a method that runs elsewhere. The cases' labels stay here."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.blocks import Picture
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.core.screen import Screen
from simevals.core.values import storable
from simevals.engine import record
from simevals.engine.pieces import wanted_cases
from simevals.engine.plan import Plan
from simevals.kinds.documents import Documents
from simevals.kinds.images import Images
from simevals.modalities.episodes import adapted, as_cases, model_inputs, score_of
from simevals.modalities.text.classifier import Classifier
from simevals.models.encoder import TableEncoder
from simevals.models.files import save_model
from simevals.models.foreign import missing_sentinel
from simevals.models.model import Model
from simevals.plugins.case_ids import CASE_ID
from simevals.plugins.imported import PART_OF


def prepare(plan: Plan, folder: Path) -> dict[str, Any]:
    """Returns the manifest."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SimEvalsError(f"{folder} is not an empty folder. Choose another `--out`.")
    episodes = iter(plan.source.episodes)
    episode = next(episodes)
    episode = episode if callable(episode) else adapted(episode)
    if callable(episode) or next(episodes, None) is not None or not _has_plain_cases(episode):
        raise SimEvalsError(
            "`prepare` is for one model on one set of rows, texts or images. Write the method as a function instead."
        )
    wanted = wanted_cases(episode, 0, plan.study)[1]
    cases = model_inputs(episode, as_cases(episode.cases)).values.iloc[wanted]
    model = episode.model.model if isinstance(episode.model, Classifier) else episode.model
    tables = {"cases": cases} if episode.train is None else {"cases": cases, "background": episode.train}
    has_images = isinstance(episode.cases, Images)
    classes = (episode.classes if plan.source.relabelled else plan.source.classes) or (model and model.classes)
    manifest: dict[str, Any] = {"cases": len(cases), "seed": plan.study.seed, "synthetic": plan.task.synthetic}
    manifest |= {
        "classes": classes and classes.names,
        "model": None,
        "model_reads": None,
        "versions": record.versions(),
    }
    with blaming(f"Writing to {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        if has_images:
            tables = {"cases": _written_images(episode, wanted, folder)}
        elif model is not None:
            encoded = _encoded(model, tables)
            estimator = model.unwrapped.estimator if encoded and model.unwrapped else model.estimator
            manifest |= {"model": save_model(estimator, folder), "model_reads": "cases_inputs" if encoded else "cases"}
            manifest |= _about_outputs(model, cases)
            manifest["missing"] = missing_sentinel(estimator)  # which XGBoost's own file does not keep
            tables |= encoded
            if model.explains_predicted:
                tables["explained"] = _predicted_classes(model, cases)
        if "background" in tables and episode.train_labels is not None:
            tables["background_labels"] = pd.DataFrame({"label": np.asarray(episode.train_labels)}, episode.train.index)
        for name, table in tables.items():
            keyed = table.rename(columns=str).set_axis(table.index.to_flat_index().rename(CASE_ID)).reset_index()
            storable(keyed).to_parquet(folder / f"{name}.parquet", index=False)
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    return manifest


def _has_plain_cases(episode: Episode) -> bool:
    return isinstance(episode.cases, pd.DataFrame | Images) or type(episode.cases) is Documents


def _written_images(episode: Episode, wanted: np.ndarray, folder: Path) -> pd.DataFrame:
    """Each case's file and scores, for writing prose. The files are copies, since a folder's name is the label."""
    images = as_cases(episode.cases).take(wanted)
    files = [f"images/{place}.png" for place in range(len(wanted))]
    (folder / "images").mkdir()
    for place, file in enumerate(files):
        image = images.take(np.array([place]))
        picture = image.case_cards(Screen(image))[0].blocks[0]
        assert isinstance(picture, Picture)
        (folder / file).write_bytes(picture.png)
    score = score_of(episode, images)
    table = pd.DataFrame({"image": files}, images.values.index)
    return table if score is None else table.join(score.values.add_prefix("score/"))


def _about_outputs(model: Model, cases: pd.DataFrame) -> dict[str, Any]:
    """Which output is which class, and the one to explain; None where that is each case's predicted class."""
    if model.scale(cases) == "raw":
        return {"model_classes": None, "positive_output": model.positive}
    return {
        "model_classes": Classes(tuple(model.outputs.model_classes)).names,
        "positive_output": None if model.explains_predicted else model.positive,
    }


def _predicted_classes(model: Model, cases: pd.DataFrame) -> pd.DataFrame:
    assert model.classes is not None
    columns = model.decisions(cases)
    predicted = {"class": np.array(model.classes.names)[columns], "output": np.array(model.outputs.order)[columns]}
    return pd.DataFrame(predicted, cases.index)


def _encoded(model: Model, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Our own preprocessing is applied here, so that the other environment needs no SimEvals."""
    inner = None if model.takes == "texts" else model.unwrapped
    if inner is None or not any(isinstance(step, TableEncoder) for step in inner.steps):
        return {}
    counts = Counter(inner.sources)
    names = [
        str(model.columns[source]) + (f"{PART_OF}{place}" if counts[source] > 1 else "")
        for place, source in enumerate(inner.sources)
    ]
    return {f"{name}_inputs": pd.DataFrame(inner.matrix(table), table.index, names) for name, table in tables.items()}
