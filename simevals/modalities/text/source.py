"""One column of a table as the cases. Reading, labels, groups and the division of rows are those of any table."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache.entries import Cache
from simevals.core.errors import SimEvalsError, listing
from simevals.core.labels import Classes
from simevals.core.task import Source, Task
from simevals.data.columns import as_names, column_type, find_column
from simevals.data.free_text import is_free_text
from simevals.data.reading import read_table
from simevals.kinds.documents import TEXT, Documents
from simevals.modalities.table.layout import Layout
from simevals.modalities.table.row_cases import RowCases
from simevals.modalities.table.source import table_source
from simevals.modalities.text.classifier import Classifier
from simevals.modalities.text.fitting import fit_text_model
from simevals.modalities.text.loading import load_text_model
from simevals.models.chance import beats_chance, checked_cases
from simevals.models.foreign import output_names
from simevals.models.outputs import Stated

_SHORT = 3  # words in a typical cell of a column that might be the text
_MOST_CHARACTERS = 100_000
_PLACEHOLDER = re.compile(r"(LABEL_)?\d+")
_ASK_ABOUT_OUTPUT = 'If it predicts something else, set `ask` = "model-output" to study what it says'


def text_source(task: Task, seed: int, cache: Cache) -> Source:
    if task.model_columns is not None or task.target is not None or task.label_type == "number":
        raise SimEvalsError(
            "A model of texts reads the text alone, and predicts the label's class. Leave out `model_columns`, "
            "`target` and `label_type`."
        )
    table = read_table(task.cases, task.columns)
    text = _text_column(task, table)
    notes = [] if task.text is not None else [f"The texts are in {text!r}. No other column is shown."]
    table = table.copy(deep=False)
    table[text] = _texts(table[text])
    model = load_text_model(task.model, task.allow_pickle)
    task = replace(task, cases=table, columns=None, text=text, model=model, label_type="classes")
    cases = TextCases()
    if model is not None and not cases.needs_fitting(model):
        task = _about_fitted_model(task, table, notes)
    source = table_source(task, seed, cache, cases)
    source.notes[:0] = notes
    return source


class TextCases(RowCases):
    def values(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.set_axis([TEXT], axis=1)

    def cases(self, rows: pd.DataFrame) -> Documents:
        return Documents(self.values(rows))

    def needs_fitting(self, model: Any) -> bool:
        return isinstance(model, str) or super().needs_fitting(model)

    def fit(
        self, model: Any, rows: pd.DataFrame, targets: np.ndarray, classes: Classes | None, seed: int, cache: Cache
    ) -> Classifier:
        assert classes is not None
        return fit_text_model(model, rows, targets, classes, seed, cache)

    def adapt(self, task: Task, layout: Layout, cases: np.ndarray) -> Classifier:
        texts = self.values(layout.frame[layout.features].iloc[cases])
        positive = task.positive if layout.classes is None else None
        stated = Stated(layout.classes, positive, task.model_classes, task.model_scale)
        classifier = Classifier.of(task.model, stated, texts)
        if layout.classes is None:
            return classifier
        classifier.model.check_against(texts, layout.targets[cases], layout.groups[cases])
        if not classifier.knows_class_order and not self._beats_chance(classifier, layout, cases):
            raise SimEvalsError(
                f"The model does not name its classes, and is not clearly better than chance at {layout.label!r}. "
                "If it does predict that, list the classes in the order of its outputs with `model_classes`. "
                f"{_ASK_ABOUT_OUTPUT}, and leave out `label`."
            )
        return classifier

    def notes(self, model: Classifier, layout: Layout, cases: np.ndarray) -> list[str]:
        texts = layout.frame[layout.text].iloc[cases].tolist()
        notes = [] if model.transformer is None else model.transformer.notes_on(texts)
        if layout.classes is not None and not self._beats_chance(model, layout, cases):
            notes.append(
                f"The model is not clearly better than chance at {layout.label!r} on these texts, so its explanations "
                "can hardly help with that. This says nothing of the methods on a better model."
            )
        return notes

    def _beats_chance(self, model: Classifier, layout: Layout, cases: np.ndarray) -> bool:
        checked = cases[checked_cases(layout.targets[cases])]
        outputs = model.predict_proba(self.values(layout.frame[layout.features].iloc[checked]))
        if outputs.shape[1] == 1:  # a quantity, which rises with the last class
            outputs = outputs * np.arange(len(layout.classes or ()))
        return beats_chance(outputs, layout.targets[checked], layout.groups[checked])


def _text_column(task: Task, table: pd.DataFrame) -> Hashable:
    roles = {"label": None if callable(task.label) else task.label, "group": task.group, "time": task.time}
    taken = [find_column(table.columns, name, role) for role, name in roles.items() if name is not None]
    if task.text is not None:
        text = find_column(table.columns, task.text, "text")
        if text in taken:
            raise SimEvalsError(f"{text!r} cannot be both the `text` and the `label`, `group` or `time`.")
        return text
    taken += [find_column(table.columns, name, "subgroup") for name in as_names(task.subgroup)]
    others = [name for name in table.columns if name not in taken]
    candidates = others if len(others) == 1 else [name for name in others if is_free_text(table[name], _SHORT)]
    if len(candidates) == 1:
        return candidates[0]
    choices = f"It could be {listing(candidates)}." if candidates else f"The columns are {listing(table, 40)}."
    raise SimEvalsError(f"Name the column that holds the texts with `text` (--set task.text=NAME). {choices}")


def _texts(cells: pd.Series) -> pd.Series:
    """Strings, missing where a cell is blank."""
    if cells.dtype == object and not cells.map(pd.api.types.is_scalar).all():
        raise SimEvalsError(f"Column {cells.name!r} holds lists or objects. Join each into one text.")
    if column_type(cells) != "category" or cells.isna().all():
        raise SimEvalsError(f"Column {cells.name!r} holds no text. Name the one that does with `text`.")
    texts = cells.astype(object).map(str, na_action="ignore").astype(object)
    longest = int(texts.str.len().max())
    if longest > _MOST_CHARACTERS:
        raise SimEvalsError(
            f"A text in {cells.name!r} has {longest:,} characters, and the limit is {_MOST_CHARACTERS:,}. "
            "Give the part that a person would read."
        )
    return texts.mask(texts.str.strip() == "")


def _about_fitted_model(task: Task, table: pd.DataFrame, notes: list[str]) -> Task:
    """What a model says can be studied without labels, and on any texts, even those that it was trained on."""
    other_classes = _other_classes(task, table)
    if task.ask == "model-output":
        task = replace(task, trained_on="other-data" if task.trained_on is None else task.trained_on)
        if other_classes:
            notes.append(f"{other_classes} The label plays no part in this study.")
        return replace(task, label=_no_labels) if other_classes or task.label is None else task
    if other_classes:
        raise SimEvalsError(
            f"{other_classes} If these are other names for the same things, list the label's classes in the order of "
            f"the model's with `model_classes`. {_ASK_ABOUT_OUTPUT}."
        )
    return task


def _other_classes(task: Task, table: pd.DataFrame) -> str:
    """A sentence, if the model has real names for its classes and they are not the label's."""
    names = output_names(task.model, Stated())
    if task.label is None or callable(task.label) or task.model_classes is not None or names is None:
        return ""
    if all(_PLACEHOLDER.fullmatch(str(name)) for name in names):
        return ""
    label = find_column(table.columns, task.label, "label")
    classes = Classes.of(table[label].dropna())
    if sorted(classes.codes(names)) == list(range(len(classes))):
        return ""
    return f"The model predicts {listing(names)}, but the classes of {label!r} are {listing(classes.sorted_values)}."


def _no_labels(rows: pd.DataFrame, model: Any) -> np.ndarray:
    """The model's answers take their place."""
    return np.zeros(len(rows))
