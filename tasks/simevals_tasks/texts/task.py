from typing import Any, TypedDict, Unpack

from pydantic import PositiveInt

from simevals.core import ModelScale, SimEvalsError, Task
from simevals_tasks.tables import ColumnName, ColumnNames, table_task
from simevals_tasks.texts.reviews import simulate_reviews

_REVIEWS = {"label": "would_return", "text": "review"}


class TextOptions(TypedDict, total=False):
    data: Any
    label: ColumnName | None
    text: ColumnName | None
    positive: Any
    columns: list[str] | None
    group: ColumnName | None
    time: ColumnName | None
    subgroup: ColumnNames
    model: Any
    score: ColumnNames
    trained_on: Any
    model_classes: Any
    model_scale: ModelScale | None
    allow_pickle: bool
    train_share: float | None
    cases: PositiveInt | None


def text_classification(**options: Unpack[TextOptions]) -> Task:
    """Say which class a text belongs to, given a classifier's score."""
    is_synthetic = options.get("data") is None
    if is_synthetic and options.get("text") is not None:
        raise SimEvalsError("`text` names a column of your own table. Give the table with `data` (--data).")
    settings: dict[str, Any] = {"model": "tfidf", **options}
    if options.get("score") is not None:
        if settings["model"] not in (None, "tfidf"):
            raise SimEvalsError("`score` stands in for a model that cannot be called. Give only one of the two.")
        settings["model"] = None
    question = "Would this guest return to the hotel?" if is_synthetic else ""
    return table_task(
        settings, simulate_reviews, 1000, _REVIEWS, name="text-classification", shows="text", question=question,
        max_cases=5000,
    )  # fmt: skip
