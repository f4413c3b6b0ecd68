"""Anyone's table of responses, as one row for each trial."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.data.columns import as_id
from simevals.data.limits import check_shape
from simevals.humans.answers import ESCALATED, ESCALATION_SECONDS, Marker, as_marks
from simevals.humans.columns import check_roles, find_roles, seconds_in_unit

DEFAULT_THRESHOLD = 0.5


@dataclass
class Trials:
    """`frame` has `arm` and `correct`, and where known: `participant`, `case`, `group`, `seconds`, `confidence`,
    `model_correct`, `followed`, `escalated`, `weight`, and for fraud `amount`, `is_fraud` and `declined`.
    An exported study's also has `choice` and `position`."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    columns: dict[str, Hashable] = field(default_factory=dict)
    baseline: str | None = None
    run: str | None = None  # the identity of the run that the study was exported from
    from_counts: bool = False
    study: Path | None = None  # the exported study's folder
    is_simulated: bool = False


def trials_of(
    table: pd.DataFrame, named: Mapping[str, str], meanings: Mapping[str, str], threshold: float | None
) -> Trials:
    roles = find_roles(table.columns, named)
    check_roles(roles, table.columns)
    if "correct" not in roles:
        roles.pop("trials", None)
    elif "trials" in roles:
        roles = {role: column for role, column in roles.items() if role not in ("decision", "truth", "confidence")}
    notes: list[str] = []
    marks = ["decision", "truth"] if {"decision", "truth"} <= roles.keys() else ["correct", "trials"]
    needed = [roles[role] for role in ("participant", "arm", "case", *marks) if role in roles and role != "decision"]
    lacking = table[needed].isna().any(axis=1)
    if lacking.all():
        raise SimEvalsError(f"Every row has an empty cell in one of the columns {needed}. Check the file.")
    if lacking.any():
        notes.append(f"{lacking.sum():,} rows with an empty participant, arm, case or true answer are left out.")
    given = {role: table.loc[~lacking, column] for role, column in roles.items()}
    frame = pd.DataFrame({role: given[role].map(as_id) for role in ("participant", "arm", "case") if role in given})
    if "dataset" in given and "case" in given:
        frame["case"] = given["dataset"].astype(str).fillna("") + "/" + frame["case"]
    if "seconds" in given:
        frame["seconds"] = _amounts(given["seconds"], "seconds") * seconds_in_unit(roles["seconds"])
    if "confidence" in given:
        frame["confidence"] = given["confidence"]
    if "model_correct" in given:
        frame["model_correct"] = as_marks(given["model_correct"])
    if "decision" in marks:
        frame = frame.assign(**_marked(given, meanings, threshold, notes, is_fraud="amount" in named))
    elif "trials" in given:
        frame = _expanded(frame, given["correct"], given["trials"])
    else:
        frame["correct"] = as_marks(given["correct"])
    for role in ("seconds", "confidence", "amount", "model_decision", "model_score", "model_correct"):
        missing = given[role].isna().sum() if role in given else 0
        if missing:
            notes.append(f"{missing:,} rows have no {roles[role]!r}, and are left out of what needs it.")
    is_crossed = {"participant", "case"} <= set(frame) and "trials" not in given
    repeats = frame.duplicated(["participant", "case"]).sum() if is_crossed else 0
    if repeats:
        notes.append(f"In {repeats:,} trials, a participant saw a case again. They are kept.")
    unused = set() if "amount" in frame else {"amount"}
    used = {role: column for role, column in roles.items() if role not in unused}
    return Trials(frame.reset_index(drop=True), notes, used, from_counts="trials" in given)


def _marked(
    given: Mapping[str, pd.Series],
    meanings: Mapping[str, str],
    threshold: float | None,
    notes: list[str],
    *,
    is_fraud: bool,
) -> dict[str, pd.Series]:
    marker = Marker(given["truth"], meanings, notes)
    truth = marker.truth
    answers = marker.read(given["decision"])
    if answers.isna().all():
        raise SimEvalsError(
            f"Column {given['decision'].name!r} holds no answers. Name another: --column decision=NAME."
        )
    escalated = (answers == ESCALATED) & (ESCALATED not in marker.classes)
    decided = answers.mask(escalated, truth)
    columns = {"correct": (decided == truth).astype(float)}
    differing = (as_marks(given["correct"]) == 1 - columns["correct"]).sum() if "correct" in given else 0
    if differing:
        raise SimEvalsError(
            f"In {differing:,} rows, {given['correct'].name!r} disagrees with whether {given['decision'].name!r} "
            f"equals {given['truth'].name!r}. Set one aside with --column correct= or --column decision=."
        )
    if unanswered := answers.isna().sum():
        notes.append(f"{unanswered:,} trials without an answer count as wrong.")
    if escalated.any():
        columns["escalated"] = escalated.astype(float)
        notes.append(
            f"{escalated.sum():,} escalations count as right and cost {ESCALATION_SECONDS} s each, as in Amarasinghe "
            "et al. (2022). To count them as wrong, give --answer ANSWER=wrong."
        )
    advice = marker.read(given["model_decision"]) if "model_decision" in given else None
    if advice is None and "model_score" in given:
        cut = DEFAULT_THRESHOLD if threshold is None else threshold
        advice = marker.advice_from_scores(given["model_score"], cut)
        notes.append(
            "The model's scores are not probabilities of a label of 1, so name its decisions to measure reliance."
            if advice is None
            else f"The model is taken to say 1 when its score is above {cut:g} (--threshold)."
        )
    if advice is not None:
        columns["model_correct"] = (advice == truth).astype(float).where(advice.notna())
        columns["followed"] = (advice == answers).astype(float).where(advice.notna())
    if "amount" in given and (marker.is_fraud or is_fraud):
        if not set(marker.classes) <= {"0", "1"}:
            raise SimEvalsError("Percent Dollar Regret needs a true label of 1 for fraud and 0 otherwise.")
        fraud = truth == "1"
        columns |= {
            "amount": _amounts(given["amount"], "amount"),
            "is_fraud": fraud,
            "declined": fraud == (decided == truth),
        }
    return columns


def _amounts(values: pd.Series, role: str) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values) or (values < 0).any() or np.isinf(values).any():
        raise SimEvalsError(
            f"Column {values.name!r}, taken as the {role}, should hold finite numbers that are not negative. "
            f"Mend it, or set it aside with --column {role}=."
        )
    return values.astype(float)


def _expanded(frame: pd.DataFrame, right: pd.Series, totals: pd.Series) -> pd.DataFrame:
    """Rows that count answers, as a row for each answer."""
    right = _amounts(right, "correct")
    totals = _amounts(totals, "trials")
    if (right > totals).any() or (right % 1).any() or (totals % 1).any() or not totals.any():
        raise SimEvalsError(
            f"{right.name!r} should count the right answers among {totals.name!r}, in whole numbers. "
            "If each row is one trial, give --column trials=."
        )
    check_shape(int(totals.sum()), 0)
    each = frame.loc[frame.index.repeat(totals.astype(int))]
    return each.assign(correct=(each.groupby(level=0).cumcount().to_numpy() < right[each.index].to_numpy()) * 1.0)
