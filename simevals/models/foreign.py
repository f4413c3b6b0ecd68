"""What differs between libraries: what kind of model each object is, and how it takes its inputs."""

import json
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from simevals.core.errors import SimEvalsError
from simevals.core.predictor import ModelScale
from simevals.models.categories import Levels, lightgbm_levels, with_levels, xgboost_levels
from simevals.models.outputs import Family, Stated
from simevals.models.wrappers import without_wrappers

_LIGHTGBM_CLASSIFIERS = ("binary", "multiclass", "multiclassova", "multiclass_ova", "softmax", "ova", "ovr")
_XGBOOST_SCALES: dict[str, ModelScale] = {"reg:logistic": "probability", "binary:logitraw": "logit"}
_TEXTS_AT_ONCE = 32


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def is_network(estimator: Any) -> bool:
    torch = sys.modules.get("torch")  # if it is not loaded, the model cannot be one of its modules
    return torch is not None and isinstance(estimator, torch.nn.Module)


def is_text_pipeline(estimator: Any) -> bool:
    return library_of(estimator) == "transformers" and hasattr(estimator, "tokenizer")


def estimator_type(estimator: Any) -> str | None:
    """In scikit-learn's terms, such as "regressor" or "outlier_detector"."""
    try:
        return get_tags(estimator).estimator_type
    except (AttributeError, TypeError):
        return None


def family_of(estimator: Any) -> Family:
    if is_network(estimator):
        return "network"
    if hasattr(estimator, "predict_proba") or is_text_pipeline(estimator):
        return "classifier"
    if estimator_type(estimator) == "regressor":
        return "regressor"
    if estimator_type(estimator) == "outlier_detector":
        return "detector"
    if library_of(estimator) == "lightgbm" and estimator.params.get("objective") in _LIGHTGBM_CLASSIFIERS:
        return "classifier"
    return "other" if hasattr(estimator, "predict") else "function"


def objective_scale(estimator: Any) -> ModelScale | None:
    """XGBoost has objectives for two classes whose outputs its estimators hand on as plain numbers."""
    objective = getattr(estimator, "objective", None) if hasattr(estimator, "get_booster") else None
    return _XGBOOST_SCALES.get(str(objective))


def sorts_classes(estimator: Any) -> bool:
    """Whether a library put the outputs in order. The author of a function or a network may have chosen any."""
    return fitted_classes(estimator) is not None or library_of(estimator) in ("lightgbm", "xgboost", "statsmodels")


def with_missing_marked(estimator: Any, rows: Any) -> Any:
    """The rows with NaN for the number that XGBoost was told means missing. A zero is still a value to people."""
    sentinel = missing_sentinel(estimator)
    if not sentinel or not isinstance(rows, pd.DataFrame):
        return rows
    rows = rows.copy(deep=False)
    for name, values in rows.select_dtypes("number").items():
        is_sentinel = values.to_numpy(dtype=np.float32, na_value=np.nan) == np.float32(sentinel)
        if is_sentinel.any():
            rows[name] = values.mask(is_sentinel)
    return rows


def missing_sentinel(estimator: Any) -> float | None:
    estimator = without_wrappers(estimator)
    sentinel: Any = getattr(estimator, "missing", None) if hasattr(estimator, "get_booster") else None
    return None if pd.isna(sentinel) else float(sentinel)


def fitted_classes(estimator: Any) -> list[Any] | None:
    """CatBoost's regressors have an empty list."""
    classes = getattr(estimator, "classes_", None)
    return pd.Index(classes).tolist() if classes is not None and len(classes) else None


def output_names(estimator: Any, stated: Stated) -> Sequence[Any] | None:
    """The classes that a model names, in its own order."""
    model = estimator.model if is_text_pipeline(estimator) else estimator
    names = getattr(getattr(model, "config", None), "id2label", None)
    if not names:
        return fitted_classes(estimator)
    names = [names[position] for position in sorted(names)]
    # Transformers' names are often placeholders, such as LABEL_0, for labels that were encoded.
    are_labels = stated.classes is None or (stated.classes.codes(names) >= 0).any()
    return names if len(names) > 1 and are_labels else None


def conventional(estimator: Any) -> Any:
    """An XGBoost Booster takes only its own kind of matrix, so it goes into the estimator that takes any table.

    What `catboost.train` gives has no `predict_proba` until it is made a classifier.
    """
    is_native_catboost = library_of(estimator) == "catboost" and type(estimator).__name__ == "CatBoost"
    if is_native_catboost and estimator.is_fitted() and len(estimator.classes_):
        import catboost

        return catboost.to_classifier(estimator)
    if library_of(estimator) != "xgboost" or type(estimator).__name__ != "Booster":
        return estimator
    booster = estimator.copy()
    booster.set_attr(scikit_learn=None)
    return xgboost_estimator(booster)


def xgboost_estimator(booster: Any) -> Any:
    """After early stopping, an estimator predicts with its best rounds and a Booster with all of them."""
    import xgboost

    if booster.attr("scikit_learn") is None:  # which marks a file that an estimator saved
        booster.set_attr(best_iteration=None, best_score=None)
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    classifies = objective in ("binary:logistic", "multi:softprob", "multi:softmax")
    estimator = (xgboost.XGBClassifier if classifies else xgboost.XGBRegressor)(enable_categorical=True)
    estimator.load_model(booster.save_raw())
    return estimator


def check_usable(estimator: Any) -> None:
    name = type(estimator).__name__
    if not (hasattr(estimator, "predict") or hasattr(estimator, "predict_proba") or callable(estimator)):
        raise SimEvalsError(f"A model should have `predict_proba` or `predict`, or be a function; got {name}.")
    if estimator_type(estimator) == "clusterer":
        raise SimEvalsError(f"{name} gives the number of a cluster. Give a function that returns a score instead.")
    classes = getattr(estimator, "classes_", None)
    if classes is not None and len(classes) and np.ndim(classes[0]):
        raise SimEvalsError(
            f"{name} has outputs for {len(classes)} targets. Give a function that returns one target's "
            "probabilities, such as `lambda rows: model.predict_proba(rows)[0]`."
        )
    if fitted_classes(estimator) is not None and not hasattr(estimator, "predict_proba"):
        raise SimEvalsError(f"{name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")


def raw_outputs(estimator: Any, inputs: Any) -> Any:
    """The numbers behind the model's predictions."""
    if is_network(estimator):
        from simevals.models.network import Network

        return Network(estimator, [inputs.shape[1]]).raw(inputs)
    if is_text_pipeline(estimator):
        return _pipeline_scores(estimator, inputs)
    if objective_scale(estimator) == "logit":
        return estimator.predict(with_categories(estimator, inputs), output_margin=True)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(with_categories(estimator, inputs))
    if estimator_type(estimator) == "outlier_detector":
        return -estimator.decision_function(inputs)  # so that, as with any positive class, higher means flagged
    if library_of(estimator) == "statsmodels":
        return estimator.predict(_in_design_order(estimator.model, inputs))
    return getattr(estimator, "predict", estimator)(with_categories(estimator, inputs))


def _pipeline_scores(pipeline: Any, texts: Any) -> np.ndarray:
    """A pipeline lists each text's labels from the likeliest down."""
    if isinstance(texts, pd.DataFrame) and texts.shape[1] > 1:
        raise SimEvalsError(f"A text pipeline reads one column, and the cases have {texts.shape[1]}. Drop the others.")
    config = pipeline.model.config
    can_pad = pipeline.tokenizer.pad_token is not None and getattr(config, "pad_token_id", None) is not None
    listed = texts.iloc[:, 0].tolist() if isinstance(texts, pd.DataFrame) else list(texts)
    answers = pipeline(listed, top_k=None, batch_size=_TEXTS_AT_ONCE if can_pad else 1)
    scores = pd.DataFrame([{entry["label"]: entry["score"] for entry in answer} for answer in answers])
    return scores[[config.id2label[position] for position in sorted(config.id2label)]].to_numpy()


def _in_design_order(model: Any, rows: Any) -> Any:
    """Without a formula, statsmodels reads columns by position, its constant among them."""
    if hasattr(model, "formula") or not isinstance(rows, pd.DataFrame):
        return rows
    names = getattr(model.data.orig_exog, "columns", None)
    complete = rows if "const" in rows else rows.assign(const=1.0)
    return complete[names] if names is not None and names.isin(complete.columns).all() else rows


def with_categories(estimator: Any, rows: Any) -> Any:
    """Rows as LightGBM and XGBoost take them: with their training categories, and unseen ones missing."""
    levels = _trained_levels(estimator, rows)
    return rows if levels is None else with_levels(rows, levels)


def with_category_types(estimator: Any, table: pd.DataFrame, columns: Sequence[Hashable]) -> pd.DataFrame:
    """The same values, typed once for the whole table so that every batch of it lists the same categories.

    `columns` are those that the model reads, in its own order.
    """
    rows = table if table.columns.tolist() == list(columns) else table[list(columns)]
    levels = _trained_levels(estimator, rows)
    if levels is None:
        return table
    table = table.copy(deep=False)
    for name, values in with_levels(rows, levels, keep_unseen=True).select_dtypes("category").items():
        table[name] = values.array
    return table


def _trained_levels(estimator: Any, rows: Any) -> Levels | None:
    if not isinstance(rows, pd.DataFrame):
        return None
    estimator = without_wrappers(estimator)
    if hasattr(estimator, "get_booster"):
        return xgboost_levels(estimator.get_booster(), rows)
    booster = getattr(estimator, "booster_", estimator)
    return lightgbm_levels(booster, rows) if library_of(booster) == "lightgbm" else None
