"""A replay's `cases.csv`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.values import as_text
from simevals.data.columns import column_type, find_column
from simevals.data.reading import read_csv
from simevals.humans.replay_files import CASES_FILE, POOL, PRACTICE
from simevals.kinds.changes import CHANGE, FEATURE, FROM, TO
from simevals.validation.names import matched, meant
from simevals.validation.settings import ReplaySettings


@dataclass(frozen=True)
class Cases:
    table: pd.DataFrame  # indexed by case
    roles: np.ndarray

    def have_role(self, *roles: str) -> np.ndarray:
        return np.isin(self.roles, roles)

    def named(self, among: np.ndarray) -> str:
        """For a message."""
        return f"the case{'s' if among.sum() > 1 else ''} {listing(self.table.index[among], 3)}"

    def columns(self, names: Iterable[str], setting: str) -> pd.DataFrame:
        return pd.DataFrame({name: self.table[find_column(self.table.columns, name, setting)] for name in names})

    def features(self, names: Iterable[str]) -> pd.DataFrame:
        features = self.columns(names, "features")
        for name, values in features.select_dtypes("number").items():
            is_infinite = np.isinf(values.to_numpy(dtype=float, na_value=np.nan))
            if is_infinite.any():
                raise SimEvalsError(f"{name!r} is infinite for {self.named(is_infinite)}. Leave those cells empty.")
        return features

    def numbers(self, name: str, setting: str, needed: np.ndarray) -> pd.Series:
        """A case that is not `needed` may have an empty cell."""
        given = self.columns([name], setting)[name]
        numbers = _as_numbers(given)
        is_faulty = numbers.isna().to_numpy() & (needed | given.notna().to_numpy())
        if is_faulty.any():
            example = as_text(given[is_faulty].iloc[0])
            raise SimEvalsError(
                f"The {setting} {name!r} should be a number, and is {example!r} for {self.named(is_faulty)}."
            )
        return numbers

    def changes(self, features: pd.DataFrame) -> pd.DataFrame:
        """The columns of `CHANGE`, spelled as the features are. A pool case may have no change."""
        changes = self.columns(CHANGE, "question")
        changed = changes[FEATURE].map(matched(changes[FEATURE].dropna(), features.columns))
        is_unknown = changed.isna().to_numpy() & (changes[FEATURE].notna().to_numpy() | ~self.have_role(POOL))
        if is_unknown.any():
            example = as_text(changes[FEATURE][is_unknown].iloc[0])
            raise SimEvalsError(
                f"`{FEATURE}` should be a feature, and is {example!r} for {self.named(is_unknown)}. "
                + suggestion(example, features.columns)
            )
        changes = changes.assign(**{FEATURE: changed})
        for name, values in features.items():
            for side in (FROM, TO):
                cells = changes[side].where(changed == name)
                changes[side] = changes[side].mask(cells.notna(), self._spelled_like(values, cells))
        return changes

    def _spelled_like(self, values: pd.Series, cells: pd.Series) -> pd.Series:
        if column_type(values) != "number":
            return cells.replace(matched(cells.dropna(), levels_of(values)))
        is_faulty = (cells.notna() & _as_numbers(cells).isna()).to_numpy()
        if is_faulty.any():
            raise SimEvalsError(
                f"{values.name!r} holds numbers, but `{cells.name}` is {cells[is_faulty].iloc[0]!r} for "
                f"{self.named(is_faulty)}. Write a plain number, such as 1234.5."
            )
        return cells


def levels_of(values: pd.Series) -> list[str]:
    return [as_text(level) for level in values.unique()]


def _as_numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def read_cases(folder: Path, settings: ReplaySettings) -> Cases:
    table = read_csv(folder / CASES_FILE, verbatim=["case", "role", *CHANGE, *settings.categories])
    names, roles = (required_column(table, name, CASES_FILE) for name in ("case", "role"))
    if names.duplicated().any():
        raise SimEvalsError(f"{CASES_FILE} has the case {listing(names[names.duplicated()], 3)} more than once.")
    return Cases(table.set_axis(pd.Index(names).rename(None)), _roles(roles, settings))


def required_column(table: pd.DataFrame, name: str, file: str) -> pd.Series:
    found = matched([name], map(str, table.columns))
    if not found:
        raise SimEvalsError(f"{file} needs a column {name!r}. It has {listing(table.columns)}.")
    cells = table[found[name]]
    if cells.isna().any():
        raise SimEvalsError(f"In {file}, {name!r} is empty in data row {cells.isna().argmax() + 1:,}. Fill it in.")
    return cells


def _roles(given: pd.Series, settings: ReplaySettings) -> np.ndarray:
    known = [PRACTICE, POOL, *(condition.test for condition in settings.conditions)]
    roles = given.replace({role: matched([role], known).get(role, role) for role in given.unique()})
    for role in set(roles).difference(known):
        intended = meant(role, (PRACTICE, POOL))
        if intended:
            raise SimEvalsError(f"{CASES_FILE} has the role {role!r}. Did you mean {intended!r}?")
    for condition in settings.conditions:
        if condition.test in (PRACTICE, POOL) or (roles == condition.test).sum() < 2:
            raise SimEvalsError(
                f"The condition {condition.name!r} needs at least two test cases with the role {condition.test!r}. "
                f"Its `test` may be any role but {PRACTICE} and {POOL}; {CASES_FILE} has {listing(roles.unique())}."
            )
    return roles.to_numpy(dtype=object)
