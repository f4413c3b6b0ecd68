"""One study of a suite, as rows of the long table. Whatever goes wrong becomes a row too."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simevals.cache.keys import Keys
from simevals.core.errors import SimEvalsError, Unsuited
from simevals.core.roles import DATA, SCORE, Combination
from simevals.engine.plan import task_of
from simevals.engine.record import model_name
from simevals.learning.respondent import Population
from simevals.plugins import registry
from simevals.plugins.combining import lined_up
from simevals.plugins.compatibility import declares, misfit
from simevals.plugins.loading import load_study, preset_arms, preset_of
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.results.folder import REPORT
from simevals.results.restoring import combinations_of
from simevals.results.result import Result
from simevals.scoring.records import Interval
from simevals.suites.records import StudyRow
from simevals.suites.suite import SuiteColumn

Runner = Callable[[Study, Callable[[str, str], Path]], tuple[Result, Path | None]]


class Absence(NamedTuple):
    """Why an arm has no figures."""

    status: str
    reason: str


LeftOut = dict[str, Absence]  # by arm


def study_rows(
    column: SuiteColumn, seed: int, explainers: Sequence[Any], run: Runner, out: Path | None
) -> list[StudyRow]:
    every = arms_of(column, explainers)
    arms = {arm.name: arm for arm in every if isinstance(arm, Plugin)}
    combinations = [arm for arm in every if isinstance(arm, Combination)]
    left_out: LeftOut = {}
    rows: list[StudyRow] = []
    blank = _blank_row(column, seed)
    try:
        task = task_of(column.task)
        blank = replace(blank, model=model_name(task))
        for name, plugin in arms.items():
            if reason := misfit(plugin, task):
                left_out[name] = Absence("inapplicable", reason)
        preset = {key: value for key, value in preset_of(column.task["name"]).items() if key != "task"}
        settings = preset | column.settings | {"agents": agents_of(column)}
        while remaining := [plugin for name, plugin in arms.items() if name not in left_out]:
            whole = [combination for combination in combinations if left_out.keys().isdisjoint(combination.parts)]
            study = load_study(task, [*settings.items(), ("explainers", [*remaining, *whole]), ("seed", seed)])
            try:
                result, folder = run(study, lambda _, identity: _folder(out, column, seed, identity))
            except Unsuited as error:
                if not error.reasons.keys() & (arms.keys() - left_out.keys()):
                    raise
                for name, reason in error.reasons.items():
                    left_out[name] = _absence(arms[name], task.shows, reason, failed=error.failed)
                continue
            for name, reason in result.failures.items():
                if name in arms:
                    left_out[name] = _absence(arms[name], task.shows, reason, failed=True)
            report = "" if folder is None or out is None else (folder.relative_to(out) / REPORT).as_posix()
            rows = _rows_of(result, column, replace(blank, report=report))
            break
    except SimEvalsError as error:
        left_out = dict.fromkeys(arms, Absence("failed", str(error))) | left_out
    for name, absence in _with_combinations(left_out, combinations).items():
        rows.append(replace(blank, arm=name, status=absence.status, reason=absence.reason))
    return rows


def _blank_row(column: SuiteColumn, seed: int) -> StudyRow:
    """What all the rows of a study share. Files go by their names, without their folders."""
    return StudyRow(
        study=column.name,
        task=Path(column.task["name"]).name,
        data=Path(str(column.task.get("data", ""))).name,
        model=Path(str(column.task.get("model", ""))).name,
        seed=seed,
    )


def agents_of(column: SuiteColumn) -> list[Any]:
    """A suite goes by bits, so of a preset's agents it takes the trained ones."""
    if "agents" in column.settings:
        for agent in filter(_is_people, column.settings["agents"]):
            raise SimEvalsError(
                f"A suite ranks methods by bits, and the agent {registry.name_of(agent)!r} is simulated people, who "
                "have none. List trained agents, such as 'mlp', and use `simevals run` for people."
            )
        return column.settings["agents"]
    preset_agents = preset_of(column.task["name"]).get("agents", [])
    return [agent for agent in preset_agents if not _is_people(agent)] or ["mlp"]


def _is_people(agent: Any) -> bool:
    return isinstance(registry.resolve("agent", agent).instance, Population)


def arms_of(column: SuiteColumn, explainers: Sequence[Any]) -> list[Plugin | Combination]:
    """A bare name takes the options that the column gives it, or else those of the task's preset."""
    column_arms = {registry.name_of(given): given for given in column.explainers}
    entries = lined_up(explainers, preset_arms(column.task["name"]) | column_arms)
    return [entry if isinstance(entry, Combination) else registry.resolve("explainer", entry) for entry in entries]


def _with_combinations(left_out: LeftOut, combinations: Sequence[Combination]) -> LeftOut:
    """A combination is left out for the same reason as the first of its parts that is."""
    whole = dict(left_out)
    for combination in combinations:
        reasons = [left_out[part] for part in combination.parts if part in left_out]
        if reasons:
            whole[combination.name] = reasons[0]
    return whole


def _absence(explainer: Plugin, shows: str | None, reason: str, *, failed: bool) -> Absence:
    """A plain function is written for tables, unless it says otherwise."""
    if failed and (shows in ("tables", None) or declares(explainer)):
        return Absence("failed", reason)
    return Absence("inapplicable", reason)


def _folder(out: Path | None, column: SuiteColumn, seed: int, identity: str) -> Any:
    slug = re.sub(r"[^a-z0-9]+", "-", column.name.lower()).strip("-")[:60]
    return out and out / "studies" / f"{slug}-seed{seed}-{identity[:8]}"


def _rows_of(result: Result, column: SuiteColumn, blank: StudyRow) -> list[StudyRow]:
    facts = result.facts
    shared = replace(
        blank,
        synthetic=facts["synthetic"],
        entropy=facts["entropy"],
        margin=facts["margin"],
        cases=facts["cases"],
        cases_digest=_cases_digest(result, column),
    )
    diagnostics = result.explainers.set_index("arm").reindex(columns=["ms_per_case", "deletion", "random_deletion"])
    milliseconds = diagnostics["ms_per_case"].to_dict()
    for combination in combinations_of(result):
        milliseconds[combination.name] = sum(milliseconds[part] for part in combination.parts)
    kept = result.table[result.table["role"].isin(["baseline", "explanation"]) & (result.table["verdict"] != "failed")]
    rows: Iterable[Any] = kept.itertuples()
    return [
        replace(
            shared,
            agent=row.agent,
            arm=row.arm,
            role=row.role,
            metric=row.metric,
            verdict="" if pd.isna(row.verdict) else row.verdict,
            flags=", ".join(row.flags),
            score=Interval.in_row(row, "score"),
            gain=Interval.in_row(row, "gain"),
            bits=Interval.in_row(row, "bits"),
            over_placebo=Interval.in_row(row, "over_placebo"),
            over_data=Interval.in_row(row, "over_data"),
            p=row.p,
            log_loss=row.log_loss,
            ms_per_case=milliseconds.get(row.arm, nan),
            deletion=diagnostics["deletion"].get(row.arm, nan),
            random_deletion=diagnostics["random_deletion"].get(row.arm, nan),
        )
        for row in rows
    ]


def _cases_digest(result: Result, column: SuiteColumn) -> str:
    """What must be the same for two runs' methods to be compared.

    SimEvals' version vouches for its own tasks and agents, so there whole numbers and names are enough, and they are
    the same on every machine. The user's data and code may have been edited, so they count by all that they gave.
    """
    text = result.cases[["row", "label", "group", "fold"]].to_csv(lineterminator="\n")
    if "data" in column.task or not registry.is_built_in("task", column.task["name"]):
        text += str(Keys().of(result.cases, result.shown.filter(regex=f"^({DATA}|{SCORE})/")))
    users_agents = [agent["as"] for agent in result.study["agents"] if not registry.is_built_in("agent", agent["name"])]
    if users_agents:
        predictions = result.predictions
        on_baselines = predictions[predictions["agent"].isin(users_agents) & predictions["arm"].isin([DATA, SCORE])]
        text += str(Keys().of(on_baselines.reset_index(drop=True)))
    return hashlib.sha256(text.encode()).hexdigest()[:12]
