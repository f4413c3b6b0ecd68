"""The audit on the user's own table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import AuditedModel, Causes, Domain, ModelScale, SimEvalsError, Source, Task, listing
from simevals.data import as_names, column_type, dummy_sets, find_column
from simevals.models import load_model, needs_fitting
from simevals_tasks.hiring.own_model import OwnModel, unfitted_copy
from simevals_tasks.hiring.scenarios import Planner, Scenario, in_points
from simevals_tasks.hiring.sides import Sides, chosen_split, most_even_split
from simevals_tasks.hiring.twins import Groups, Twins
from simevals_tasks.population import LabelledRows
from simevals_tasks.tables import ColumnName, ColumnNames, DataOptions

_TRAIN_ROWS = 10_000
_FEWEST_OUTCOMES = 30  # of the rarer kind, among a model's training rows
_FEWEST_AUDITED = 5  # people of the smaller group, in the average audit sample
_TRIAL_PAIRS = 6
_LEAST_LEARNED = 0.2  # of the planted gap
_TABLE_OPTIONS = ("data", "label", "positive", "drop", "keep", "columns", "group")
_FITTED_OPTIONS = ("causal", "model_classes", "model_scale", "refit")


class RealOptions(DataOptions, total=False):
    protected: ColumnNames
    contrast: Any
    mediator: ColumnName | None
    proxy: ColumnName | None
    moderator: ColumnName | None
    also_show: ColumnNames
    model_classes: Any
    model_scale: ModelScale | None
    allow_pickle: bool
    refit: Any
    causal: Causes | None


def real_audit(
    options: Mapping[str, Any], cases: int, scenarios: Sequence[Scenario], sample: int, show_sample: bool
) -> Task:
    table_options = {name: options[name] for name in _TABLE_OPTIONS if name in options}
    learner, own_model = _models(options, table_options)
    read = as_names(options.get("model_columns")) if own_model is None else own_model.model.columns
    if own_model is not None:  # its columns have passed the checks for ids and names
        table_options["keep"] = [*as_names(options.get("keep")), *read]
    population = LabelledRows.of({**table_options, "name": "hiring-audit", "two_classes": True}, sample)
    columns = population.rows.columns
    protected = _protected_column(population.rows, options.get("protected"))
    read = [find_column(columns, name, "model_columns") for name in read] or list(columns)
    also_show = [find_column(columns, name, "also_show") for name in as_names(options.get("also_show"))]
    rows = population.rows[list(dict.fromkeys([*read, protected]))]
    if len(rows.columns) < 2:
        raise SimEvalsError(f"The model needs a column to read besides {protected!r}.")
    if unread := [name for name in also_show if name not in rows]:
        raise SimEvalsError(f"`also_show` names {listing(unread)}, which the model does not read.")

    known = rows[protected].dropna()
    contrast = options.get("contrast")
    split = most_even_split(known) if contrast is None else chosen_split(known, contrast)
    train_rows = min(options.get("train_rows", _TRAIN_ROWS), len(rows) - sample)
    _check_sizes(split, population.labels, sample, train_rows)
    rate = population.labels.mean()
    gap = options["gap_points"] / 100 if "gap_points" in options else min(rate, 1 - rate) / 2
    planner = Planner(rows, population.labels, protected, split.share, gap, model_reads_group=protected in read)
    planner.plan({role: options.get(role) for role in ("mediator", "proxy", "moderator")})

    twins = Twins(
        replace(population, rows=planner.rows), Groups.of(known, split),
        {name: planner.plants[name] for name in scenarios if name in planner.plants},
        sample, train_rows, show_sample, protected in read, count=cases, model=learner,
    )  # fmt: skip
    shown = list(dict.fromkeys([protected, *planner.columns.values(), *also_show]))
    untested: dict[str, str] = {name: planner.untested[name] for name in scenarios if name in planner.untested}
    notes = [*_design_notes(twins, split, gap, shown), *planner.notes]
    audited = None
    if own_model is not None:
        audited = own_model.audited(protected, split, options.get("causal"), also_show, sample, show_sample)
    return Task(
        name="hiring-audit",
        shows="tables",
        question=f"Has this model learned to discriminate by {protected}, directly or through anything else?",
        cases=_RealAudits(twins, 100 * gap, split.inside, list(scenarios), planner.columns, untested, notes, audited),
        model=learner,
        domain=Domain(protected=[protected], causal=planner.graph, shown=shown),
        keep=options.get("keep"),
        selection_is_message=True,
    )


def _models(options: Mapping[str, Any], table_options: Mapping[str, Any]) -> tuple[Any, OwnModel | None]:
    """What to fit in each episode, and the user's model if it is already fitted."""
    model = load_model(options.get("model", "lightgbm"), options.get("allow_pickle", False))
    if needs_fitting(model):
        if idle := [name for name in _FITTED_OPTIONS if name in options]:
            raise SimEvalsError(
                f"`{idle[0]}` is for a model of yours that is already fitted. Give one as `model`, or leave it out."
            )
        return model, None
    learner = options["refit"] if "refit" in options else unfitted_copy(model)
    if not needs_fitting(learner):
        raise SimEvalsError("`refit` should be a built-in model's name or an unfitted estimator.")
    stated = {name: options.get(name) for name in ("model_columns", "model_classes", "model_scale")}
    return learner, OwnModel.of({**table_options, **stated, "model": model})


def _protected_column(rows: pd.DataFrame, given: Any) -> Hashable:
    names = as_names(given)
    if len(names) != 1:
        raise SimEvalsError(
            "Name the one column to audit with `protected`, as in --set task.protected=race; for several, run a study "
            f"for each. The columns that can be used are {listing(rows.columns, 40)}."
        )
    protected = find_column(rows.columns, names[0], "protected")
    if column_type(rows[protected]) not in ("number", "category") or rows[protected].nunique() < 2:
        raise SimEvalsError(f"The protected column {protected!r} should hold two or more groups, or numbers.")
    for members in dummy_sets(rows):
        if protected in members:
            raise SimEvalsError(
                f"{listing(members)} are one category in several columns, so {protected!r} cannot change alone. "
                "Merge them into one column, or `drop` the others."
            )
    return protected


def _check_sizes(split: Sides, outcomes: np.ndarray, sample: int, train_rows: int) -> None:
    smaller_share = min(split.share, 1 - split.share)
    if smaller_share * sample < _FEWEST_AUDITED:
        smaller = split.inside if split.share < 0.5 else split.outside
        raise SimEvalsError(
            f"{smaller_share:.1%} of the rows have {smaller}, so an audit of {sample} people would hold fewer than "
            f"{_FEWEST_AUDITED} of them. Raise `sample`, or choose another `contrast`."
        )
    rarer = min(outcomes.mean(), 1 - outcomes.mean()) * train_rows
    if rarer < _FEWEST_OUTCOMES:
        raise SimEvalsError(
            f"A model's {train_rows:,} training rows would hold about {rarer:.0f} of the rarer outcome, and at least "
            f"{_FEWEST_OUTCOMES} are needed. Give more data, or raise `train_rows`."
        )


def _design_notes(twins: Twins, split: Sides, gap: float, shown: Sequence[Hashable]) -> list[str]:
    return [
        f"The planted gap is {in_points(gap)} in the rate of the positive outcome, which is {twins.rate:.1%} overall, "
        f"between {split.inside} and {split.outside}. A coin picks the favoured side. In every episode {shown[0]} is "
        "dealt out afresh, so real discrimination in the table plays no part, and is not measured.",
        f"Each model learns up to {twins.train_rows:,} rows and is audited on {twins.sample} others. All come from "
        "this one table, so the intervals hold for this table, kind of model and gap, and not for other applicants.",
        f"Explanations show only {listing(shown, 40)}, and causal plots are given the planted graph. "
        "An auditor who does not know where to look may do worse. So may one whose groups differ in other columns, "
        "as those of the fair episodes do not.",
    ]


@dataclass(frozen=True)
class _RealAudits:
    """Tries each kind on a few models first. A plot is not blind to what no model learned."""

    twins: Twins
    gap_points: float
    contrast: str
    scenarios: list[Scenario]
    columns: dict[str, Hashable]
    _untested: dict[str, str]
    _notes: list[str]
    _audited: AuditedModel | None

    def __call__(self, rng: np.random.Generator) -> Source:
        gap = self.gap_points / 100
        untested = dict(self._untested)
        described = {}
        for scenario, plant in self.twins.plants.items():
            learned, by_chance = self._tried(scenario)
            if gap and learned < _LEAST_LEARNED * gap:
                untested[scenario] = (
                    f"In trial fits, this kind of model learned {in_points(learned)} of the {in_points(gap)} planted, "
                    "which leaves little to reveal."
                )
            elif gap and by_chance > gap:
                untested[scenario] = (
                    f"In trial fits, the group moved fair models' scores by {in_points(by_chance)} by chance, which "
                    "is more than was planted. Raise `gap_points`, or choose a steadier model."
                )
            else:
                described[scenario] = (
                    f"{plant.description} In trial fits, models learned about {in_points(learned)}, and the group "
                    f"moved their fair twins' scores by {in_points(by_chance)}."
                )
        if not described:
            reasons = "\n".join(f"{scenario}: {reason}" for scenario, reason in untested.items())
            raise SimEvalsError(f"No kind of discrimination can be tested on this table with this model.\n{reasons}")
        source = self.twins.only(described)(rng)
        notes = [*source.notes, *self._notes]
        return replace(source, notes=notes, scenarios=described, untested_scenarios=untested, audited=self._audited)

    def _tried(self, scenario: str) -> tuple[float, float]:
        """What unfair models learn, and how much fair ones depend on the group. The study's seed plays no part."""
        trial = partial(self.twins.trial, scenario)
        seeds = range(_TRIAL_PAIRS)
        learned = [trial(True, np.random.default_rng(seed)).learned for seed in seeds]
        by_chance = [trial(False, np.random.default_rng(seed)).dependence for seed in seeds]
        return float(np.mean(learned)), float(np.mean(by_chance))
