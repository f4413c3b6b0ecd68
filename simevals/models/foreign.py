"""Models that do not follow scikit-learn's conventions."""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.data.columns import column_type

_RESHAPES = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select", "Slice", "Clone", "ToCopy")


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def own_classes(estimator: Any) -> Any:
    """CatBoost's regressors have an empty list."""
    classes = getattr(estimator, "classes_", None)
    return classes if classes is not None and len(classes) else None


def conventional(estimator: Any, classifies: bool) -> Any:
    if (torch := sys.modules.get("torch")) and isinstance(estimator, torch.nn.Module):
        return Network(estimator, classifies)
    if library_of(estimator) == "xgboost" and type(estimator).__name__ == "Booster":
        return xgboost_estimator(estimator)
    return estimator


def xgboost_estimator(booster: Any) -> Any:
    import xgboost

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    classifies = objective in ("binary:logistic", "multi:softprob", "multi:softmax")
    estimator = (xgboost.XGBClassifier if classifies else xgboost.XGBRegressor)(enable_categorical=True)
    estimator.load_model(booster.save_raw())
    return estimator


def with_categories(estimator: Any, rows: Any) -> Any:
    """LightGBM and XGBoost take text only as pandas categories, which a file does not keep."""
    if library_of(estimator) not in ("lightgbm", "xgboost") or not isinstance(rows, pd.DataFrame):
        return rows
    texts = [name for name, values in rows.items() if column_type(values) == "category" and values.dtype.kind != "b"]
    rows = rows.astype(dict.fromkeys(texts, "category"))
    for name, levels in _xgboost_levels(estimator).items() if texts and library_of(estimator) == "xgboost" else ():
        if name in texts and all(str(level).isascii() for level in rows[name].cat.categories):
            rows[name] = rows[name].cat.set_categories(levels)  # unseen ones become missing, as in LightGBM
    return rows


def _xgboost_levels(estimator: Any) -> dict[str, list[Any]]:
    """XGBoost 3.2 garbles category names that are not ASCII. Such a column must keep its training categories."""
    known = {}
    for name, levels in estimator.get_booster().get_categories(export_to_arrow=True).to_arrow():
        with suppress(UnicodeDecodeError):
            if levels is not None and str(levels := levels.to_pylist()).isascii():
                known[name] = levels
    return known


@dataclass(frozen=True)
class Network:
    """A PyTorch module. Its outputs are logits unless its last operation is a sigmoid or a softmax."""

    module: Any
    classifies: bool

    def __call__(self, rows: Any) -> np.ndarray:
        import torch

        like = next(self.module.parameters(), torch.zeros(()))
        inputs = torch.tensor(np.ascontiguousarray(rows, dtype=float), dtype=like.dtype, device=like.device)
        modes = [(part, part.training) for part in self.module.modules()]
        self.module.eval()
        try:
            with torch.enable_grad():
                gives_probabilities = _ends_in_probabilities(self.module(inputs[:1].clone().requires_grad_()).grad_fn)
            with torch.no_grad():
                outputs = torch.cat(
                    [self.module(batch).reshape(len(batch), -1) for batch in inputs.split(8192)]
                ).double()
        finally:
            for part, mode in modes:
                part.training = mode
        if not gives_probabilities and outputs.shape[1] > 1:
            outputs = outputs.softmax(dim=1)
        elif not gives_probabilities and self.classifies:
            outputs = outputs.sigmoid()
        return outputs.cpu().numpy()


def _ends_in_probabilities(operation: Any) -> bool:
    # The values themselves cannot tell: logits may all happen to lie between 0 and 1.
    while operation is not None and operation.name().startswith(_RESHAPES):
        operation = operation.next_functions[0][0]
    return operation is not None and operation.name().startswith(("Sigmoid", "Softmax"))
